import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toys import configure, scramble

from majorrl.networks import build_policy
from majorrl.rollout.acting import draw_noise
from majorrl_envs import Agent, Part, Spec

KINDS = [((5,), 0), ((), 3), ((2, 4), 2), ((3,), 1)]


def team(kinds, seed=0, blocks=1, heads=1, batch=6):
    agents = tuple(Agent(str(index), *kind) for index, kind in enumerate(kinds))
    spec = Spec(agents, {"vector": Part((5,), "float32")})
    torch.manual_seed(seed)
    policy = scramble(build_policy(spec, configure(model={"width": 16, "blocks": blocks, "heads": heads})))
    observations = {"vector": torch.randn(batch, len(agents), 5)}
    mask = torch.from_numpy(spec.own_options).expand(batch, -1, -1)
    noise = torch.from_numpy(draw_noise(spec, np.random.default_rng(seed), batch))
    return policy.requires_grad_(False), observations, mask, noise


@given(
    kinds=st.lists(st.sampled_from(KINDS), min_size=1, max_size=6),
    blocks=st.integers(1, 2),
    heads=st.sampled_from([1, 4]),
    seed=st.integers(0, 1000),
)
def test_cached_decoding_equals_the_parallel_pass(kinds, blocks, heads, seed):
    policy, observations, mask, noise = team(kinds, seed, blocks, heads)
    present = torch.rand(mask.shape[:2]) < 0.8
    acting = present & (torch.rand(present.shape) < 0.8)
    latents = policy.encoder(observations, present)
    actions, log_probs = policy.act(latents, acting, mask, noise)
    parallel, _ = policy.score(policy.decode(latents, acting, actions), mask, actions)
    torch.testing.assert_close(parallel, log_probs, atol=2e-4, rtol=1e-4)


def test_an_agent_sees_the_actions_before_its_own_and_no_others():
    policy, observations, _, _ = team([((), 3)] * 4)
    everyone = torch.ones(6, 4, dtype=torch.bool)
    latents, actions = policy.encoder(observations, everyone), torch.zeros(6, 4, 3)
    other = actions.clone()
    other[:, 1] = 0.7
    change = policy.decode(latents, everyone, other) - policy.decode(latents, everyone, actions)
    assert (change.abs().amax((0, 2)) > 1e-4).tolist() == [False, False, True, True]


@pytest.mark.parametrize("absent", [0, 1, 3])
def test_an_absent_agent_changes_nothing_for_the_others(absent):
    policy, observations, mask, noise = team([((3,), 1)] * 4)
    present = (torch.arange(4) != absent).expand(6, 4)

    def outputs():
        latents = policy.encoder(observations, present)
        return [
            part[present] for part in (*policy.act(latents, present, mask, noise), policy.value_head(latents))
        ]

    before = outputs()
    observations["vector"][:, absent] += 5 * torch.randn(6, 5)
    noise[:, absent] *= -3
    torch.testing.assert_close(outputs(), before)


def test_the_agent_after_an_absent_one_is_prompted_by_the_one_before():
    policy, observations, _, _ = team([((), 3)] * 3)
    present = torch.tensor([True, False, True]).expand(6, 3)
    latents, actions = policy.encoder(observations, present), torch.randn(6, 3, 3)
    pair = policy.decode(latents[:, [0, 2]], present[:, [0, 2]], actions[:, [0, 2]])
    torch.testing.assert_close(policy.decode(latents, present, actions)[:, [0, 2]], pair)


def test_masked_and_padded_options_are_never_taken():
    policy, observations, mask, noise = team([((5,), 0), ((3,), 0)], batch=500)
    mask = mask.clone()
    mask[..., 1] = False
    everyone = torch.ones(500, 2, dtype=torch.bool)
    actions, _ = policy.act(policy.encoder(observations, everyone), everyone, mask, 100 * noise)
    assert set(actions[:, 0, 0].tolist()) == {0, 2, 3, 4}
    assert set(actions[:, 1, 0].tolist()) == {0, 2}

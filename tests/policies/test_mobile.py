import numpy as np
import pytest
import torch
import torch.nn.functional as F

from majorrl.networks import build_policy
from majorrl.plan import assemble
from majorrl.rollout.acting import Player, draw_noise
from majorrl_policies.mobile import MobileBody, RowConv


def fighter(**settings):
    plan = assemble({"task": "arena", **settings})
    return plan, build_policy(plan.spec, plan.config)


@pytest.mark.parametrize("rows", [1, 2])
def test_a_row_convolution_is_torchs_conv1d(rows):
    layer, values = RowConv(5, 3, rows), torch.randn(7, 1, 4, 5)
    torch.nn.init.normal_(layer.bias)
    expected = F.conv1d(values[:, 0].mT, layer.weight, layer.bias, stride=rows).mT
    assert torch.allclose(layer(values)[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_the_arena_gets_the_mobile_network_and_it_is_small(preset):
    _, policy = fighter(preset=preset)
    assert isinstance(policy.encoder.body, MobileBody)
    assert sum(part.numel() for part in policy.parameters()) < 150_000


@pytest.mark.parametrize("part", ["basic", "buff", "element", "mask"])
@pytest.mark.parametrize("frames", [1, 2])
def test_every_module_reaches_the_action(part, frames):
    plan, policy = fighter(frames=frames)
    view = plan.task.build(1).reset(np.array([0]))

    def log_odds():
        player, noise = Player(policy, frames, 1), draw_noise(plan.spec, np.random.default_rng(), 1, True)
        forced = (noise + 99 * np.eye(18, dtype=np.float32)[action] for action in (0, 1))
        first, second = (player.act(player.look(view), each).log_probs.item() for each in forced)
        return first - second

    before = log_odds()
    if part == "mask":
        view.action_mask[0, 0, 9] = False
    else:
        view.observations[part][0, 0, 1, 3] += 1
    assert abs(log_odds() - before) > 1e-6


def test_only_the_observers_character_conditions_the_features():
    plan, policy = fighter(env={"character": "zoner", "opponent_character": "hexer"})
    observations = {
        k: torch.from_numpy(x) for k, x in plan.task.build(1).reset(np.array([0])).observations.items()
    }
    policy.encoder(observations, None).sum().backward()
    assert policy.encoder.character.ids[0].weight.grad.abs().sum(1).nonzero().ravel().tolist() == [1]

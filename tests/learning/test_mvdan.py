"""Each view is handed its table as its observation, so that every value can be worked by hand."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toys import configure

from majorrl.learning import mvdan
from majorrl.learning.mvdan import Sample, Seen
from majorrl.networks import build_policy, to_arrays
from majorrl.plan import assemble
from majorrl.rollout.collector import Collector
from majorrl_envs import Agent, Part, Spec
from majorrl_policies.actions import ActionDistribution
from majorrl_policies.multiview import MultiView, attention

LN3 = math.log(3)  # a view that is higher by this has three quarters of the attention


class Given(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        self.name = name

    def forward(self, observations, present):
        return observations[self.name]


def network(agents=1, choices=(2,), views=2, attends=True, epsilon=0.0):
    used = torch.ones(agents, len(choices), dtype=torch.bool)
    return MultiView(
        [Given(at) for at in range(views)], ActionDistribution(choices, 0, 1), used, attends, epsilon
    )


def seen(*tables, present=None, acting=None, mask=None):
    """One step. A table has a row for each agent, with its options and then its worth while it waits."""
    tables = [torch.tensor([table], dtype=torch.float32, requires_grad=True) for table in tables]
    present = torch.tensor([present or [1] * tables[0].shape[1]]).bool()
    mask = torch.tensor([mask]) if mask else torch.ones_like(tables[0][..., :-1])
    return Seen(
        dict(enumerate(tables)), present, torch.tensor([acting]).bool() if acting else present, mask.bool()
    )


def sample(policy, before, actions, reward, discount=0.0, after=None, target_sees=None):
    after = after or before
    taken = torch.tensor([actions]), torch.tensor([float(reward)]), torch.tensor([discount])
    return Sample(before, *taken, after, mvdan.foresee(policy, target_sees or after))


def test_attention_is_a_softmax_across_views_for_each_action():
    values = torch.tensor([[1 + LN3, 2.0], [1.0, 2.0]])
    assert attention(values).flatten().tolist() == pytest.approx([0.75, 0.5, 0.25, 0.5])
    assert network().fuse(values).tolist() == pytest.approx([1 + 0.75 * LN3, 2])
    assert network(attends=False).fuse(values).tolist() == pytest.approx([1 + 0.5 * LN3, 2])


def test_the_greedy_action_is_the_fused_values_and_not_the_means():
    view = seen([[LN3, 0.7, 0]], [[0, 0.7, 0]])  # the first action fuses to 0.82, and its mean is 0.55
    for policy, expected in ((network(), 0), (network(attends=False), 1)):
        decision = policy.act(mvdan.foresee(policy, view), view.acting, view.mask, torch.zeros(1, 1, 2))
        assert decision.actions.item() == expected


def test_the_target_is_the_best_legal_fused_value_of_the_target_copies():
    policy, tables = network(choices=(3,)), ([[1 + LN3, 1.5, 9, 0]], [[1, 1.5, 9, 0]])
    step = sample(policy, seen(*tables, mask=[[1, 1, 0]]), [[0]], reward=2, discount=0.9)
    assert mvdan.targets(policy, step).item() == pytest.approx(2 + 0.9 * (1 + 0.75 * LN3))
    step = sample(policy, seen(*tables, mask=[[0, 0, 0]]), [[0]], reward=2, discount=0.9)
    assert mvdan.targets(policy, step).item() == 2


def test_double_q_values_the_online_networks_legal_choice():
    policy, online = network(choices=(3,), views=1), seen([[0, 5, 9, 0]], mask=[[1, 1, 0]])
    step = sample(policy, online, [[0]], reward=1, discount=0.5, target_sees=seen([[4, 2, 8, 0]]))
    assert [mvdan.targets(policy, step, double).item() for double in (False, True)] == [3, 2]


def test_the_team_adds_up_its_choices_and_those_who_wait_but_not_the_absent():
    policy = network(agents=3, choices=(2, 2), views=1)
    table = [[1, 2, 30, 10, -7], [9, 9, 9, 9, 200], [4000, 0, 0, 0, 0]]
    view = seen(table, present=[1, 1, 0], acting=[1, 0, 0])
    step = sample(policy, view, [[0, 1], [0, 0], [0, 0]], reward=0, discount=1.0)
    assert mvdan.targets(policy, step).item() == 2 + 30 + 2 * 200
    assert mvdan.loss(policy, step, configure(algo="dqn"))[0].item() == (432 - 411) - 0.5


def test_the_loss_and_its_gradient():
    policy, view = network(), seen([[7, LN3, 0]], [[7, 0, 0]])
    loss, terms = mvdan.loss(
        policy, sample(policy, view, [[1]], reward=1.5), configure(**{"mvdan.beta": 0.1})
    )
    fused = 0.75 * LN3
    expected = [0.5 * (fused - 1.5) ** 2, (0.5 * (LN3 - 1.5) ** 2 + (1.5 - 0.5)) / 2, LN3]
    assert [term.item() for term in terms.values()] == pytest.approx(expected)
    assert loss.item() == pytest.approx(expected[0] + expected[1] + 0.1 * LN3)

    # The fused value's slope in a view is its weight times (1 + its value - the fused value).
    first, second = (
        found[0, 0].tolist() for found in torch.autograd.grad(loss, [*view.observations.values()])
    )
    assert first == pytest.approx(
        [0, (fused - 1.5) * 0.75 * (1 + LN3 - fused) + (LN3 - 1.5) / 2 + 0.1, 0], abs=1e-6
    )
    assert second == pytest.approx([0, (fused - 1.5) * 0.25 * (1 - fused) - 1 / 2 - 0.1, 0], abs=1e-6)


def test_three_views_disagree_by_the_mean_of_their_pairs():
    picked = torch.tensor([0.0, 1, 5]).view(3, 1, 1, 1)
    assert mvdan.disagreement(network(views=3), picked, torch.ones(1, 1).bool()) == pytest.approx(10 / 3)


def test_the_metrics():
    policy, view = network(), seen([[LN3, 0.1, 0]], [[0, 0.2, 0]])
    found = mvdan.diagnose(policy, sample(policy, view, [[1]], reward=-1))
    assert {name.partition("/")[2]: value.item() for name, value in found.items()} == pytest.approx(
        {"value": 0.75 * LN3, "overestimation": 1.1525, "value_1": LN3, "value_2": 0.2}
        | {"attention_1": 0.75, "attention_2": 0.25, "disagreement": LN3, "agreement": 0, "lean": 0.25 * LN3},
        abs=1e-4,
    )


@given(st.integers(0, 999), st.sampled_from([0, 0.3, 1]))
def test_epsilon_is_spread_over_the_legal_options_alone(seed, epsilon):
    random, draws = torch.Generator().manual_seed(seed), 4000
    table, mask = 1e3 * torch.randn(1, 1, 6, generator=random), torch.rand(1, 1, 5, generator=random) < 0.6
    mask[..., seed % 5] = True
    noise = -torch.rand(draws, 1, 5, generator=random).log().neg().log()
    table, mask = table.expand(draws, 1, 6), mask.expand(draws, 1, 5)
    actions = network(choices=(5,), epsilon=epsilon).act(table, mask[..., 0], mask, noise).actions
    shares, legal = actions.long().flatten().bincount(minlength=5) / draws, mask[0, 0]
    expected = epsilon * legal / legal.sum()
    expected[max(legal.nonzero(), key=lambda option: table[0, 0, option])] += 1 - epsilon
    assert not shares[~legal].any()
    assert shares.tolist() == pytest.approx(expected.tolist(), abs=0.035)


def test_early_random_choices_last_for_spells():
    def repeats(**settings):
        plan = assemble({"task": "gym/MountainCar-v0", "algo": "dqn", "envs": 8, "q.epsilon": 1.0}, settings)
        collector = Collector(plan, range(8))
        actions = collector.collect(to_arrays(collector.policy.state_dict()), 1).actions
        return (actions[1:] == actions[:-1]).mean()

    assert repeats() > 0.65
    assert repeats(q={"warmup": 0, "epsilon_steps": 1}) == pytest.approx(1 / 3, abs=0.1)


SPEC = Spec((Agent("one", (3,)),), {name: Part((2,), "float32") for name in ("ear", "eye.left", "eye.right")})


def tables(policy, **changed):
    observations = dict.fromkeys(SPEC.observations, torch.ones(1, 1, 2)) | changed
    return policy.encoder(observations, torch.ones(1, 1).bool())


def test_views_begin_apart_and_may_read_different_parts():
    assert len(tables(build_policy(SPEC, configure(algo="dqn")))) == 1
    assert len(tables(build_policy(SPEC, configure(algo="mvdan", **{"mvdan.views": 3}))).unique(dim=0)) == 3
    policy = build_policy(SPEC, configure(algo="mvdan", **{"mvdan.inputs": ["eye", ["ear", "eye.left"]]}))
    moved = {
        name: (tables(policy, **{name: torch.randn(1, 1, 2)}) != tables(policy)) for name in SPEC.observations
    }
    assert [own.flatten(1).any(1).tolist() for own in moved.values()] == [[0, 1], [1, 1], [1, 0]]


def test_a_new_unit_changes_no_views_values():
    policy = build_policy(SPEC, configure(algo="mvdan"))
    before = tables(policy)
    policy.rescale(torch.tensor(400.0))
    assert policy.unit == 20
    torch.testing.assert_close(20 * tables(policy), before)

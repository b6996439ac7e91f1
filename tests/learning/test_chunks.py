import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toys import Cues, configure, scramble

from majorrl.learning.chunks import Chunks
from majorrl.learning.learner import Learner
from majorrl.learning.preparation import prepare
from majorrl.plan import Plan
from majorrl.rollout.collector import Collector
from majorrl_policies.memory import Recurrence, Sequences


def five_steps():
    """Row 2t is the first environment at time t, and row 2t + 1 the second, whose episode ends at time 0."""
    ended = np.zeros((5, 2), dtype=bool)
    ended[0, 1] = True
    return Chunks(ended, length=3)


def test_chunks_by_hand():
    chunks = five_steps()
    assert [chunks.rows(np.array([n])).tolist() for n in range(chunks.count)] == [
        [0, 2, 4],
        [1, 3, 5],
        [6, 8],
        [7, 9],
    ]
    # The sequences are 0-2-4, 3-5, 6-8, 7-9 and 1.
    order, counts = chunks.sequences(np.arange(10))
    assert (order.tolist(), counts) == ([0, 3, 6, 7, 1, 2, 5, 8, 9, 4], [5, 4, 1])


def test_a_gru_over_chunks_by_hand():
    """With all weights zero, both gates are a half and the candidate is zero: each step halves the state."""
    network = Recurrence(width=1, holders=slice(0, 1))
    for parameter in network.cell.parameters():
        parameter.data.zero_()
    stored = torch.tensor([16.0, 32, -1, 0, -1, -1, 8, 4, -1, -1]).view(10, 1, 1)
    order, counts = five_steps().sequences(np.arange(10))
    memory = Sequences(stored[order[: counts[0]]], torch.from_numpy(order), counts)
    present = (torch.arange(10) != 2)[:, None]
    found = memory.run(network, torch.zeros(10, 1, 1), present)
    assert found.ravel().tolist() == [8, 16, 8, 0, 4, 0, 4, 2, 2, 1]


@given(st.integers(1, 12), st.integers(1, 4), st.integers(1, 14), st.integers(1, 6))
def test_parts_hold_every_row_once_and_cut_no_chunk(times, envs, length, parts):
    chunks = Chunks(np.zeros((times, envs), dtype=bool), length)
    split = chunks.split(chunks.rows(np.arange(chunks.count)[::-1]), parts)
    assert sorted(np.concatenate(split)) == list(range(times * envs))
    assert len(split) == min(parts, chunks.count)
    assert sum(len(set(chunks.of(rows))) for rows in split) == chunks.count


def second_rollout(algo):
    """Of a scrambled policy, so that memory matters and the first step has some."""
    plan = Plan(configure(algo=algo, model={"gru": True, "chunk": 5}), Cues(length=6))
    learner, collector = Learner(plan), Collector(plan, range(8))
    scramble(learner.policy)
    trajectory = [collector.collect(learner.state_dict()["policy"], iteration) for iteration in (0, 1)][1]
    return learner.policy, trajectory, prepare(trajectory, learner.policy, plan.config)


@pytest.mark.parametrize("algo", ["mappo", "happo"])
def test_chunks_from_stored_states_give_what_was_played_step_by_step(algo):
    policy, trajectory, batch = second_rollout(algo)
    assert trajectory.views.memory[0].any()
    assert not trajectory.views.memory[1:][trajectory.ended].any()
    found = batch.measure(lambda scene, taken: (policy.log_probs(scene, taken), policy.values(scene)))
    torch.testing.assert_close(found, [batch.log_probs, batch.values], atol=1e-4, rtol=1e-4)


def test_the_gradient_flows_back_to_the_start_of_the_chunk_or_episode_and_no_further():
    policy, trajectory, batch = second_rollout("mappo")
    vector = batch.observations["vector"].requires_grad_()
    batch.first_seen[:] = np.arange(len(vector))
    tokens = policy.recall(batch.scene(np.arange(128)))
    for time in range(16):
        [gradient] = torch.autograd.grad(tokens[time * 8, 0, 0], vector, retain_graph=True)
        began = max(time // 5 * 5, time - int(trajectory.views.observations["vector"][time, 0, 0, 3]))
        assert gradient.any(2).nonzero().tolist() == [[8 * past, 0] for past in range(began, time + 1)]

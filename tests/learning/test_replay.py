"""The replay against a plain list of what the collector saw."""

from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import configure

from majorrl.journal import Entry
from majorrl.learning.replay import Replay
from majorrl.networks import to_arrays
from majorrl.plan import Plan, assemble
from majorrl.rollout.collector import Collector
from majorrl.rollout.trajectory import Trajectory, select
from majorrl.sizing import replay_bytes
from majorrl_envs import Agent, Part, Spec, Task, Transition, View

GAMMA = 0.5


class Chaos(Task):
    """Every view is unique. Agents come and go, and episodes end in each of the three ways."""

    summary: ClassVar[str] = "A toy."

    def spec(self):
        parts = {"count": Part((2,), "float32"), "image": Part((3, 3, 1), "uint8")}
        return Spec((Agent("stayer", (3,)), Agent("visitor", (2, 2))), parts)

    def build(self, count):
        return ChaosEnv(self.spec(), count)


class ChaosEnv:
    def __init__(self, spec, count):
        self.spec, self.count, self.views = spec, count, 0

    def reset(self, seeds, options=None):
        self.random = np.random.default_rng(seeds)
        return self._view(self.count)

    def step(self, actions, repeat=1):
        how = self.random.choice(4, self.count, p=[0.8, 0.08, 0.08, 0.04])
        ended, rewards = how > 0, self.random.integers(-3, 4, (self.count, 1)).repeat(2, 1).astype(float)
        final = self._view(ended.sum()) if ended.any() else None
        over = np.zeros((self.count, 2), dtype=bool)
        return Transition(self._view(self.count), rewards, over, ended, how > 1, final, void=how == 3)

    def _view(self, count):
        numbers, self.views = self.views + np.arange(count * 4, dtype=np.float32), self.views + int(count) * 4
        image = self.random.integers(256, size=(count, 2, 3, 3, 1), dtype=np.uint8)
        present = self.random.random((count, 2)) < [1, 0.5]
        mask = self.spec.own_options & ((self.random.random((count, 2, 5)) < 0.7) | np.isin(range(5), (0, 3)))
        return View(
            {"count": numbers.reshape(count, 2, 2), "image": image},
            present,
            present,
            mask,
            np.zeros((count, 0)),
        )

    def close(self):
        pass


class Step(NamedTuple):
    before: object
    actions: np.ndarray
    reward: float
    after: object  # None past a true end
    ended: bool
    goes_on: bool


def play(config, iterations, restart_at=None):
    """The replay, the entries that it gave, and each environment's steps."""
    collector, replay = Collector(Plan(config, Chaos()), range(config.envs)), Replay(config)
    entries, played = [], [[] for _ in range(config.envs)]
    for iteration in range(iterations):
        if iteration == restart_at:
            collector.load_state_dict({}, iteration)
            played = [[*own[:-1], own[-1] and own[-1]._replace(goes_on=False)] for own in played]
        trajectory = collector.collect(to_arrays(collector.policy.state_dict()), iteration)
        entries.append(Entry.of(replay.end, rows := replay.rows_of(trajectory)))
        replay.add(rows)
        finals = (select(trajectory.finals, at) for at in range(len(trajectory.finals.present)))
        for env, own in enumerate(played):
            for time in range(config.horizon):
                at, ended = (time, env), trajectory.ended[time, env]
                after = (
                    next(finals)
                    if trajectory.truncated[at]
                    else None
                    if ended
                    else select(trajectory.views, (time + 1, env))
                )
                step = Step(
                    select(trajectory.views, at),
                    trajectory.actions[at],
                    trajectory.rewards[at][0],
                    after,
                    ended,
                    not ended,
                )
                own.append(None if trajectory.void[at] else step)
    return replay, entries, played


def assert_sees(views, row, sight):
    np.testing.assert_equal((views.present[row], views.mask[row]), (sight.present, sight.action_mask))
    for name, part in sight.observations.items():
        np.testing.assert_equal(views.observations[name][row][sight.present], part[sight.present])


@settings(max_examples=25)
@given(
    st.integers(0, 99), st.integers(1, 4), st.integers(1, 5), st.integers(1, 6), st.sampled_from([2, None])
)
def test_a_sample_is_what_was_played_and_never_spans_a_reset(seed, frames, length, horizon, restart_at):
    sizes = {"envs": 2, "horizon": horizon, "frames": frames, "q.replay": 8 * (horizon + frames)}
    config = configure(algo="dqn", seed=seed, gamma=GAMMA, **sizes, **{"model.width": 4})
    replay, _, played = play(config, 3 + seed % 12, restart_at)
    where = {
        step.before.observations["count"][0, -1]: (own, at)
        for own in played
        for at, step in enumerate(own)
        if step
    }
    steps = replay.steps(np.unique(replay.draw(np.random.default_rng(0), 400)), length)
    assert len(steps.returns) >= min(len(where), config.q.replay // 3)
    for row, number in enumerate(steps.before.observations["count"][:, 0, -1]):
        own, at = where[number]
        taken = [own[at]]
        while len(taken) < length and taken[-1].goes_on and any(own[at + len(taken) :][:1]):
            taken.append(own[at + len(taken)])
        assert_sees(steps.before, row, taken[0].before)
        np.testing.assert_equal(steps.actions[row], taken[0].actions)
        assert steps.returns[row] == sum(GAMMA**ahead * step.reward for ahead, step in enumerate(taken))
        if (last := taken[-1]).after is None:
            assert steps.discounts[row] == 0
            continue
        grown = last.after.present.sum() / last.before.present.sum()
        assert steps.discounts[row] == GAMMA ** len(taken) / (max(1, grown) if last.ended else 1)
        if replay.oldest == 0 or taken[0].before.present[1]:  # or the visitor's older frames may be gone
            assert_sees(steps.after, row, last.after)


def test_every_step_is_drawn_as_often():
    replay, _, played = play(configure(algo="dqn", envs=2, horizon=8), 3)
    counts = np.unique(replay.draw(np.random.default_rng(0), 100_000), return_counts=True)[1]
    assert len(counts) == sum(step is not None for own in played for step in own)
    assert counts == pytest.approx(counts.mean(), rel=0.1)


def test_the_entries_that_cover_the_ring_bring_it_back():
    config = configure(algo="dqn", envs=2, horizon=4, frames=3, **{"q.replay": 60})
    replay, entries, _ = play(config, 20)
    again = Replay(config)
    for entry in entries:
        if entry.stop > replay.oldest:
            again.add(entry.rows(), entry.start)
    found, expected = (own.steps(own.draw(np.random.default_rng(0), 500), 3) for own in (again, replay))
    np.testing.assert_equal((found, again.tails), (expected, replay.tails))


def test_a_million_atari_steps_take_one_byte_a_pixel():
    pytest.importorskip("ale_py")
    plan = assemble({"task": "atari/pong", "preset": "paper", "envs": 2, "horizon": 2})
    collector, replay = Collector(plan, range(2)), Replay(plan.config)
    replay.add(replay.rows_of(collector.collect(to_arrays(collector.policy.state_dict()), 0)))
    size = replay.following.nbytes + sum(column.nbytes for column in replay.columns.values())
    assert size == replay_bytes(plan.spec, plan.config) == pytest.approx(1e6 * 84 * 84, rel=0.01)


@settings(max_examples=15)
@given(st.integers(0, 99), st.lists(st.integers(0, 1), min_size=1, max_size=5), st.integers(1, 14))
def test_shares_in_any_order_and_cut_anywhere_give_the_rows_that_each_would_alone(seed, arrivals, cut):
    config = configure(algo="dqn", seed=seed, envs=6, horizon=5, **{"model.width": 4})
    workers = [Collector(Plan(config, Chaos()), range(first, first + 3)) for first in (0, 3)]
    weights = to_arrays(workers[0].policy.state_dict())
    shares = [workers[at].collect(weights, 0, turn) for turn, at in enumerate(arrivals)]
    alone, batched, joined = Replay(config), Replay(config), Trajectory.join(shares)
    for share in shares:
        alone.add(alone.rows_of(share))
    ends = sorted({0, min(cut, 3 * len(shares)), 3 * len(shares)})
    for start, stop in pairwise(ends):
        batched.add(batched.rows_of(joined.only(slice(start, stop))))
    np.testing.assert_equal(*({k: x[: one.end] for k, x in one.columns.items()} for one in (alone, batched)))

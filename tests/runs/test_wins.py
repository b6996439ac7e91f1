"""Tasks that have a winner, on a simulator that sometimes fails."""

import numpy as np
import pytest
from commands import rows
from toys import Cues, CuesEnv, configure, first_rollout

import majorrl
from majorrl.learning.preparation import prepare


class Duels(Cues):
    def build(self, count):
        return DuelsEnv(self)


class DuelsEnv(CuesEnv):
    """Episodes of six steps are won and those of five lost. Each copy's first episode fails at its end."""

    def reset(self, seeds, options=None):
        self.failed = np.zeros(len(seeds), dtype=bool)
        return super().reset(seeds)

    def step(self, actions, repeat=1):
        step = super().step(actions)
        step.won, step.void = step.ended & (self.lengths == 6) & self.failed, step.ended & ~self.failed
        step.rewards[step.void] = 0
        self.failed |= step.ended
        return step


def test_a_failed_episode_is_scored_nowhere():
    settings = {"envs": 8, "horizon": 12, "steps": 96, "workers": 0, "tracking": False, "eval_episodes": 20}
    run = majorrl.train(
        Duels, env={"constant_reward": True}, validation={"every": 96}, quiet=True, **settings
    )
    [row] = rows(run.path)
    assert row["episodes"] == 8
    for report, prefix in ((row, ""), (row, "validation/"), (run.evaluation, "")):
        assert 0 < report[f"{prefix}win_rate"] < 1
        assert report[f"{prefix}return"] == pytest.approx(5 + report[f"{prefix}win_rate"])


def test_a_void_step_teaches_nothing_and_those_before_it_rest_on_its_value():
    config = configure(gamma=0.5, gae_lambda=1, horizon=6)
    learner, trajectory = first_rollout(Duels(constant_reward=True), config)
    trajectory.values[:] = 10
    batch, void = prepare(trajectory, learner.policy, config), np.flatnonzero(trajectory.void)
    assert len(void) == 8
    assert not batch.acting[void].any()
    assert batch.targets[void].tolist() == pytest.approx([10] * 8)
    assert batch.targets[void - 8].tolist() == pytest.approx([1 + 0.5 * 10] * 8)

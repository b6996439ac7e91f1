from dataclasses import replace

import numpy as np
import pytest
import riddles
from commands import rows
from toys import configure

import majorrl
from majorrl.runs.validation import validate_if_due
from majorrl.scores import Episodes
from majorrl.snapshot import Progress

SMALL = {"envs": 4, "horizon": 10, "workers": 0, "tracking": False, "eval_episodes": 0, "quiet": True}


class Seasons(riddles.Forever):
    """A copy's third episode pays most, which in training is at step 120."""

    episodes = 0

    def score(self, agent, action):
        self.episodes += self.time == 0 and agent == "left"
        return -abs(self.episodes - 3)


def test_the_best_validated_checkpoint_is_kept_beside_the_latest():
    validation = {"every": 80, "episodes": 4}
    path = majorrl.train(lambda: Seasons(True), **SMALL, steps=600, validation=validation).path
    scores = {row["steps"]: row["validation/return"] for row in rows(path) if "validation/return" in row}
    assert scores == {80: -20, 160: -10, 240: 0, 320: -10, 400: -20, 480: -30, 560: -40, 600: -50}
    assert [majorrl.eval(path, episodes=1, best=flag)["steps"] for flag in (True, False)] == [240, 600]


def test_validating_changes_no_weight():
    validations = ({"every": 40, "episodes": count} for count in (5, 0))
    paths = [majorrl.train(riddles.Cues, **SMALL, steps=120, validation=one).path for one in validations]
    assert len({majorrl.status(path)["weights_sha256"] for path in paths}) == 1
    assert ["validation/return" in rows(path)[-1] for path in paths] == [True, False]


class Timed:
    def __init__(self, longest):
        self.longest = longest

    def validate(self, weights):
        return Episodes(np.zeros(2), np.zeros(2), self.longest)


@pytest.mark.parametrize(
    ("longest", "returns", "expected"),
    [(1, (1.0,), [10, 20, 30, 35]), (8, (1.0,), [10, 30, 35]), (1, (), [])],
)
def test_the_schedule_pauses_ten_steps_for_each_one_played_and_ends_with_the_last_weights(
    longest, returns, expected
):
    config, progress, validated = configure(steps=35 * 128), Progress(recent_returns=returns), []
    for iteration in range(1, 36):
        progress = replace(progress, iteration=iteration, steps=128 * iteration)
        progress, metrics = validate_if_due(config, Timed(longest), progress, {})
        assert (progress.validated is not None) == bool(metrics)
        validated += [iteration] * bool(metrics)
    assert validated == expected


def test_training_validation_and_evaluation_share_no_seed():
    seeds = []

    class Noted(riddles.Cues):
        def reset(self, seed=None, options=None):
            seeds.append(seed)
            return super().reset(seed, options)

    majorrl.train(Noted, **SMALL | {"eval_episodes": 8}, steps=40, validation={"every": 40, "episodes": 8})
    assert (
        len(set(seeds)) == len(seeds) == 1 + 2 * (4 + 8 + 8)
    )  # the probe, and each episode with its successor


def test_an_episode_that_never_ends_is_cut_short():
    class Endless(riddles.Forever):
        length = -1

    run = majorrl.train(lambda: Endless(True), **SMALL | {"eval_episodes": 3}, steps=40, episode_limit=25)
    assert (run.evaluation["return"], run.evaluation["cut_short"]) == (25, 3)

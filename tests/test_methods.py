"""With the default preset, through the public functions. benchmarks/known_answers.py runs every pair."""

from collections import Counter

import numpy as np
import pytest
import riddles
from solving import QUIET, closed, play
from toys import METHODS

import majorrl


@pytest.mark.parametrize(
    ("name", "method", "steps"),
    [
        ("sizes", "mat-dec", 12_000),
        ("mixed", "mappo", 30_000),
        ("nested", "mat+major", 12_000),
        ("grid", "mappo+major", 12_000),
        ("masked", "mat", 8_000),
        ("masked_info", "happo", 8_000),
        ("shifts", "happo+major-gru", 10_000),
        ("favours", "happo", 6_000),
        ("stateful", "mappo-gru", 15_000),
    ],
)
def test_a_loaded_policy_solves_the_task_in_its_own_spaces(name, method, steps):
    task = getattr(riddles, name)
    policy = majorrl.load(majorrl.train(task, **METHODS[method], steps=steps, eval_episodes=0, **QUIET).path)
    assert closed(name, np.mean([play(policy, task(), seed) for seed in range(40)])) > 0.9


@pytest.mark.parametrize("name", ["turns", "converted", "single"])
def test_rllib_aec_and_gymnasium_environments_are_solved(name):
    run = majorrl.train(getattr(riddles, name), algo="mappo", steps=15_000, eval_episodes=0, **QUIET)
    assert closed(name, majorrl.eval(run.path, greedy=True)["return"]) == pytest.approx(1)


@pytest.mark.parametrize(("past", "expected"), [({}, 0), ({"model.gru": True}, 1), ({"frames": 4}, 1)])
def test_a_gru_or_frames_recall_what_an_mlp_cannot(past, expected):
    run = majorrl.train(riddles.recall, algo="mappo", steps=15_000, eval_episodes=0, **past, **QUIET)
    policy = majorrl.load(run.path)
    loaded = np.mean([play(policy, riddles.recall(), seed) for seed in range(150)])
    for score in (loaded, majorrl.eval(run.path, episodes=150, greedy=True)["return"]):
        assert closed("recall", score) == pytest.approx(expected, abs=0.15)


def test_with_an_entropy_bonus_mat_keeps_both_optima_and_coordinates():
    run = majorrl.train(riddles.matching, algo="mat", entropy=0.05, steps=25_000, eval_episodes=0, **QUIET)
    policy, (observations, _) = majorrl.load(run.path), riddles.matching().reset()
    policy.reset(seed=0)
    pairs = Counter(tuple(policy.act(observations).values()) for _ in range(400))
    assert min(pairs[0, 0], pairs[1, 1]) > 100
    assert pairs[0, 0] + pairs[1, 1] > 380


class ForeverWithState(riddles.Forever):
    def state(self):
        return np.zeros(3)


@pytest.mark.parametrize(("time_limit", "expected"), [(True, 10), (False, 4.14)])
def test_a_loaded_policys_values_with_and_without_the_state(time_limit, expected):
    """Without the time limit, 4.14 is the mean over n = 1 to 10 of (1 - 0.9 ** n) / 0.1."""
    settings = {"algo": "mappo", "gamma": 0.9, "gae_lambda": 0.99, "steps": 15_000, "eval_episodes": 0}
    policy = majorrl.load(
        majorrl.train(ForeverWithState, env={"time_limit": time_limit}, **settings, **QUIET).path
    )
    observations, _ = ForeverWithState(time_limit).reset()
    for values in (policy.value(observations), policy.value(observations, state=np.zeros(3))):
        assert values == pytest.approx({"left": expected, "right": expected}, abs=0.5)

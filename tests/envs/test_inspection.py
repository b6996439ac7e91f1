import json
import time

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, Text
from pettingzoo import ParallelEnv

from majorrl_envs import InputError
from majorrl_envs.inspection import describe, inspect
from majorrl_envs.registry import find, resolve


class Pair(ParallelEnv):
    """Sound, unless it is given flaws."""

    def __init__(self, *flaws):
        self.flaws, self.possible_agents = flaws, ["left", "right"]

    def observation_space(self, agent):
        return Dict(chat=Text(3)) if "text" in self.flaws else Box(0, 1, (2,))

    def action_space(self, agent):
        return Discrete(3, start=1)

    def reset(self, seed=None, options=None):
        self.random = np.random.default_rng(None if "unseeded" in self.flaws else seed)
        self.agents, self.time = self.possible_agents[: 1 if "alone" in self.flaws else 2], 0
        return self._each(self.random.random(2)), self._each({})

    def step(self, actions):
        assert self.time == 0 or 2 not in actions.values()
        self.time += 1
        observations, rewards = self._each(self.random.random(2)), self._each(1.0)
        for flaw, changes in {"zero": (0, 0), "cancel": (1, -1), "nan": (np.nan, 1)}.items():
            if flaw in self.flaws:
                rewards["left"], rewards["right"] = changes
        for flaw, value in {"inf": [0, np.inf], "stray": [0, 2], "shape": [0]}.items():
            if flaw in self.flaws and self.time == 3:
                observations["right"] = value
        if "raise" in self.flaws:
            raise ZeroDivisionError
        time.sleep(0.02 if "slow" in self.flaws else 0)
        flags = [self._each(False), self._each(self.time == 4 and "endless" not in self.flaws)]
        mask = [0, 0, 0] if "stuck" in self.flaws else [1, 0, 1]
        return (
            observations,
            rewards,
            *flags[:: -1 if "clock" in self.flaws else 1],
            self._each({"action_mask": mask}),
        )

    def _each(self, value):
        return dict.fromkeys(self.agents, value)


def check(*flaws, **limits):
    report = inspect(resolve(lambda: Pair(*flaws), {}), steps=40, **limits)
    json.dumps(report, allow_nan=False)
    assert all(line in describe(report) for line in report["problems"] + report["warnings"])
    return report


def test_a_sound_environment_is_described():
    report = check()
    spaces = {"observation": "Box(0, 1, (2,), float32)", "action": "Discrete(3, start=1)", "mask": "info"}
    assert report["agents"] == [{"name": "left", **spaces}, {"name": "right", **spaces}]
    assert [report[key] for key in ("steps", "episodes", "return", "problems", "warnings")] == [
        40,
        10,
        4,
        [],
        [],
    ]
    assert describe(report).startswith("left, right\n  observation  Box(0, 1, (2,), float32)\n")


@pytest.mark.parametrize(
    ("flaws", "expected"),
    [
        (["text"], ["left's observation space at 'chat'", "right's observation space at 'chat'"]),
        (["nan", "inf"], ["left's reward is not finite", "right's observation 'vector' is not finite"]),
        (["nan", "shape"], ["left's reward is not finite", "right's observation 'vector' has shape (1,)"]),
        (["stuck"], ["left's action_mask leaves it no legal action"]),
    ],
)
def test_problems_are_named_together(flaws, expected):
    problems = check(*flaws)["problems"]
    assert all(problem.startswith(start) for problem, start in zip(problems, expected, strict=True))


@pytest.mark.parametrize(
    ("flaw", "expected"),
    [
        ("endless", "No episode ended"),
        ("unseeded", "The same seed gives different play"),
        ("stray", "right's observation 'vector' goes outside"),
        ("zero", "Every reward was zero"),
        ("cancel", "zero-sum"),
        ("clock", "terminated after 4 steps"),
        ("alone", "right never took part"),
    ],
)
def test_each_warning_comes_alone(flaw, expected):
    report = check(flaw)
    (warning,) = report["warnings"]
    assert expected in warning
    assert (report["problems"], report["return"] is None) == ([], flaw == "endless")


def test_a_slow_environment_is_played_for_a_limited_time():
    assert check("slow", seconds=0.05)["steps"] <= 4


def test_bad_options_and_the_users_exceptions_are_raised():
    with pytest.raises(InputError, match=r"env\.poles"):
        inspect(find("gym/CartPole-v1", {"poles": 2}))
    with pytest.raises(ZeroDivisionError):
        check("raise")


@pytest.mark.parametrize(
    ("task", "options", "state"),
    [
        ("drones/flock", {"observation": "state"}, "State: 48 values"),
        ("gym/Blackjack-v1", {}, "State: none\n"),
        ("mpe2.simple_spread_v4:parallel_env", {}, "State: none, since state() only joins"),
    ],
)
def test_real_tasks_pass(task, options, state):
    report = inspect(find(task, options), steps=250)
    assert report["problems"] == report["warnings"] == []
    assert state in describe(report)

"""Episodes of each library's environments, as the batched contract shows them."""

from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from mpe2 import simple_spread_v4
from numpy.testing import assert_equal
from pettingzoo import ParallelEnv
from pettingzoo.test import parallel_api_test

from majorrl_envs import InputError, RunError, make, parallel_env
from majorrl_envs.shapes import check_step_shapes


class Scripted:
    """Each step of a script says who is `seen` (by default, all who are listed), and what else happens.

    An observation is the time. It is kept in one buffer, which a reset overwrites.
    """

    possible_agents: ClassVar = [0, 1, 2]

    def __init__(self, script, log):
        self.script, self.log, self.buffer, self.agents = script, log, np.zeros(1), []
        self.observation_spaces = dict.fromkeys(self.possible_agents, Box(0, 99, (1,)))
        self.action_spaces = dict.fromkeys(self.possible_agents, Discrete(2))

    def reset(self, seed=None, options=None):
        self.time = -1
        observations, *_, infos = self._next()
        return observations, infos

    def step(self, actions):
        self.log.append(actions)
        return self._next()

    def _next(self):
        self.time += 1
        now = self.script[self.time]
        self.buffer[:], self.agents[:] = self.time + 1, now.get("agents", self.agents)
        observations = dict.fromkeys(now.get("seen", self.agents), self.buffer) | now.get("observations", {})
        flags = [now.get(name, {}) for name in ("terminations", "truncations")]
        return observations, now.get("rewards", dict.fromkeys(self.agents, 1)), *flags, now.get("infos", {})


class Stateful(Scripted):
    def state(self):
        return {"time": self.time, "more": self.script[self.time].get("state", [7])}


@pytest.fixture(scope="module")
def turns():
    from ray.rllib.env.multi_agent_env import MultiAgentEnv

    class Turns(Scripted, MultiAgentEnv):
        pass

    return Turns


def play(*script, kind=Scripted, steps=None, repeat=1):
    """The transitions of one copy, and the actions that it was given."""
    log = []
    env = make(lambda: kind(script, log), 1)
    env.reset(np.array([0]))
    results = [env.step(np.ones((1, 3, 1), np.float32), repeat) for _ in range(steps or len(script) - 1)]
    for step in results:
        check_step_shapes(step, env.spec, 1)
    return results, log


def seen(view):
    """Each agent's observation, which is zero exactly where it is absent."""
    values = view.observations["vector"][0, :, 0]
    assert_equal([view.present[0], view.acting[0]], [values > 0] * 2)
    return values.tolist()


def test_agents_leave_and_join():
    (first, second, _), log = play(
        {"agents": [0, 1]},
        {"agents": [1, 2], "seen": [0, 1, 2], "terminations": {0: True}, "rewards": {0: 5, 2: 3}},
        {"agents": [2], "rewards": {0: 99, 1: np.array([2.0])}},
        {"agents": [0, 2]},
    )
    assert log == [{0: 1, 1: 1}, {1: 1, 2: 1}, {2: 1}]
    assert (seen(first.view), seen(second.view)) == ([0, 2, 2], [0, 0, 3])
    assert_equal([first.rewards[0], first.paid[0], first.terminated[0]], [[5, 0, 3], [1, 1, 1], [1, 0, 0]])
    assert_equal([second.rewards[0], second.paid[0], second.terminated[0]], [[0, 2, 0], [0, 1, 1], [0, 1, 0]])


def test_a_time_limit_keeps_the_true_last_view_of_those_it_cut_short():
    flags = {"terminations": {0: True}, "truncations": {0: True, 1: True, 2: True}}
    (step,), _ = play({"agents": [0, 1, 2]}, {"agents": [], "seen": [0, 1], **flags}, kind=Stateful)
    assert_equal([step.ended, step.truncated, step.terminated[0]], [[True], [True], [1, 0, 0]])
    assert (seen(step.final), seen(step.view)) == ([0, 2, 1], [1, 1, 1])
    assert_equal([step.final.state, step.view.state], [[[7, 1]], [[7, 0]]])


def test_done_agents_that_stay_listed_are_gone():
    last = {"seen": [], "observations": {1: "nothing"}, "terminations": {1: True}}
    steps, log = play({"agents": [0, 1]}, {"terminations": {0: True}}, {"seen": [1]}, last)
    assert log == [{0: 1, 1: 1}, {1: 1}, {1: 1}]
    assert [(step.ended[0], step.truncated[0]) for step in steps] == [(0, 0), (0, 0), (1, 0)]


@pytest.mark.parametrize(
    "change",
    [
        {"agents": [0]},
        {"infos": {1: {"action_mask": [1, 0]}}},
        {"truncations": {0: True, 1: True}, "infos": {1: {"action_mask": [0, 0]}}},
    ],
)
def test_an_action_is_held_until_something_changes(change):
    harmless = {"infos": {1: {"action_mask": [0, 1]}}}
    (step,), log = play({"agents": [0, 1]}, harmless, {}, change, {}, steps=1, repeat=4)
    assert (len(log), step.rewards[0, 0]) == (3, 3)


def test_rewards_reach_agents_who_wait_for_their_turn(turns):
    going = {"terminations": {"__all__": False}}
    (first, second), log = play(
        {"agents": [0, 1], "seen": []},
        {"seen": [0]},
        {"seen": [1], "rewards": {1: 4}, **going},
        {"seen": [], "rewards": {0: 1}, **going},
        {"seen": [0], "rewards": {0: 2, 2: 5}, "truncations": {"__all__": True}, **going},
        kind=turns,
        steps=2,
        repeat=3,
    )
    assert log == [{}, {0: 1}, {1: 1}, {}, {}]
    assert seen(first.view) == [0, 3, 0]
    assert_equal([first.rewards[0], first.paid[0], first.terminated[0]], [[0, 4, 0], [1, 1, 0], [0, 0, 0]])
    assert_equal([second.rewards[0], second.paid[0], second.truncated], [[3, 0, 5], [1, 1, 1], [True]])
    assert (seen(second.final), seen(second.view)) == ([5, 3, 0], [2, 0, 0])


def test_an_rllib_episode_ends_for_all_or_waits_for_more(turns):
    steps, log = play(
        {"agents": [0]},
        {"agents": [], "terminations": {0: True, "__all__": False}},
        {"agents": [1]},
        {"terminations": {"__all__": True}, "truncations": {"__all__": True}},
        kind=turns,
        steps=2,
    )
    assert log == [{0: 1}, {}, {1: 1}]
    assert_equal([step.terminated[0] for step in steps], [[1, 0, 0], [0, 1, 0]])
    assert [(step.ended[0], step.truncated[0]) for step in steps] == [(0, 0), (1, 0)]


def test_rllibs_own_environments_run(turns):
    from ray.rllib.env.multi_agent_env import make_multi_agent

    cart_poles = make_multi_agent("CartPole-v1")
    env = make(cart_poles, 2, num_agents=3)
    env.reset(np.array([1, 2]))
    assert [agent.name for agent in env.spec.agents] == ["0", "1", "2"]
    assert sum(env.step(np.zeros((2, 3, 1))).ended.sum() for _ in range(30)) >= 4
    parallel_api_test(parallel_env(cart_poles, num_agents=2), num_cycles=50)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"observations": {1: 3.0}}, r"1's observation 'vector' has shape \(\), not \(1,\)"),
        ({"seen": [0]}, "no observation for 1"),
        ({"rewards": {1: "3"}}, "1's reward is not a number"),
        ({"rewards": {1: [1, 2]}}, "1's reward is not a number"),
        ({"rewards": 1.0}, "rewards must be a dict by agent"),
        ({"infos": {1: {"action_mask": [0, 0]}}}, "1's action_mask leaves it no legal action"),
        ({"agents": [0, 7]}, "agent 7 that is not in its possible_agents"),
        ({"state": [np.nan]}, "state is not finite"),
        ({"state": [1, 2]}, "state has 3 values, not 2"),
    ],
)
def test_a_fault_is_named(fault, message):
    with pytest.raises(RunError, match=message):
        play({"agents": [0, 1]}, fault, kind=Stateful)


class Drift(gymnasium.Env):
    """Makes a new generator on every reset, and spoils the action that it is given."""

    observation_space = action_space = Box(-9, 9, (1,))

    def reset(self, seed=None, options=None):
        assert 0 <= seed < 2**31
        self.place, self.time = np.random.default_rng(seed).random(1), 0
        return self.place, {}

    def step(self, action):
        self.time, reward = self.time + 1, action.item()
        action[:] = 0
        return self.place, reward, False, self.time == 2, {}


def test_episodes_vary_and_follow_from_each_copys_seed():
    def starts(env, seeds):
        env.reset(np.array(seeds))
        steps = [env.step(np.ones((len(seeds), 1, 1)), repeat=5) for _ in range(3)]
        assert all((step.rewards == 18).all() for step in steps)
        return np.array([step.final.observations["vector"].ravel() for step in steps])

    env = make(Drift, 2)
    both = starts(env, [1, 2**63 - 1])
    assert len(np.unique(both)) == 6
    assert_equal(starts(env, [1, 2**63 - 1]), both)
    assert_equal(starts(make(Drift, 1), [2**63 - 1]), both[:, 1:])


def test_the_old_gym_interface_is_named():
    class BareReset(Drift):
        def reset(self, seed=None):
            return np.zeros(1)

    class NoSeed(Drift):
        def reset(self): ...

    class FourResults(Drift):
        def step(self, action):
            return self.place, 0.0, False, {}

    for kind, message in [
        (BareReset, r"reset must return \(observations, infos\)"),
        (NoSeed, "takes no seed"),
    ]:
        with pytest.raises(InputError, match=message):
            make(kind, 1)
    env = make(FourResults, 1)
    env.reset(np.array([0]))
    with pytest.raises(RunError, match="old Gym"):
        env.step(np.zeros((1, 1, 1)))


@pytest.mark.parametrize("factory", ["parallel_env", "env"])
def test_simple_spread_plays_as_it_does_bare(factory):
    env = make(f"mpe2.simple_spread_v4:{factory}", 1, max_cycles=4)
    bare = simple_spread_v4.parallel_env(max_cycles=4)
    assert env.spec.state_size == 0  # its state only joins the observations
    env.reset(np.array([3]))
    bare.reset(seed=3)
    for actions in np.random.default_rng(0).integers(5, size=(4, 3)):
        step = env.step(actions.reshape(1, 3, 1).astype(np.float32))
        observations, rewards, *_ = bare.step(dict(zip(bare.agents, actions, strict=True)))
        assert_equal((step.final or step.view).observations["vector"][0], list(observations.values()))
        assert_equal(step.rewards[0], list(rewards.values()))
    assert step.truncated.all()
    assert env.state_dict() == {}


@pytest.mark.parametrize("task", ["gym/Pendulum-v1", "gym/Taxi-v3", "mpe2.simple_spread_v4:env"])
def test_an_outside_task_is_a_parallel_env_with_its_own_spaces(task):
    env = parallel_env(task)
    assert isinstance(env, ParallelEnv)
    parallel_api_test(env, num_cycles=210)
    observations, _ = env.reset(seed=0)
    assert all(env.observation_space(agent).contains(observations[agent]) for agent in env.agents)

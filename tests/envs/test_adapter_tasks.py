"""Finding an outside task, giving it options, and learning its spec."""

import pickle
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from mpe2 import simple_spread_v4

from majorrl_envs import Agent, InputError, Part, Spec, Task, View, make
from majorrl_envs.registry import find, is_outside, resolve

FILE = """
import gymnasium

def build(log, size=3):
    with open(log, "a") as file:
        file.write("built ")
    return gymnasium.make("FrozenLake-v1", desc=["S" + "F" * size + "G"])
"""


class Plain(gymnasium.Env):
    observation_space, action_space = Box(0, 9, (3,)), Discrete(2)

    def __init__(self, state=None, log=None):
        self.log = [] if log is None else log
        self.given_state = state

    def reset(self, seed=None, options=None):
        self.log.append("reset")
        return np.arange(3), {}

    def state(self):
        self.log.append("state")
        if self.given_state is NotImplemented:
            raise NotImplementedError
        return self.given_state

    def close(self):
        self.log.append("close")


class Batch:
    spec = Spec((Agent("solo", (2,)),), {"vector": Part((2,), "float32")})

    def __init__(self, count, dtype="float32", width=2):
        self.count, self.vector = count, np.zeros((count, 1, width), dtype)

    def reset(self, seeds, options=None):
        assert len(seeds) == self.count
        present = np.ones((self.count, 1), dtype=bool)
        mask = np.ones((self.count, 1, 2), dtype=bool)
        return View({"vector": self.vector}, present, present, mask, np.zeros((self.count, 0)))

    def step(self, actions, repeat=1): ...

    def state_dict(self):
        return {}

    def close(self): ...


class BatchTask(Task):
    summary: ClassVar[str] = "A batch."
    width: int = 2

    def spec(self):
        return Batch.spec

    def build(self, count):
        return Batch(count, width=self.width)


def test_outside_names_are_told_apart():
    assert all(map(is_outside, ["gym/CartPole-v1", "my/env.py:make", "a.b:make", "<python>:<lambda>"]))
    assert not any(map(is_outside, ["drones/flock", "nonsense"]))


def test_one_probe_serves_the_workers_too(tmp_path):
    (tmp_path / "lake.py").write_text(FILE)
    log = tmp_path / "log"
    task = find(f"{tmp_path}/lake.py:build", {"log": str(log), "size": 5})
    assert not log.exists()
    assert task.spec().observations == {"vector": Part((7,), "float32")}
    sent = pickle.loads(pickle.dumps(task.without_state()))
    assert sent.build(2).spec == task.spec()
    assert log.read_text().split() == ["built"] * 3


def test_a_task_without_state_never_asks_for_it():
    log = []
    task = resolve(lambda: Plain([1, 2], log), {})
    env = task.without_state().build(1)
    assert env.reset(np.array([0])).state.shape == (1, 0)
    env.close()
    assert log == ["reset", "close"] * 2
    assert (task.spec().state_size, task.without_state().spec().state_size) == (2, 0)
    assert log[4:] == ["reset", "state", "close"]


@pytest.mark.parametrize(
    ("state", "size"),
    [
        (None, 0),
        (NotImplemented, 0),
        (np.zeros((64, 64, 3)), 0),
        ([0, 1, 2], 0),
        (np.ones((4, 5)), 20),
        (3, 1),
    ],
)
def test_which_states_are_used(state, size):
    assert resolve(Plain, {"state": state}).spec().state_size == size


def test_options_are_fresh_on_each_call_and_may_be_one_config():
    given = []

    def keywords(sizes):
        given.append(sizes.pop())
        return Plain()

    def rllib(config=None):
        given.append(config)
        return Plain()

    make(keywords, 1, sizes=[1, 2])
    for options in ({"size": 1}, {"config": {"size": 2}}, {}):
        resolve(rllib, options).spec()
    assert given == [2, 2, {"size": 1}, {"size": 2}, {}]


SHARED = Plain()


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        (Plain, {"stat": 1}, "'env.stat'. Did you mean 'env.state'"),
        (lambda: Plain(), {"size": 1}, "'env.size'.*no such option"),
        (lambda size: Plain(), {}, "env.size=VALUE"),
        (lambda count: Plain(), {}, "env.count=VALUE"),
        ("mpe2.simple_spread_v4:parallel_env", {"agents": 2}, "'env.agents'"),
        ("gym/CartPole-v1", {"poles": 2}, "'env.poles'"),
        ("gym/CartPol-v1", {}, "Did you mean: `CartPole`"),
        ("pettingzoo.classic.tictactoe_v3:env", {}, "is_parallelizable"),
        (lambda: None, {}, "returned a NoneType"),
        (lambda: Plain, {}, "returned the class Plain"),
        (lambda: gymnasium.make_vec("CartPole-v1"), {}, "not one PettingZoo"),
        (lambda: gymnasium.Wrapper(SHARED), {}, "a new environment on each call"),
        (lambda: Batch(1), {}, "first parameter must be `count`"),
        (Batch, {"dtype": "float64"}, "observation 'vector' is float64, not float32"),
        (BatchTask, {"width": 3}, r"shape \(1, 1, 3\), not \(1, 1, 2\)"),
        (BatchTask, {"widht": 3}, "Did you mean 'env.width'"),
    ],
)
def test_a_bad_task_is_named(task, options, message):
    with pytest.raises(InputError, match=message):
        make(task, 2, **options)


def test_the_users_own_exception_passes():
    with pytest.raises(TypeError, match="unexpected keyword argument 'size'"):
        make(lambda size: Plain(size=size), 1, size=1)


@pytest.mark.parametrize("factory", [Batch, lambda count=64: Batch(count), BatchTask, lambda: BatchTask()])
def test_a_batched_environment_needs_no_adapter(factory):
    env = make(factory, 3)
    assert (type(env.env), env.env.count) == (Batch, 3)


@pytest.mark.parametrize(("options", "agents"), [({}, 2), ({"count": 4}, 4)])
def test_an_ordinary_factory_may_have_a_count(options, agents):
    task = resolve(lambda count=2: simple_spread_v4.parallel_env(N=count), options)
    assert task.build(3).reset(np.arange(3)).present.shape == (3, agents)


def test_a_mask_beside_the_declared_observation_is_found():
    class Undeclared(Plain):
        def reset(self, seed=None, options=None):
            return {"observation": np.arange(3), "action_mask": [0, 1]}, {}

    view = make(Undeclared, 1).reset(np.array([0]))
    assert (list(view.observations), view.action_mask.tolist()) == (["observation"], [[[False, True]]])

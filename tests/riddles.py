"""Small tasks with known answers, written as an outside user would. Train on `tests/riddles.py:NAME`.

A team's return is the sum over steps of the mean reward of the agents that were present for the step.
Each checks the actions it is given. All but `recall` need only the agent's own latest observation.
"""

from math import comb
from typing import ClassVar, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from pettingzoo import AECEnv, ParallelEnv


class Riddle(NamedTuple):
    chance: float  # the expected return of random legal actions, as `Space.sample` draws them
    best: float


def corridor_chance():
    def still_walking(steps):
        return sum(comb(steps, cells) * 2 ** (steps - cells) for cells in range(8)) / 3**steps

    return 10 * (1 - still_walking(16)) + 0.05 / 3 * sum(map(still_walking, range(16)))


RIDDLES = {
    "sizes": Riddle(10 * (1 / 2 + 1 / 3 + 1 / 5) / 3, 10),
    "mixed": Riddle(10 * (1 / 3 + 3 / 8 + 1 / 2 + 5 / 12) / 4, 10),
    "unbounded": Riddle(10 - (11 + 6 + 6) / 3, 10),  # 11, 6 and 6 are the mean squared misses
    "nested": Riddle(10 / 4, 10),
    "pixels": Riddle(10 * (1 / 4 + 1 / 2) / 2, 10),
    "grid": Riddle(10 / 4, 10),
    "masked": Riddle(10 / 3, 10),
    "masked_info": Riddle(10 / 3, 10),
    "shifts": Riddle(10 / 3, 10),
    "favours": Riddle(5, 10),
    "stateful": Riddle(10 / 3, 10),
    "corridor": Riddle(corridor_chance(), 10 + 8 * 0.05),
    "reach": Riddle(-26.9, -5.2),  # simulated over 20,000 episodes
    "lock": Riddle(10 / 3**4, 10),
    "turns": Riddle(5 / 3, 5),
    "converted": Riddle(10 / 3, 10),
    "single": Riddle(10 / 3, 10),
    "crowd": Riddle(10 / 3, 10),
    "recall": Riddle(1 / 3, 1),
    "matching": Riddle(1 / 2, 1),
    "forever": Riddle(10, 10),
}


def one_hot(index, size):
    return np.eye(size, dtype=np.float32)[index]


def vector(size, low=0, high=1):
    return Box(low, high, (size,), np.float32)


def check(actions, live, spaces):
    assert live, "stepped after the episode's end"
    assert set(actions) == set(live), f"{sorted(actions)} were addressed, but {sorted(live)} are to act"
    for agent, action in actions.items():
        assert spaces[agent].contains(action), f"{agent} took {action!r}, which is not in {spaces[agent]}"


class Cues(ParallelEnv):
    """On each step every agent is shown a new cue, and is paid 1 for naming it. Subclasses vary that."""

    metadata: ClassVar = {"name": "riddle", "render_modes": []}
    render_mode = None
    names = ("left", "right")
    options = 3
    length = 10
    time_limit = True  # otherwise the last step is a true end

    def __init__(self):
        self.possible_agents = list(self.names)
        self.observation_spaces = {agent: self.spaces(agent)[0] for agent in self.names}
        self.action_spaces = {agent: self.spaces(agent)[1] for agent in self.names}
        self.random = np.random.default_rng()

    def spaces(self, agent):
        return vector(self.options), Discrete(self.options)

    def begin(self):
        pass

    def draw(self, agent):
        return int(self.random.integers(self.options))

    def observe(self, agent):
        return one_hot(self.cues[agent], self.options)

    def info(self, agent):
        return {}

    def score(self, agent, action):
        return action == self.cues[agent]

    def pay(self, scores):
        return scores

    def on_duty(self, agent):
        return True

    def observation_space(self, agent):
        return self.observation_spaces[agent]

    def action_space(self, agent):
        return self.action_spaces[agent]

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.time = 0
        self.begin()
        self.agents = list(filter(self.on_duty, self.names))
        return self.deal(self.agents)

    def step(self, actions):
        check(actions, self.agents, self.action_spaces)
        paid = self.pay({agent: float(self.score(agent, actions[agent])) for agent in self.agents})
        self.time += 1
        over = self.time == self.length
        told = [agent for agent in self.names if agent in self.agents or self.on_duty(agent)]
        rewards = {agent: paid.get(agent, 0.0) for agent in told}
        terminations = {agent: not self.on_duty(agent) or (over and not self.time_limit) for agent in told}
        truncations = {agent: over and not terminations[agent] for agent in told}
        self.agents = [] if over else [agent for agent in told if not terminations[agent]]
        observations, infos = self.deal(told)
        return observations, rewards, terminations, truncations, infos

    def deal(self, agents):
        self.cues = {agent: self.draw(agent) for agent in self.names}
        return {agent: self.observe(agent) for agent in agents}, {agent: self.info(agent) for agent in agents}


class Sizes(Cues):
    """Observations differ in size, scale and offset; actions differ in number and start."""

    # Options, first action, observation size, scale and offset.
    kinds: ClassVar = {"tiny": (2, 5, 2, 0.01, 0), "huge": (3, -1, 4, 1000, 5000), "far": (5, -7, 9, 1, -50)}
    names = tuple(kinds)

    def spaces(self, agent):
        options, start, size, _, _ = self.kinds[agent]
        return vector(size, -np.inf, np.inf), Discrete(options, start=start)

    def draw(self, agent):
        return int(self.random.integers(self.action_spaces[agent].n))

    def observe(self, agent):
        _, _, size, scale, offset = self.kinds[agent]
        return one_hot(self.cues[agent], size) * scale + offset

    def score(self, agent, action):
        return action == self.action_spaces[agent].start + self.cues[agent]


class Mixed(Cues):
    """Each kind of action has its answer to a cue, and is paid by how much of it is right."""

    names = ("button", "dials", "switches", "levers")
    answers: ClassVar = {
        "button": [0, 1, 2],
        "dials": [[0, 3], [1, 0], [1, 2]],
        "switches": [[1, 0, 0], [0, 1, 1], [1, 1, 0]],
        "levers": [[4, 0.05], [6, 0], [8, -0.05]],
    }

    def spaces(self, agent):
        levers = Box(np.float32([2, -0.1]), np.float32([10, 0.1]))
        actions = (Discrete(3), MultiDiscrete([2, 4]), MultiBinary(3), levers)
        return vector(3), actions[self.names.index(agent)]

    def score(self, agent, action):
        miss = np.abs(np.subtract(action, self.answers[agent][self.cues[agent]]))
        return 1 - np.mean(miss / [4, 0.1] if agent == "levers" else miss > 0)


class Unbounded(Cues):
    """The cue asks for 2 or 4. Ignoring it and answering 3 returns 9."""

    bounds: ClassVar = {"free": (-np.inf, np.inf), "floor": (0, np.inf), "ceiling": (-np.inf, 6)}
    names = tuple(bounds)
    options = 2

    def spaces(self, agent):
        return vector(2), vector(1, *self.bounds[agent])

    def score(self, agent, action):
        return 1 - (action[0] - 2 - 2 * self.cues[agent]) ** 2 / 10


class Nested(Cues):
    """The cue's two bits lie in different leaves of the observation."""

    names = ("dict", "tuple", "number")
    options = 4

    def spaces(self, agent):
        observations = {
            "dict": Dict(high=Discrete(2, start=1), more=Tuple([vector(2), Dict(low=MultiBinary(1))])),
            "tuple": Tuple([vector(1), Discrete(2)]),
            "number": Discrete(4, start=-2),
        }
        return observations[agent], Discrete(4)

    def observe(self, agent):
        high, low = divmod(self.cues[agent], 2)
        if agent == "dict":
            return {"high": high + 1, "more": (self.random.random(2, np.float32), {"low": np.int8([low])})}
        return (np.float32([high]), low) if agent == "tuple" else self.cues[agent] - 2


class Pixels(Cues):
    """Half the pay is for naming the blob's quadrant, and half for the bit in the vector."""

    options = 8

    def spaces(self, agent):
        return Dict(image=Box(0, 255, (48, 48, 3), np.uint8), vector=vector(2)), MultiDiscrete([4, 2])

    def observe(self, agent):
        quadrant, bit = divmod(self.cues[agent], 2)
        row, column = 24 * np.array(divmod(quadrant, 2)) + self.random.integers(2, 15, 2)
        image = np.full((48, 48, 3), 30, np.uint8)
        image[row : row + 8, column : column + 8] = 250, 180, 40
        return {"image": image, "vector": one_hot(bit, 2)}

    def score(self, agent, action):
        return np.mean(np.equal(action, divmod(self.cues[agent], 2)))


class Grid(Cues):
    """Name the wall that has a door: top, bottom, left or right."""

    options = 4

    def spaces(self, agent):
        return Box(0, 255, (7, 7, 3), np.uint8), Discrete(4)

    def observe(self, agent):
        along = self.random.integers(1, 6)
        image = np.zeros((7, 7, 3), np.uint8)
        image[3, 3, 0] = 255
        image[*[(0, along), (6, along), (along, 0), (along, 6)][self.cues[agent]], 1] = 255
        return image


class Masked(Cues):
    """Three of five options are legal, and the highest of those pays."""

    def spaces(self, agent):
        return Dict(observation=vector(1), action_mask=Box(0, 1, (5,), np.int8)), Discrete(5)

    def draw(self, agent):
        return self.random.permutation(np.int8([1, 1, 1, 0, 0]))

    def observe(self, agent):
        return {"observation": np.ones(1, np.float32), "action_mask": self.cues[agent].copy()}

    def score(self, agent, action):
        assert self.cues[agent][action], f"{agent} took {action}, which {self.cues[agent]} forbids"
        return action == np.flatnonzero(self.cues[agent])[-1]


class MaskedInfo(Masked):
    def spaces(self, agent):
        return vector(5), Discrete(5)

    def observe(self, agent):
        return self.cues[agent].astype(np.float32)

    def info(self, agent):
        return {"action_mask": self.cues[agent].copy()}


class Shifts(Cues):
    """Nobody stays throughout, and the hours differ between episodes."""

    names = ("early", "visitor", "late")

    def begin(self):
        handover, visit = self.random.integers(3, 7), self.random.integers(1, 6)
        self.hours = {
            "early": range(handover + 1),
            "visitor": range(visit, visit + 3),
            "late": range(handover, self.length + 1),
        }

    def on_duty(self, agent):
        return self.time in self.hours[agent]


class Favours(Cues):
    """Naming its cue costs the giver 0.5 and brings the taker 2.5. The taker can do nothing."""

    names = ("giver", "taker")
    options = 2

    def pay(self, scores):
        return {"giver": -0.5 * scores["giver"], "taker": 2.5 * scores["giver"]}


class Stateful(Cues):
    """A bonus of 1 or -1 is added to each step's rewards. Only `state()` shows which it will be."""

    state_space = vector(7, -1, 1)

    def deal(self, agents):
        self.bonus = self.random.integers(2) * 2.0 - 1
        return super().deal(agents)

    def score(self, agent, action):
        return super().score(agent, action) + self.bonus

    def state(self):
        return np.concatenate([[self.bonus], *map(self.observe, self.names)], dtype=np.float32)


class Corridor(Cues):
    """Wait (0), snack for 0.05 (1) or walk (2). The eighth cell pays 10, so walking straight returns 10."""

    names = ("walker",)
    length = 16

    def spaces(self, agent):
        return vector(2), Discrete(3)

    def begin(self):
        self.cell = 0

    def observe(self, agent):
        return np.float32([self.cell / 8, self.time / self.length])

    def score(self, agent, action):
        self.cell += int(action == 2)
        return 0.05 * (action == 1) + 10 * (self.cell == 8)

    def on_duty(self, agent):
        return self.cell < 8


class Reach(Cues):
    """Each point sets its velocity, and loses its distance from its target on every step."""

    length = 25

    def spaces(self, agent):
        return vector(4, -4, 4), vector(2, -1, 1)

    def begin(self):
        self.places = {agent: self.random.uniform(-1, 1, 2) for agent in self.names}
        self.targets = {agent: self.random.uniform(-1, 1, 2) for agent in self.names}

    def observe(self, agent):
        return np.concatenate([self.places[agent], self.targets[agent]], dtype=np.float32)

    def score(self, agent, action):
        self.places[agent] += 0.1 * np.asarray(action)
        return -np.linalg.norm(self.targets[agent] - self.places[agent])


class Lock(Cues):
    """The team is paid only when all four name their cues."""

    names = tuple(f"pin_{number}" for number in range(4))

    def pay(self, scores):
        return dict.fromkeys(scores, min(scores.values()))


class Crowd(Cues):
    """Twelve agents share the mean of their scores."""

    names = tuple(f"agent_{number}" for number in range(12))

    def pay(self, scores):
        return dict.fromkeys(scores, sum(scores.values()) / len(scores))


class Recall(Cues):
    """The cue shows on the first step only, and is asked for `delay` steps later. A clock follows it."""

    time_limit = False

    def __init__(self, delay):
        self.length = delay + 1
        super().__init__()

    def spaces(self, agent):
        return vector(4), Discrete(3)

    def draw(self, agent):
        return self.cues[agent] if self.time else super().draw(agent)

    def observe(self, agent):
        return np.float32([*super().observe(agent) * (self.time == 0), self.time / self.length])

    def score(self, agent, action):
        return self.time == self.length - 1 and super().score(agent, action)


class Blind(Cues):
    def spaces(self, agent):
        return vector(1), Discrete(2)

    def observe(self, agent):
        return np.ones(1, np.float32)


class Matching(Blind):
    """One step, which pays when both choose the same."""

    length = 1
    time_limit = False

    def score(self, agent, action):
        return action

    def pay(self, scores):
        return dict.fromkeys(scores, float(scores["left"] == scores["right"]))


class Forever(Blind):
    def __init__(self, time_limit):
        self.time_limit = time_limit
        super().__init__()

    def score(self, agent, action):
        return 1


class Converted(AECEnv):
    """`Cues` an agent at a time. Nothing changes until both have moved."""

    metadata: ClassVar = {**Cues.metadata, "is_parallelizable": True}
    render_mode = None

    def __init__(self):
        self.game = Cues()
        self.possible_agents = self.game.possible_agents

    def observation_space(self, agent):
        return self.game.observation_space(agent)

    def action_space(self, agent):
        return self.game.action_space(agent)

    def observe(self, agent):
        return self.game.observe(agent)

    def reset(self, seed=None, options=None):
        _, self.infos = self.game.reset(seed)
        self.agents, self.moves = list(self.possible_agents), {}
        self.agent_selection = self.agents[0]
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0.0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        self.moves[agent], self._cumulative_rewards[agent] = action, 0.0
        self._clear_rewards()
        if len(self.moves) == len(self.agents):
            _, self.rewards, self.terminations, self.truncations, self.infos = self.game.step(self.moves)
            self.moves = {}
        self.agent_selection = self.agents[len(self.moves)]
        self._accumulate_rewards()


class Single(gymnasium.Env):
    """`Cues` for one agent."""

    def __init__(self):
        self.observation_space, self.action_space = vector(3), Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.cue = 0, self.np_random.integers(3)
        return one_hot(self.cue, 3), {}

    def step(self, action):
        check({"agent": action}, ["agent"] if self.time < 10 else [], {"agent": self.action_space})
        reward = float(action == self.cue)
        self.time, self.cue = self.time + 1, self.np_random.integers(3)
        return one_hot(self.cue, 3), reward, False, self.time == 10, {}


def turns():
    """Two players take ten turns in all. Naming its cue earns the mover nothing and the one who waits 1."""
    from ray.rllib.env.multi_agent_env import MultiAgentEnv

    class Turns(MultiAgentEnv):
        def __init__(self):
            super().__init__()
            self.agents, self.possible_agents = ["first", "second"], ["first", "second"]
            self.observation_spaces = {agent: vector(3) for agent in self.agents}
            self.action_spaces = {agent: Discrete(3) for agent in self.agents}

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.time, self.cue = 0, self.np_random.integers(3)
            return {"first": one_hot(self.cue, 3)}, {}

        def step(self, actions):
            mover, waiter = self.agents[self.time % 2], self.agents[1 - self.time % 2]
            check(actions, [mover] if self.time < 10 else [], self.action_spaces)
            rewards = {mover: 0.0, waiter: float(actions[mover] == self.cue)}
            self.time, self.cue = self.time + 1, self.np_random.integers(3)
            return (
                {waiter: one_hot(self.cue, 3)},
                rewards,
                {"__all__": self.time == 10},
                {"__all__": False},
                {},
            )

    return Turns()


def recall(delay=3):
    return Recall(delay)


def forever(time_limit=True):
    """Reward 1 on each of ten steps, which end by truncation, or without `time_limit` by termination."""
    return Forever(time_limit)


sizes, mixed, unbounded, nested, pixels, grid = Sizes, Mixed, Unbounded, Nested, Pixels, Grid
masked, masked_info, shifts, favours, stateful = Masked, MaskedInfo, Shifts, Favours, Stateful
corridor, reach, lock, crowd, matching = Corridor, Reach, Lock, Crowd, Matching
converted, single = Converted, Single

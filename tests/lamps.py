"""Environments whose picture tells the tick."""

from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

TICKS, BRIGHTER = 6, 40
SIGHT = spaces.Box(0, TICKS, (1,), np.float32)


class Lamp(gymnasium.Env):
    """It pays for each tick on which the action is the one before."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 5}
    observation_space, action_space = SIGHT, spaces.Box(-100, 100, (1,), np.float32)

    def __init__(self, render_mode=None, fault=None):
        self.render_mode, self.fault = render_mode, fault

    def reset(self, seed=None, options=None):
        self.tick, self.last = 0, None
        return np.zeros(1, np.float32), {}

    def step(self, action):
        held, self.last, self.tick = self.last == float(action[0]), float(action[0]), self.tick + 1
        return np.full(1, self.tick, np.float32), float(held), self.tick == TICKS, False, {}

    def render(self):
        if self.fault == "late" and self.tick == 3:
            raise ZeroDivisionError
        if self.render_mode and self.fault != "blank":
            return np.full((25, 33, 3), BRIGHTER * self.tick, float if self.fault == "float" else np.uint8)
        return None


def untold():
    return Lamp()


def passing_on(**options):
    return untold(**options)


class Tug(ParallelEnv):
    metadata: ClassVar = Lamp.metadata
    possible_agents: ClassVar = ["left", "right"]

    def __init__(self, render_mode=None):
        self.lamp = Lamp(render_mode)

    def observation_space(self, agent):
        return SIGHT

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return self._both(self.lamp.reset()[0]), self._both({})

    def step(self, actions):
        seen, _, over, cut, info = self.lamp.step([0])
        self.agents = [] if over else self.agents
        return self._both(seen), {"left": 1, "right": -1}, self._both(over), self._both(cut), self._both(info)

    def render(self):
        return self.lamp.render()

    def _both(self, value):
        return dict.fromkeys(self.possible_agents, value)

"""A game that can be watched. ALE shows only the screen that it was built for, so a twin plays in colour."""

from typing import Any

import numpy as np

from majorrl_envs.atari.simulator import AtariSimulator, console
from majorrl_envs.atari.task import Atari
from majorrl_envs.contract import Picture

FRAME_RATE = 60  # hertz
SCREEN = {"img_height": 210, "img_width": 160, "grayscale": False}
PIXEL = 2, 3  # rows and columns: a television stretched the picture sideways


class DrawnAtari(AtariSimulator):
    def __init__(self, task: Atari) -> None:
        super().__init__(task, 1)
        self.tick_rate = FRAME_RATE / task.frame_skip
        self._games = self._twins = Twins(self._games, console(task, 1, **SCREEN))

    def render(self, copy: int = 0) -> Picture:
        self._require_reset("render")
        screen: Picture = self._twins.screens[copy, 0]
        return screen.repeat(PIXEL[0], axis=0).repeat(PIXEL[1], axis=1)


class Twins:
    """The same seeds and buttons keep the two alike, sticky actions and all."""

    screens: np.ndarray

    def __init__(self, played: Any, shown: Any) -> None:
        self._played, self._shown = played, shown

    def reset(self, seed: np.ndarray) -> Any:
        self.screens, _ = self._shown.reset(seed=seed)
        return self._played.reset(seed=seed)

    def step(self, buttons: np.ndarray) -> Any:
        screens, _, lost, cut, info = self._shown.step(buttons)
        self.screens = info["final_obs"] if (lost | cut).any() else screens
        return self._played.step(buttons)

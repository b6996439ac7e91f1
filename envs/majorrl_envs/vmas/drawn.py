"""A scenario that can be watched, through VMAS's own OpenGL viewer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from majorrl_envs.contract import Picture, Transition, View
from majorrl_envs.headless import opengl
from majorrl_envs.vmas.simulator import Parts, VmasSimulator
from majorrl_envs.vmas.tasks import Vmas


class DrawnVmas(VmasSimulator):
    def __init__(self, task: Vmas, source: Path) -> None:
        super().__init__(task, source, 1)
        self.tick_rate = 1 / self._world.world.dt
        self._ending: Picture | None = None
        with opengl("VMAS"):
            self._draw()

    def reset(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None = None) -> View:
        self._ending = None
        return super().reset(seeds, options)

    def step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int = 1) -> Transition:
        self._ending = None
        return super().step(actions, repeat)

    def render(self, copy: int = 0) -> Picture:
        return self._draw() if self._ending is None else self._ending

    def close(self) -> None:
        self._world.viewer.close()

    def _restart(self, ended: Bool[np.ndarray, "env"]) -> Parts:
        self._ending = self._draw()
        return super()._restart(ended)

    def _draw(self) -> Picture:
        return np.array(self._world.render("rgb_array"))

"""One copy of an outside environment, with the pictures that it draws itself."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from gymnasium.error import DependencyNotInstalled

from majorrl_envs.adapters.batch import Adapter, Copy, Outcome
from majorrl_envs.adapters.libraries import Shim
from majorrl_envs.adapters.match import OutsideGame
from majorrl_envs.contract import RGB_ARRAY, USUAL_TICK_RATE, Picture
from majorrl_envs.errors import InputError
from majorrl_envs.game import Outline
from majorrl_envs.headless import headless
from majorrl_envs.spec import Spec


class Camera:
    def __init__(self, shim: Shim, task: str) -> None:
        self._env, self._task = shim.env, task
        metadata = getattr(shim.env, "metadata", None) or {}
        self.tick_rate = float(metadata.get("render_fps") or USUAL_TICK_RATE)
        if RGB_ARRAY in metadata.get("render_modes", ()) and not getattr(shim.core, "render_mode", None):
            shim.core.render_mode = RGB_ARRAY  # its factory could not be told

    @headless()
    def take(self) -> Picture:
        try:
            picture = self._env.render() if hasattr(self._env, "render") else None
        except NotImplementedError:
            picture = None
        except DependencyNotInstalled as error:
            raise InputError(f"{self._task} cannot draw itself: {error}") from None
        if not isinstance(picture, np.ndarray):
            raise InputError(
                f"{self._task} cannot draw itself. It must take render_mode={RGB_ARRAY!r}, "
                "and then return an image from render()."
            )
        return picture.copy()


class DrawnCopy(Copy):
    """The next episode begins at once, so the last moment of each is drawn before it is gone."""

    camera: Camera
    ending: Picture | None = None

    def _begin(self, seed: int) -> None:
        self.ending = None
        super()._begin(seed)

    def _advance(self, actions: dict[Hashable, Any], outcome: Outcome | None) -> bool:
        self.ending = None
        return super()._advance(actions, outcome)

    def _go_on(self) -> None:
        ending = self.camera.take()
        super()._go_on()
        self.ending = ending


class DrawnAdapter(Adapter):
    def __init__(self, shim: Shim, spec: Spec, task: str) -> None:
        super().__init__([shim], spec)
        self._copies[0] = self._copy = DrawnCopy(shim, 0, self._board, self._inside[0])
        self._copy.camera = Camera(shim, task)
        self.tick_rate = self._copy.camera.tick_rate

    def render(self, copy: int = 0) -> Picture:
        return self._copy.camera.take() if self._copy.ending is None else self._copy.ending


class DrawnGame(OutsideGame):
    def __init__(self, shim: Shim, outline: Outline, task: str) -> None:
        super().__init__([shim], outline)
        self._camera = Camera(shim, task)
        self.tick_rate = self._camera.tick_rate

    def render(self, copy: int = 0) -> Picture:
        return self._camera.take()

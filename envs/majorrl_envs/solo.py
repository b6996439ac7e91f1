"""What the simulators share that have one player, who sees an image and presses one button."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped, UInt8

from majorrl_envs.contract import Transition, View
from majorrl_envs.copies import Copies
from majorrl_envs.errors import InputError
from majorrl_envs.spec import Agent, Part, Spec

Images = UInt8[np.ndarray, "env row column channel"]


def solo_spec(shape: tuple[int, ...], buttons: int) -> Spec:
    return Spec((Agent("player", (buttons,)),), {"image": Part(shape, "uint8")})


class Solo(Copies):
    """Such a simulator cannot be saved."""

    _images: Images

    def state_dict(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        return {}

    def _fresh_seeds(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None) -> np.ndarray:
        if options:
            raise InputError(f"This task takes no options at reset, but was given {', '.join(options)}.")
        self._seed(seeds)
        return self._seeds % (2**31 - 1)

    def _buttons(self, actions: Float[np.ndarray, "env agent slot"], repeat: int) -> Int[np.ndarray, "env"]:
        buttons, count = self._checked(actions, repeat)[:, 0, 0].astype(np.int64), self.spec.choices[0]
        if buttons.min() < 0 or buttons.max() >= count:
            raise InputError(f"An action is not from 0 to {count - 1}.")
        return buttons

    def _transition(
        self,
        rewards: Float[np.ndarray, "env"],
        over: Bool[np.ndarray, "env"],
        ended: Bool[np.ndarray, "env"],
        finals: Mapping[int, np.ndarray],
    ) -> Transition:
        final = self._view_of(np.stack([finals[row] for row in sorted(finals)])) if finals else None
        return Transition(self._view(), rewards[:, None], over[:, None], ended, ended & ~over, final)

    def _view(self) -> View:
        return self._view_of(self._images)

    def _view_of(self, images: Images) -> View:
        everyone, count = self._everyone[: len(images)], len(images)
        mask, state = np.ones((count, 1, *self.spec.choices), bool), np.empty((count, 0), np.float32)
        return View({"image": images[:, None]}, everyone.copy(), everyone.copy(), mask, state)

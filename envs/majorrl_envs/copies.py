"""What the simulators share whose agents all act on every step."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from jaxtyping import Float, Int, Shaped

from majorrl_envs.contract import View
from majorrl_envs.errors import InputError
from majorrl_envs.spec import Spec


class Copies(ABC):
    """Counts each copy's ticks and episodes, checks the caller's input, and saves and loads."""

    def __init__(self, spec: Spec, count: int) -> None:
        if count < 1:
            raise InputError(f"A batch needs at least one copy of the task, not {count}.")
        self.spec = spec
        self._action_shape = (count, *spec.used_slots.shape)
        self._ticks, self._seeds, self._episodes = np.zeros((3, count), np.int64)
        self._everyone = np.ones((count, len(spec.agents)), dtype=bool)
        self._no_options = np.empty((count, len(spec.agents), 0), dtype=bool)
        self._started = False

    def state_dict(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        return {name: array.copy() for name, array in self._state().items()}

    def load_state_dict(self, state: Mapping[str, Shaped[np.ndarray, "env ..."]]) -> View:
        own = self._state()
        for name, array in own.items():
            if name not in state or state[name].shape != array.shape:
                raise InputError(f"The saved state does not fit: {name!r} must have shape {array.shape}.")
        for name, array in own.items():
            array[:] = state[name]
        self._started = True
        return self._view()

    def close(self) -> None:  # noqa: B027 - most hold only arrays
        pass

    @abstractmethod
    def _view(self) -> View: ...

    def _state(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        return {"tick": self._ticks, "seed": self._seeds, "episode": self._episodes}

    def _seed(self, seeds: Int[np.ndarray, "env"]) -> Int[np.ndarray, "env"]:
        """Go back to episode zero. Returns the rows to begin, which is all of them."""
        seeds = np.asarray(seeds)
        if seeds.shape != self._seeds.shape or seeds.dtype.kind not in "iu":
            raise InputError(f"reset needs {len(self._seeds)} integer seeds, one for each copy.")
        self._seeds[:], self._episodes[:], self._started = seeds, 0, True
        return np.arange(len(seeds))

    def _require_reset(self, method: str) -> None:
        if not self._started:
            raise InputError(f"Call reset before {method}.")

    def _checked(
        self, actions: Float[np.ndarray, "env agent slot"], repeat: int
    ) -> Float[np.ndarray, "env agent slot"]:
        actions = np.array(actions, dtype=np.float32, order="C")  # one array type, so one compilation
        self._require_reset("step")
        if actions.shape != self._action_shape:
            raise InputError(f"Actions must have shape {self._action_shape}, not {actions.shape}.")
        if math.isnan(np.vdot(actions, actions)):
            raise InputError("An action is NaN.")
        if repeat < 1:
            raise InputError(f"repeat must be at least 1, not {repeat}.")
        return actions

    def _team_view(
        self,
        observations: dict[str, Shaped[np.ndarray, "row agent ..."]],
        state: Float[np.ndarray, "row feature"],
        info: dict[str, Shaped[np.ndarray, "row agent ..."]],
    ) -> View:
        everyone, no_options = self._everyone[: len(state)], self._no_options[: len(state)]
        return View(observations, everyone.copy(), everyone.copy(), no_options, state, info)


def rows_of(view: View, rows: Int[np.ndarray, "row"]) -> View:
    return View(
        observations={name: array[rows] for name, array in view.observations.items()},
        present=view.present[rows],
        acting=view.acting[rows],
        action_mask=view.action_mask[rows],
        state=view.state[rows],
        info={name: array[rows] for name, array in view.info.items()},
    )

"""The latest that each agent of a batch has seen, from which views are copied."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from majorrl_envs.adapters.masks import MaskReader
from majorrl_envs.adapters.observations import spec_readers, window
from majorrl_envs.contract import View
from majorrl_envs.errors import RunError
from majorrl_envs.spec import Spec


class Board:
    """Values are copied in at once, since an environment may reuse its buffers. Faults are RunErrors."""

    def __init__(self, spec: Spec, count: int) -> None:
        self.spec = spec
        team = (count, len(spec.agents))
        self.present = np.zeros(team, dtype=bool)
        self._parts = {
            name: np.zeros(team + part.shape, part.dtype) for name, part in spec.observations.items()
        }
        self._state = np.zeros((count, spec.state_size), np.float32)
        self._own_options = spec.own_options
        self._masks = np.repeat(self._own_options[None], count, axis=0)
        self._masked = np.zeros(team, dtype=bool).tolist()  # spares agents without masks the array writes
        self._choice_starts = np.cumsum((0, *spec.choices))
        self._mask_readers = [MaskReader(agent) if agent.choices else None for agent in spec.agents]
        self._readers = [
            [(reader.read, window(self._parts[reader.name][:, place], reader.part.shape)) for reader in own]
            for place, own in enumerate(spec_readers(spec))
        ]

    def write(self, env: int, place: int, observation: Any, info: Any, must_act: bool = True) -> None:
        for read, rows in self._readers[place]:
            rows[env] = read(observation)
        if masks := self._mask_readers[place]:
            legal = masks.read(observation, info, must_act)
            if legal is not None or self._masked[env][place]:
                self._masks[env, place][self._own_options[place]] = True if legal is None else legal
                self._masked[env][place] = legal is not None

    def write_state(self, env: int, state: Any) -> None:
        flat = flat_state(state)
        if flat.size != self.spec.state_size:
            raise RunError(f"The state has {flat.size} values, not {self.spec.state_size}.")
        self._state[env] = flat

    def allows(self, env: int, actions: Float[np.ndarray, "agent slot"]) -> bool:
        """Whether the agents who are present may take these actions now."""
        for place in np.flatnonzero(self.present[env] & self._masked[env]):
            count = len(self.spec.agents[place].choices)
            if not self._masks[
                env, place, self._choice_starts[:count] + actions[place, :count].astype(int)
            ].all():
                return False
        return True

    def view(self, envs: slice = slice(None)) -> View:
        present: Bool[np.ndarray, "env agent"] = self.present[envs].copy()
        parts = {name: array[envs].copy() for name, array in self._parts.items()}
        masks = self._masks[envs].copy()
        if not present.all():
            for array in parts.values():
                array[~present] = 0
            masks = np.where(present[..., None], masks, self._own_options)
        return View(parts, present, present.copy(), masks, self._state[envs].copy())


def flat_state(state: Any) -> Float[np.ndarray, "feature"]:
    try:
        flat = flatten(state)
    except TypeError, ValueError:
        raise RunError(f"The state is not numeric: {' '.join(repr(state).split()):.60}.") from None
    if not np.isfinite(flat).all():
        raise RunError("The state is not finite.")
    return flat


def flatten(value: Any) -> Float[np.ndarray, "feature"]:
    """All the numbers in an array, or in dicts, tuples and lists of them."""
    if value is None:
        raise TypeError  # NumPy would make it NaN
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value, key=str)]
    if isinstance(value, tuple | list) and not all(map(np.isscalar, value)):
        return np.concatenate([flatten(item) for item in value])
    return np.asarray(value, np.float32).ravel()

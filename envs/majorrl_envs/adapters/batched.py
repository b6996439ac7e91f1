"""The user's own batched environment, which needs no conversion."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Float, Int, Shaped

from majorrl_envs.contract import USUAL_TICK_RATE, BatchedEnv, Transition, View
from majorrl_envs.errors import RunError, UnfitError
from majorrl_envs.shapes import check_shapes
from majorrl_envs.spec import Spec


class Copying:
    """Fast environments write each step into the same arrays, which would rewrite a rollout's past."""

    def __init__(self, env: BatchedEnv, count: int) -> None:
        self.env, self.spec, self._count = env, env.spec, count

    def reset(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None = None) -> View:
        return _copy(self.env.reset(seeds, options) if options else self.env.reset(seeds))

    def step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int = 1) -> Transition:
        return _copy(self.env.step(actions, repeat))

    def state_dict(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        state = self.env.state_dict()
        _check_state(state, self._count)
        return _copy(state)

    def load_state_dict(self, state: Mapping[str, Shaped[np.ndarray, "env ..."]]) -> View:
        return _copy(self.env.load_state_dict(state))

    def close(self) -> None:
        self.env.close()


class DrawnCopying(Copying):
    def __init__(self, env: Any) -> None:
        super().__init__(env, 1)
        self.render, self.tick_rate = env.render, getattr(env, "tick_rate", USUAL_TICK_RATE)


def try_out(env: BatchedEnv, spec: Spec) -> None:
    """Refuse a batch of one that does not meet the contract, and close it."""
    methods = ("reset", "step", "state_dict", "close")
    if missing := [name for name in methods if not hasattr(env, name)]:
        raise UnfitError(*(f"The batched environment has no method `{name}`." for name in missing))
    with closing(env):
        for name, part in spec.observations.items():
            if part.dtype == "uint8" and len(part.shape) != 3:
                raise UnfitError(f"The uint8 part {name!r} must have the shape (rows, columns, channels).")
        if getattr(env, "spec", None) != spec:
            raise UnfitError("The batched environment's `spec` differs from its task's.")
        view, state = env.reset(np.zeros(1, dtype=np.int64)), env.state_dict()
    try:
        check_shapes(view, spec, 1)
        _check_state(state, 1)
    except RunError as error:
        raise UnfitError(str(error)) from None
    if state and not hasattr(env, "load_state_dict"):
        raise UnfitError("The batched environment saves a state, but has no method `load_state_dict`.")


def _check_state(state: object, count: int) -> None:
    if not isinstance(state, dict):
        raise RunError(f"`state_dict` gave a {type(state).__name__}. Give {{}} if there is nothing to save.")
    for name, rows in state.items():
        if not (isinstance(rows, np.ndarray) and rows.shape[:1] == (count,) and rows.dtype.kind in "biuf"):
            raise RunError(f"{name!r} in `state_dict` must be an array of numbers, with a row for each copy.")


def _copy[Result](result: Result) -> Result:
    """Whatever is not of the contract passes as it is, for the checks to name."""
    value: Any = result
    if isinstance(value, np.ndarray):
        value = value.copy()
    elif isinstance(value, dict):
        value = {name: _copy(item) for name, item in value.items()}
    elif isinstance(value, View | Transition):
        value = replace(value, **{name: _copy(getattr(value, name)) for name in value.__dataclass_fields__})
    return value  # type: ignore[no-any-return]

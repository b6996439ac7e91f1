"""Stops an array of the wrong shape, or a number that is not finite, at the place where it appears."""

import numpy as np
from jaxtyping import Shaped

from majorrl.errors import RunError
from majorrl_envs.contract import Transition, View
from majorrl_envs.shapes import check_shapes, check_step_shapes
from majorrl_envs.spec import Spec


def check_finite(array: Shaped[np.ndarray, "env agent ..."], what: str, spec: Spec) -> None:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        place = tuple(np.argwhere(~np.isfinite(array))[0])
        raise RunError(f"{what} for {spec.agents[place[1]].name} is not finite: {array[place]}.")


def check_reset(view: View, spec: Spec, count: int) -> None:
    check_shapes(view, spec, count)
    _check_numbers(view, spec)


def check_transition(transition: Transition, spec: Spec, count: int) -> None:
    check_step_shapes(transition, spec, count)
    check_finite(transition.rewards, "The environment's reward", spec)
    _check_numbers(transition.view, spec)
    if transition.final is not None:
        _check_numbers(transition.final, spec)


def _check_numbers(view: View, spec: Spec) -> None:
    for name, part in view.observations.items():
        check_finite(part, f"The environment's observation {name!r}", spec)
    if not np.isfinite(view.state).all():
        raise RunError("The environment's global state is not finite.")

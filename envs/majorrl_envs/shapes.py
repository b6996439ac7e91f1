"""Holds an environment's arrays to the shapes and types that its spec promises."""

import numpy as np

from majorrl_envs.contract import Transition, View
from majorrl_envs.errors import RunError
from majorrl_envs.spec import Spec


def check_shapes(view: View, spec: Spec, count: int) -> None:
    if not isinstance(view, View):
        raise RunError(f"The environment gave a {type(view).__name__} where a View belongs.")
    if view.observations.keys() != spec.observations.keys():
        raise RunError(
            f"The environment's observations are {list(view.observations)}, not {list(spec.observations)}."
        )
    team = (count, len(spec.agents))
    for name, part in spec.observations.items():
        _expect(view.observations[name], f"observation {name!r}", (*team, *part.shape), part.dtype)
    _expect(view.present, "present", team, "bool")
    _expect(view.acting, "acting", team, "bool")
    _expect(view.action_mask, "action_mask", (*team, sum(spec.choices)), "bool")
    _expect(view.state, "state", (count, spec.state_size), "float32")


def check_step_shapes(step: Transition, spec: Spec, count: int) -> None:
    if not isinstance(step, Transition):
        raise RunError(f"The environment's step gave a {type(step).__name__}, not a Transition.")
    team = (count, len(spec.agents))
    check_shapes(step.view, spec, count)
    _expect(step.rewards, "rewards", team, "float32", "float64")
    _expect(step.terminated, "terminated", team, "bool")
    _expect(step.ended, "ended", (count,), "bool")
    _expect(step.truncated, "truncated", (count,), "bool")
    if step.paid is not None:
        _expect(step.paid, "paid", team, "bool")
    if ended := int(np.count_nonzero(step.ended)):
        if step.final is None:
            raise RunError("An episode ended, but the environment gave no `final` view.")
        check_shapes(step.final, spec, ended)


def _expect(array: object, what: str, shape: tuple[int, ...], *dtypes: str) -> None:
    if not isinstance(array, np.ndarray):
        raise RunError(f"The environment's {what} is a {type(array).__name__}, not a NumPy array.")
    if array.shape != shape:
        raise RunError(f"The environment's {what} has shape {array.shape}, not {shape}.")
    if array.size and array.dtype not in dtypes:
        raise RunError(f"The environment's {what} is {array.dtype}, not {' or '.join(dtypes)}.")

"""Stops a wrong shape, a broken rule or a number that is not finite, at the place where it appears."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Shaped

from majorrl.errors import RunError
from majorrl.watchdog import watchdog
from majorrl_envs.contract import Transition, View
from majorrl_envs.rules import Rules
from majorrl_envs.shapes import check_shapes, check_step_shapes
from majorrl_envs.spec import Spec


class Checks:
    """For a batch of `count` environments."""

    def __init__(self, spec: Spec, count: int) -> None:
        self.spec, self.count, self.rules = spec, count, Rules(spec)

    def reset(self, view: View) -> None:
        check_shapes(view, self.spec, self.count)
        self._numbers(view)
        _refuse(self.rules.broken_by_view(view))

    def step(self, step: Transition) -> None:
        watchdog.beat()
        check_step_shapes(step, self.spec, self.count)
        self.finite(step.rewards, "The environment's reward")
        self._numbers(step.view)
        if step.final is not None:
            self._numbers(step.final)
        _refuse(self.rules.broken_by_step(step))

    def finite(self, array: Shaped[np.ndarray, "env agent ..."], what: str) -> None:
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            place = tuple(np.argwhere(~np.isfinite(array))[0])
            raise RunError(f"{what} for {self.spec.agents[place[1]].name} is not finite: {array[place]}.")

    def _numbers(self, view: View) -> None:
        for name, part in view.observations.items():
            self.finite(part, f"The environment's observation {name!r}")
        if not np.isfinite(view.state).all():
            raise RunError("The environment's global state is not finite.")


def _refuse(breaches: Iterator[str]) -> None:
    if breach := next(breaches, None):
        raise RunError(breach)

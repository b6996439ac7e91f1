"""The contract's rules on who acts and what they may choose."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool

from majorrl_envs.contract import Transition, View
from majorrl_envs.spec import Spec


class Rules:
    """Each method names every breach that it finds. The arrays' shapes must be right."""

    def __init__(self, spec: Spec) -> None:
        self._names = [agent.name for agent in spec.agents]
        self._padding = ~spec.own_options
        self._starts = np.cumsum((0, *spec.choices[:-1]))
        self._own_choices = spec.used_slots[:, : len(spec.choices)]

    def broken_by_view(self, view: View) -> Iterator[str]:
        acting, mask = view.acting[..., None], view.action_mask
        yield from self._blame(acting & ~view.present[..., None], "`acting` is set while it is not `present`")
        if mask.size:
            strays = acting & mask & self._padding
            yield from self._blame(strays, "action_mask allows options that it does not have")
            stuck = acting & self._own_choices & ~np.logical_or.reduceat(mask, self._starts, axis=2)
            yield from self._blame(stuck, "action_mask leaves it no legal action, though it must act")

    def broken_by_step(self, step: Transition) -> Iterator[str]:
        yield from self.broken_by_view(step.view)
        if (step.truncated & ~step.ended).any():
            yield "An episode was `truncated` without having `ended`."

    def _blame(self, faults: Bool[np.ndarray, "env agent _"], what: str) -> Iterator[str]:
        if faults.any():
            yield from (f"{self._names[place]}'s {what}." for place in np.flatnonzero(faults.any((0, 2))))

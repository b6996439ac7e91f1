"""Turns action slots into actions of an agent's own space, for a whole batch at once."""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from majorrl_envs.spec import Agent, Space

Decoder = Callable[[Float[np.ndarray, "env slot"]], list[Any]]  # gives a fresh action for each row

HUGE = 1e8  # a bound this far out stands for no bound
LARGEST_SINH = 700.0  # beyond which float64 overflows


def sizes(space: Space) -> tuple[tuple[int, ...], int]:
    """The options of each choice, and the number of continuous values."""
    leaves = [leaf for _, leaf in space.leaves()]
    choices = tuple(options for leaf in leaves for options in leaf.options)
    return choices, sum(math.prod(leaf.shape) for leaf in leaves if leaf.kind == "Box")


def action_space(agent: Agent) -> Space:
    """Without a space of its own, an agent with both kinds of action takes a pair: choices, then values."""
    if agent.native:
        return agent.native.action
    values = Space("Box", (agent.continuous,), "float32", (-1,), (1,))
    if not agent.choices:
        return values
    count, last = len(agent.choices), tuple(options - 1 for options in agent.choices)
    if count == 1:
        choices = Space("Discrete", (), "int64", (0,), last)
    else:
        choices = Space("MultiDiscrete", (count,), "int64", (0,), last)
    return Space("Tuple", items=((0, choices), (1, values))) if agent.continuous else choices


def decoder(space: Space, first_value: int) -> Decoder:
    """Leaves take slots in order: choices from slot 0, and continuous values from `first_value`."""
    next_slot = {False: 0, True: first_value}

    def build(space: Space) -> Decoder:
        if space.kind in ("Dict", "Tuple"):
            return _nested(space, [build(item) for _, item in space.items])
        continuous = space.kind == "Box"
        start = next_slot[continuous]
        next_slot[continuous] += math.prod(space.shape)
        return _leaf(space, slice(start, next_slot[continuous]))

    return build(space)


def _nested(space: Space, decoders: list[Decoder]) -> Decoder:
    keys = [key for key, _ in space.items]

    def decode(slots: np.ndarray) -> list[Any]:
        rows = zip(*(item(slots) for item in decoders), strict=True) if decoders else [()] * len(slots)
        return list(rows) if space.kind == "Tuple" else [dict(zip(keys, row, strict=True)) for row in rows]

    return decode


def _leaf(space: Space, own: slice) -> Decoder:
    convert = _values(space) if space.kind == "Box" else _choices(space)

    def decode(slots: np.ndarray) -> list[Any]:
        actions = convert(slots[:, own].reshape(len(slots), *space.shape))
        if space.kind == "Discrete":
            return actions.tolist()  # type: ignore[no-any-return]
        return [actions[row, ...] for row in range(len(slots))]  # arrays, even those of no dimension

    return decode


def _choices(space: Space) -> Callable[[np.ndarray], np.ndarray]:
    first, _ = space.bounds(space.dtype)
    return lambda slots: slots.astype(first.dtype) + first


class Scaling(NamedTuple):
    """[-1, 1] spans a bounded value. Towards a missing bound sinh takes over, which reaches any size.

    Each field has an entry for each value, in an array of the `library` that `apply` is given.
    """

    origin: Any
    scale: Any
    shift: Any
    endless: Any
    low: Any
    high: Any

    def apply(self, slots: Any, any_endless: bool, library: ModuleType = np) -> Any:
        reach = slots.clip(-1, 1)
        if any_endless:
            far = library.sinh((slots + self.shift).clip(-LARGEST_SINH, LARGEST_SINH))
            reach = library.where(self.endless, far, reach)
        return (self.origin + self.scale * reach).clip(self.low, self.high)


def scaling(space: Space) -> Scaling:
    dtype = np.dtype(space.dtype)
    whole = dtype.kind != "f"
    low, high = space.bounds()
    no_low, no_high = low / HUGE <= np.minimum(high, -1), high / HUGE >= np.maximum(low, 1)
    endless = no_low | no_high
    margin = 0.5 if whole else 0.0  # so that rounding gives the outermost values an equal share
    start, end = np.where(no_low, 0, low - margin), np.where(no_high, 0, high + margin)
    origin = np.where(endless, 1, 0.5) * start + np.where(endless, 1, 0.5) * end
    scale, shift = np.where(endless, 1, end / 2 - start / 2), no_high * 1.0 - no_low
    if whole:  # as floats, the widest integers round to more than their type holds
        low, high = (np.where(np.abs(bound) < 2**53, bound, np.nextafter(bound, 0)) for bound in (low, high))
    else:
        low, high = np.maximum(low, np.finfo(dtype).min), np.minimum(high, np.finfo(dtype).max)
    return Scaling(origin, scale, shift, endless, low, high)


def _values(space: Space) -> Callable[[np.ndarray], np.ndarray]:
    dtype, exact, own = np.dtype(space.dtype), space.bounds(space.dtype), scaling(space)
    whole, any_endless = dtype.kind != "f", own.endless.any()

    def convert(slots: np.ndarray) -> np.ndarray:
        values: np.ndarray = own.apply(slots, any_endless)
        return np.rint(values).astype(dtype).clip(*exact) if whole else values.astype(dtype)

    return convert

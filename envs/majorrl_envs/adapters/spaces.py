"""Gymnasium's spaces as plain data."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import spaces

from majorrl_envs.errors import UnfitError
from majorrl_envs.spec import Bounds, Key, Space

MOST_OPTIONS = 2**16  # each costs a column of every observation or mask


def plain(space: Any, whose: str, path: tuple[Key, ...] = ()) -> Space:
    """`whose` is as in "scout's action", for errors."""

    def refuse(reason: str) -> UnfitError:
        where = f" at {'.'.join(map(str, path))!r}" if path else ""
        return UnfitError(f"{whose} space{where} is {' '.join(repr(space).split()):.80}, {reason}.")

    def inner(items: Iterable[tuple[Any, Any]]) -> tuple[tuple[Key, Space], ...]:
        return tuple((key, plain(item, whose, (*path, key))) for key, item in items)

    match space:
        case spaces.Dict():
            if not all(isinstance(key, Key) for key in space.spaces):
                raise refuse("whose keys must be strings or integers")
            return Space("Dict", items=inner(space.spaces.items()))
        case spaces.Tuple():
            return Space("Tuple", items=inner(enumerate(space.spaces)))
        case spaces.Box():
            leaf = _leaf("Box", space, space.low, space.high)
        case spaces.Discrete():
            leaf = _leaf("Discrete", space, space.start, space.start + (np.asarray(space.n) - 1))
        case spaces.MultiDiscrete():
            leaf = _leaf("MultiDiscrete", space, space.start, space.start + (space.nvec - 1))
        case spaces.MultiBinary():
            return _leaf("MultiBinary", space, 0, 1)
        case _:
            raise refuse(
                "which is not supported. Use Gymnasium's Box, Discrete, "
                "MultiDiscrete, MultiBinary, Dict or Tuple"
            )
    if sum(leaf.options) > MOST_OPTIONS:
        raise refuse(f"which has more than {MOST_OPTIONS:,} options. Use a Box")
    return leaf


def _leaf(kind: Any, space: Any, low: Any, high: Any) -> Space:
    return Space(kind, tuple(map(int, space.shape)), space.dtype.name, _bounds(low), _bounds(high))


def _bounds(values: Any) -> Bounds:
    flat = np.ravel(values)
    flat = flat[:1] if (flat == flat[:1]).all() else flat
    number = float if flat.dtype.kind == "f" else int
    return tuple(number(bound) if np.isfinite(bound) else None for bound in flat)

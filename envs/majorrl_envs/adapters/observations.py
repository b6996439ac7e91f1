"""Turns each leaf of an agent's own observation into one of the team's parts."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from majorrl_envs.adapters.actions import HUGE
from majorrl_envs.errors import RunError
from majorrl_envs.spec import Key, Part, Space, Spec

LEAST_GREY_SIDE = 16  # of a uint8 matrix that counts as an image
LEAST_SCALED_SIDE = 36  # of any other array that does: smaller ones are worth their precision
MOST_COLOURS = 4


class Reader:
    """Reads numbers as they are."""

    def __init__(self, agent: str, path: tuple[Key, ...], space: Space, part: Part) -> None:
        self.agent, self.path, self.space, self.part = agent, path, space, part
        self.name = ".".join(map(str, path)) or ("image" if part.dtype == "uint8" else "vector")

    def read(self, observation: Any) -> np.ndarray:
        try:
            for key in self.path:
                observation = observation[key]
            array = np.asarray(observation)
        except LookupError, TypeError:
            raise self.fault("is missing") from None
        except ValueError:
            raise self.fault(f"is ragged, not of shape {self.space.shape}") from None
        if array.dtype.kind not in "fiub":
            raise self.fault(f"is not numeric: {' '.join(repr(observation).split()):.60}")
        if array.shape != self.space.shape:
            raise self.fault(f"has shape {array.shape}, not {self.space.shape}")
        return self.convert(array)

    def convert(self, array: np.ndarray) -> np.ndarray:
        return array

    def fault(self, what: str) -> RunError:
        return RunError(f"{self.agent}'s observation {self.name!r} {what}.")


class OneHot(Reader):
    def __init__(self, agent: str, path: tuple[Key, ...], space: Space) -> None:
        super().__init__(agent, path, space, Part((sum(space.options),), "float32"))
        firsts = space.bounds(object)[0].ravel()
        self._ranges = [range(first, first + size) for first, size in zip(firsts, space.options, strict=True)]

    def convert(self, array: np.ndarray) -> np.ndarray:
        columns, start = np.zeros(self.part.shape, np.float32), 0
        for value, options in zip(array.ravel().tolist(), self._ranges, strict=True):
            if value not in options:
                raise self.fault(f"holds {value}, not a whole number from {options[0]} to {options[-1]}")
            columns[start + options.index(value)] = 1
            start += len(options)
        return columns


class Image(Reader):
    """Other types than uint8 are scaled from their bounds."""

    def __init__(self, agent: str, path: tuple[Key, ...], space: Space, channels_first: bool = False) -> None:
        self.channels_first = channels_first
        super().__init__(agent, path, space, Part(self._turn(np.empty(space.shape, bool)).shape, "uint8"))
        if space.dtype != "uint8":
            self._low, high = space.bounds("float32")
            self._scale = 255 / np.where(high > self._low, high - self._low, 1)

    def convert(self, array: np.ndarray) -> np.ndarray:
        if array.dtype.kind == "f" and not np.isfinite(array).all():  # no later check could tell
            raise self.fault("is not finite")
        if self.space.dtype != "uint8":
            array = np.rint((array - self._low) * self._scale)
            if array.min() < -255 or array.max() > 2 * 255:  # noise may overshoot, but not by a whole range
                raise self.fault("lies far outside the bounds that it is scaled by")
            array = array.clip(0, 255)
        elif array.dtype != np.uint8 and (array.clip(0, 255).astype(np.uint8) != array).any():
            raise RunError(f"{self.agent}'s image {self.name!r} must hold whole numbers from 0 to 255.")
        return self._turn(array)

    def _turn(self, array: np.ndarray) -> np.ndarray:
        return array.transpose(1, 2, 0) if self.channels_first else np.atleast_3d(array)


def team_readers(spaces: Mapping[str, Space]) -> list[list[Reader]]:
    """Each agent's readers. Those that share a name share a part."""
    team = [
        [_reader(agent, path, leaf) for path, leaf in space.leaves() if math.prod(leaf.shape)]
        for agent, space in spaces.items()
    ]
    numeric = {reader.name for own in team for reader in own if not isinstance(reader, Image)}
    for own in team:
        taken: set[str] = set()
        for reader in own:
            while reader.name in taken or (isinstance(reader, Image) and reader.name in numeric):
                reader.name += ".image" if isinstance(reader, Image) else ".vector"
            taken.add(reader.name)
    return team


def team_parts(team: list[list[Reader]]) -> dict[str, Part]:
    """Parts that are large enough for every agent."""
    sharing = defaultdict(list)
    for own in team:
        for reader in own:
            sharing[reader.name].append(reader.part)
    parts = {}
    for name, alike in sharing.items():
        shapes = [part.shape for part in alike]
        if len(set(map(len, shapes))) > 1:
            shapes = [(math.prod(shape),) for shape in shapes]
        parts[name] = Part(tuple(map(max, zip(*shapes, strict=True))), alike[0].dtype)
    return parts or {"vector": Part((1,), "float32")}  # a team that sees only its masks


def spec_readers(spec: Spec) -> list[list[Reader]]:
    """An agent without spaces of its own observes a dict of the parts themselves."""
    if native := {agent.name: agent.native.observation for agent in spec.agents if agent.native}:
        return team_readers(native)

    def as_it_is(agent: str, name: str, part: Part) -> Reader:
        space = Space("Box", part.shape, part.dtype, (None,), (None,))
        return Image(agent, (name,), space) if part.dtype == "uint8" else Reader(agent, (name,), space, part)

    return [[as_it_is(agent.name, *item) for item in spec.observations.items()] for agent in spec.agents]


def window(rows: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An agent's rows of a part, without their padding. Writing to the result writes to them."""
    if rows.ndim == 1 + len(shape):
        return rows[:, *map(slice, shape)]
    return rows[:, : math.prod(shape)].reshape(len(rows), *shape)


def shortest_side(shape: tuple[int, ...]) -> int:
    """Of an array taken as an image; 0 if its rank rules that out."""
    return min(shape[1:] if _channels_first(shape) else shape[:2]) if len(shape) in (2, 3) else 0


def _reader(agent: str, path: tuple[Key, ...], space: Space) -> Reader:
    if space.kind in ("Discrete", "MultiDiscrete"):
        return OneHot(agent, path, space)
    if _is_image(space):
        return Image(agent, path, space, _channels_first(space.shape))
    return Reader(agent, path, space, Part(space.shape or (1,), "float32"))


def _is_image(space: Space) -> bool:
    if space.dtype == "uint8":
        return len(space.shape) == 3 or shortest_side(space.shape) >= LEAST_GREY_SIDE
    bounded = all(bound is not None and abs(bound) < HUGE for bound in space.low + space.high)
    return bounded and shortest_side(space.shape) >= LEAST_SCALED_SIDE


def _channels_first(shape: tuple[int, ...]) -> bool:
    """A board of 6 by 7 with 12 planes also has its shortest side first, so that alone does not tell."""
    if len(shape) != 3 or shape[0] >= min(shape[1:]):
        return False
    return shape[0] <= MOST_COLOURS or shape[1] == shape[2] or min(shape[1:]) >= LEAST_SCALED_SIDE

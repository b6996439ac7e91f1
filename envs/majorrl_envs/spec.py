"""The sizes of a task, as plain data that a checkpoint can hold."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal

import numpy as np
from jaxtyping import Bool

Key = str | int
Bounds = tuple[int | float | None, ...]  # flat, or one for all; None where there is no bound


@dataclass(frozen=True)
class Part:
    """One array of an observation: a uint8 image (rows, columns, channels), or float32 of any shape."""

    shape: tuple[int, ...]
    dtype: Literal["uint8", "float32"]
    ids: tuple[tuple[str, ...], ...] = ()  # if it holds ids, what they name in each column of its last axis


@dataclass(frozen=True)
class Space:
    """A Gymnasium space. The bounds of a discrete one are its first and last options."""

    kind: Literal["Box", "Discrete", "MultiDiscrete", "MultiBinary", "Dict", "Tuple"]
    shape: tuple[int, ...] = ()
    dtype: str = ""
    low: Bounds = ()
    high: Bounds = ()
    items: tuple[tuple[Key, "Space"], ...] = ()  # of a Dict or Tuple

    def leaves(self, path: tuple[Key, ...] = ()) -> Iterator[tuple[tuple[Key, ...], "Space"]]:
        """Each space that holds no others, with the keys that lead to it."""
        if self.kind not in ("Dict", "Tuple"):
            yield path, self
        for key, item in self.items:
            yield from item.leaves((*path, key))

    def bounds(self, dtype: type | str = float) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest values, in this space's shape."""

        def spread(bounds: Bounds, endless: float) -> np.ndarray:
            flat = np.array([endless if bound is None else bound for bound in bounds], dtype)
            return np.resize(flat, self.shape)

        return spread(self.low, -np.inf), spread(self.high, np.inf)

    @property
    def options(self) -> tuple[int, ...]:
        """How many values each element of a discrete space can take."""
        low, high = self.bounds(object)  # Python's integers cannot overflow
        return () if self.kind == "Box" else tuple(high.ravel() - low.ravel() + 1)


@dataclass(frozen=True)
class Native:
    """An agent as an outside environment knows it."""

    observation: Space  # without the action mask
    action: Space
    mask: Literal["observation", "info"] | None = None  # which of the two holds its `action_mask`


@dataclass(frozen=True)
class Agent:
    """An agent, whose action is some discrete choices and some continuous values in [-1, 1]."""

    name: str
    choices: tuple[int, ...] = ()  # how many options each choice has
    continuous: int = 0
    native: Native | None = None


@dataclass(frozen=True)
class Spec:
    """Agents may differ, so a team's arrays are padded to the widest agent.

    An action is a row of float32 slots: the index taken in each choice, then the continuous values.
    """

    agents: tuple[Agent, ...]
    observations: dict[str, Part]
    state_size: int = 0
    idle_name: str | None = None  # what the all-zero action is called, if it makes a useful baseline
    observed_apart: bool = False  # a built-in task's agents see different things in the same column
    # What episodes are told apart by in evaluation. The first agent's `info[key]` is an index of the names.
    groups: dict[str, tuple[str, ...]] = field(default_factory=dict)
    seats: tuple[str, ...] = ()  # of a game in which the one agent that trains could take any of them

    @property
    def observed_alike(self) -> bool:
        """Whether a column of an observation means the same to every agent."""
        spaces = {agent.native and agent.native.observation for agent in self.agents}
        return len(spaces) == 1 and not self.observed_apart

    @property
    def images(self) -> set[str]:
        return {name for name, part in self.observations.items() if part.dtype == "uint8"}

    def parts_under(self, key: str) -> list[str]:
        """The part of the observation so named, or all the parts of a nested one."""
        return [name for name in self.observations if name == key or name.startswith(f"{key}.")]

    @property
    def choices(self) -> tuple[int, ...]:
        return tuple(map(max, zip_longest(*(agent.choices for agent in self.agents), fillvalue=0)))

    @property
    def continuous(self) -> int:
        return max(agent.continuous for agent in self.agents)

    @property
    def used_slots(self) -> Bool[np.ndarray, "agent slot"]:
        choices = np.arange(len(self.choices)) < [[len(agent.choices)] for agent in self.agents]
        values = np.arange(self.continuous) < [[agent.continuous] for agent in self.agents]
        return np.concatenate([choices, values], axis=1)

    @property
    def own_options(self) -> Bool[np.ndarray, "agent option"]:
        """The action mask that forbids nothing but padding."""
        rows = [
            [
                option < own
                for size, own in zip_longest(self.choices, agent.choices, fillvalue=0)
                for option in range(size)
            ]
            for agent in self.agents
        ]
        return np.array(rows, dtype=bool)

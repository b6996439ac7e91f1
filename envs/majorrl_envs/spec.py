"""The sizes of a task, as plain data that a checkpoint can hold."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

import numpy as np
from jaxtyping import Bool


@dataclass(frozen=True)
class Part:
    """One array of an observation: a uint8 image (rows, columns, channels) or a float32 vector."""

    shape: tuple[int, ...]
    dtype: Literal["uint8", "float32"]


@dataclass(frozen=True)
class Agent:
    """An agent, whose action is some discrete choices and some continuous values in [-1, 1]."""

    name: str
    choices: tuple[int, ...] = ()  # how many options each choice has
    continuous: int = 0


@dataclass(frozen=True)
class Spec:
    """Agents may differ, so a team's arrays are padded to the widest agent.

    An action is a row of float32 slots: the index taken in each choice, then the continuous values.
    """

    agents: tuple[Agent, ...]
    observations: dict[str, Part]
    state_size: int = 0
    idle_name: str | None = None  # what the all-zero action is called, if it makes a useful baseline

    @property
    def observed_alike(self) -> bool:
        """Whether a column of an observation means the same to every agent."""
        return True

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

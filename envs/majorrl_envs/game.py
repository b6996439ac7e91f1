"""What a league needs of a two-player game."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from majorrl_envs.contract import View
from majorrl_envs.errors import RunError
from majorrl_envs.spec import Spec

Rows = Int[np.ndarray, "row"]
Chosen = Mapping[tuple[int, int], Any]  # actions in the game's own spaces, by copy and seat


@dataclass(frozen=True)
class Outline:
    spec: Spec  # with an agent for each seat
    characters: tuple[str, ...] = ()
    bots: tuple[str, ...] = ()  # that the game brings with it
    mirrored: bool = False  # its observations look alike from both seats, and say who is playing
    solvable: bool = False  # it is small enough for exact exploitability


class Turn(NamedTuple):
    rewards: Float[np.ndarray, "row 2"]
    ended: Bool[np.ndarray, "row"]
    results: Float[np.ndarray, "row"]  # the first seat's, unshaped and positive for a win; read where `ended`


class Game(ABC):
    """Copies of a game. Unlike a `BatchedEnv`'s, any of them may move alone, and none begins unasked."""

    @abstractmethod
    def begin(self, rows: Rows, seeds: Rows, characters: Int[np.ndarray, "row 2"]) -> None: ...

    @abstractmethod
    def view(self) -> View:
        """Of every copy, until the next call of any method. Only the seats that are `acting` count."""

    @abstractmethod
    def play(self, rows: Rows, actions: Float[np.ndarray, "row 2 slot"], chosen: Chosen) -> Turn:
        """To the next decision. What is `chosen` takes the place of a seat's slots."""

    def observe(self, view: View, row: int, seat: int) -> tuple[Any, Any]:
        """A seat's observation and info, as the user's bot gets them."""
        parts = {name: part[row, seat].copy() for name, part in view.observations.items()}
        return parts | {"action_mask": view.action_mask[row, seat].astype(np.int8)}, {}

    def scripted(self, bot: str, rows: Rows, seats: Rows) -> Int[np.ndarray, "row"]:
        """The choices of one of the outline's bots."""
        raise NotImplementedError

    def state_dict(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        """Empty if the game cannot be saved."""
        return {}

    def load_state_dict(self, state: Mapping[str, Shaped[np.ndarray, "env ..."]]) -> None:
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027 - most hold nothing
        pass


def with_chosen(view: View, rows: Rows, actions: Float[np.ndarray, "row 2 1"], chosen: Chosen) -> np.ndarray:
    """For a game whose action is one choice. `rows` must be sorted."""
    for (row, seat), action in chosen.items():
        if not isinstance(action, int | np.integer) or action not in view.action_mask[row, seat].nonzero()[0]:
            raise RunError(f"A bot chose {action!r:.40}, which is not a legal action.")
        actions[rows.searchsorted(row), seat] = action
    return actions

"""Exact exploitability, for games whose whole tree can be walked."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyspiel
from jaxtyping import Float

from majorrl_envs.contract import View
from majorrl_envs.openspiel.game import tensor_reader

MOST_HISTORIES = 20_000  # Leduc poker has 9,457

Choice = tuple[str, int]  # an information state, and the action taken there
Table = Float[np.ndarray, "state action"]


def histories(game: Any) -> Iterator[tuple[Any, tuple[Choice | None, ...]]]:
    """Every state, parents first, with each player's last choice."""
    pending: list[tuple[Any, tuple[Choice | None, ...]]] = [(game.new_initial_state(), (None, None))]
    while pending:
        state, lasts = pending.pop()
        yield state, lasts
        player = state.current_player()
        for action in state.legal_actions():
            choice = (state.information_state_string(), action) if player >= 0 else None
            after = tuple(choice if seat == player else last for seat, last in enumerate(lasts))
            pending.append((state.child(action), after))


def is_small(game: Any) -> bool:
    kind = game.get_type()
    recalls = kind.provides_information_state_tensor and kind.provides_information_state_string
    if not recalls or kind.chance_mode.name == "SAMPLED_STOCHASTIC" or game.max_game_length() > 30:
        return False
    return next(islice(histories(game), MOST_HISTORIES, None), None) is None


class Tree:
    """A game's information states, as the rows of a view in which one seat acts."""

    def __init__(self, game: Any) -> None:
        found: dict[str, tuple[Any, Choice | None]] = {}
        for state, lasts in histories(game):
            if state.current_player() >= 0:
                found.setdefault(state.information_state_string(), (state, lasts[state.current_player()]))
        self._game, self._rows = game, {name: row for row, name in enumerate(found)}
        self._parents = [last and (self._rows[last[0]], last[1]) for _, last in found.values()]
        states, read = [state for state, _ in found.values()], tensor_reader(game)
        self.seats = np.array([state.current_player() for state in states])
        vectors = np.array([[read(state)] * 2 for state in states], np.float32)
        masks = np.array([[state.legal_actions_mask()] * 2 for state in states], dtype=bool)
        acting = self.seats[:, None] == np.arange(2)
        self.view = View({"vector": vectors}, acting, acting, masks, np.empty((len(states), 0), np.float32))

    def mixed(self, tables: Sequence[Table], weights: Float[np.ndarray, "member"]) -> Table:
        """The one policy that plays as does drawing a member for the whole game.

        In each state a member counts by how often its own choices lead there.
        """
        stacked, reach = np.stack(tables, axis=2), np.empty((len(self.seats), len(tables)))
        for row, parent in enumerate(self._parents):
            reach[row] = reach[parent[0]] * stacked[parent] if parent else weights
        mass = (stacked * reach[:, None]).sum(2) + 1e-30 * self.view.action_mask[:, 0]
        table: Table = mass / mass.sum(1, keepdims=True)
        return table

    def exploitability(self, table: Table) -> float:
        """Half of NashConv, by OpenSpiel's own calculation."""
        legal = self.view.action_mask[:, 0]
        policy = {
            name: [(action, table[row, action]) for action in legal[row].nonzero()[0].tolist()]
            for name, row in self._rows.items()
        }
        return float(pyspiel.exploitability(self._game, policy))

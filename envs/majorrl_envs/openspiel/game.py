"""Copies of an OpenSpiel game."""

from typing import Any

import numpy as np
from jaxtyping import Float, Int

from majorrl_envs.contract import View
from majorrl_envs.game import Chosen, Game, Rows, Turn, with_chosen

# Knuth's 64-bit linear generator: seeding one of Python's or NumPy's would cost more than a game of poker.
MULTIPLIER, INCREMENT, MODULUS = 6364136223846793005, 1442695040888963407, 2**64


def tensor_size(game: Any) -> int:
    recalls = game.get_type().provides_information_state_tensor
    return int(game.information_state_tensor_size() if recalls else game.observation_tensor_size())


def tensor_reader(game: Any) -> Any:
    """From a state to all that its player knows, or failing that to what it sees."""
    recalls = game.get_type().provides_information_state_tensor
    return (
        (lambda state: state.information_state_tensor())
        if recalls
        else lambda state: state.observation_tensor()
    )


class OpenSpielGame(Game):
    def __init__(self, game: Any, count: int) -> None:
        self._game, self._read = game, tensor_reader(game)
        self._states: list[Any] = [None] * count
        self._dice, self._returns = [0] * count, np.zeros((count, 2))
        acting, mask = (
            np.zeros((count, 2), dtype=bool),
            np.zeros((count, 2, game.num_distinct_actions()), bool),
        )
        vectors = np.zeros((count, 2, tensor_size(game)), np.float32)
        self._view = View({"vector": vectors}, acting, acting, mask, np.empty((count, 0), np.float32))

    def begin(self, rows: Rows, seeds: Rows, characters: Int[np.ndarray, "row 2"]) -> None:
        self._returns[rows] = 0
        for row, seed in zip(rows.tolist(), seeds.tolist(), strict=True):
            self._states[row], self._dice[row] = self._game.new_initial_state(), seed
        self._look(rows)

    def view(self) -> View:
        return self._view

    def play(self, rows: Rows, actions: Float[np.ndarray, "row 2 slot"], chosen: Chosen) -> Turn:
        moves = with_chosen(self._view, rows, actions, chosen)[self._view.acting[rows], 0].astype(int)
        states = [self._states[row] for row in rows.tolist()]
        for state, move in zip(states, moves.tolist(), strict=True):
            state.apply_action(move)
        self._look(rows)
        returns = np.array([state.returns() for state in states])
        rewards, self._returns[rows] = returns - self._returns[rows], returns
        return Turn(rewards, ~self._view.acting[rows].any(1), (returns[:, 0] - returns[:, 1]) / 2)

    def _look(self, rows: Rows) -> None:
        """Let chance move, and see who is next."""
        view, waiting, seats, vectors, masks = self._view, [], [], [], []
        for row in rows.tolist():
            state = self._states[row]
            while state.is_chance_node():
                state.apply_action(self._roll(row, state.chance_outcomes()))
            if (seat := state.current_player()) >= 0:
                waiting.append(row)
                seats.append(seat)
                vectors.append(self._read(state))
                masks.append(state.legal_actions_mask())
        view.acting[rows] = False
        if waiting:
            at = np.array(waiting), np.array(seats)
            view.acting[at], view.observations["vector"][at], view.action_mask[at] = True, vectors, masks

    def _roll(self, row: int, outcomes: list[tuple[int, float]]) -> int:
        self._dice[row] = dice = (self._dice[row] * MULTIPLIER + INCREMENT) % MODULUS
        left = dice / MODULUS
        for outcome, probability in outcomes:
            left -= probability
            if left < 0:
                return outcome
        return outcomes[-1][0]

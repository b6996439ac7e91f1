"""The user's two-player environment, for a league."""

from collections.abc import Hashable
from contextlib import ExitStack
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from majorrl_envs.adapters.batch import Copy, Outcome
from majorrl_envs.adapters.board import Board
from majorrl_envs.adapters.codec import Codec
from majorrl_envs.adapters.libraries import MAPPINGS, ByAgent, Shim
from majorrl_envs.adapters.probe import Probe
from majorrl_envs.contract import View
from majorrl_envs.errors import RunError, UnfitError
from majorrl_envs.game import Chosen, Game, Outline, Rows, Turn

WINNER, CHARACTERS = "winner", "characters"


def outline_of(shim: Shim, task: str) -> Outline:
    names = getattr(shim.env, "metadata", {}).get(CHARACTERS, ())
    is_list = isinstance(names, list | tuple) and all(isinstance(name, str) and name for name in names)
    if not is_list or len(set(names)) < len(names):
        raise UnfitError(f"metadata['characters'] must be a list of different names, not {names!r:.80}.")
    if names and not shim.takes_options:
        raise UnfitError(
            "A game with characters is told them at reset. Define reset(seed=None, options=None)."
        )
    spec = Probe(shim, {CHARACTERS: [names[0]] * 2} if names else None).spec(with_state=False)
    if len(spec.agents) != 2:
        raise UnfitError(f"A league needs a game of two players, and {task} has {len(spec.agents)}.")
    if len({(len(agent.choices), agent.continuous) for agent in spec.agents}) > 1:
        raise UnfitError("One network plays both seats, so their actions must have as many parts.")
    return Outline(spec, tuple(names))


class OutsideGame(Game):
    def __init__(self, shims: list[Shim], outline: Outline) -> None:
        self._characters, self._codec = outline.characters, Codec(outline.spec)
        self._board = board = Board(outline.spec, len(shims))
        self._inside, self._returns = np.zeros_like(board.present), np.zeros(board.present.shape)
        self._matches = [Match(shim, row, board, self._inside[row]) for row, shim in enumerate(shims)]

    def begin(self, rows: Rows, seeds: Rows, characters: Int[np.ndarray, "row 2"]) -> None:
        self._returns[rows] = 0
        for row, seed, pair in zip(rows, seeds.tolist(), characters, strict=True):
            options = {CHARACTERS: [self._characters[at] for at in pair]} if self._characters else None
            self._matches[row].reset(seed, options)

    def view(self) -> View:
        return self._board.view()

    def play(self, rows: Rows, actions: Float[np.ndarray, "row 2 slot"], chosen: Chosen) -> Turn:
        slots = np.zeros((len(self._matches), *actions.shape[1:]), np.float32)
        slots[rows] = actions
        native, outcome = self._codec.actions(slots), Outcome(self._inside)
        for (row, seat), action in chosen.items():
            native[seat][row] = action
        for row in rows.tolist():
            self._matches[row].tick(native, outcome)
        self._returns += outcome.rewards
        results = (self._returns[:, 0] - self._returns[:, 1]) / 2
        for row in outcome.ended.nonzero()[0].tolist():
            if (declared := self._matches[row].declared) is not None:
                results[row] = declared
        return Turn(outcome.rewards[rows], outcome.ended[rows], results[rows])

    def observe(self, view: View, row: int, seat: int) -> tuple[Any, Any]:
        return self._matches[row].latest(seat)

    def close(self) -> None:
        with ExitStack() as closing:
            for match in self._matches:
                closing.callback(match.shim.close)


class Match(Copy):
    """A copy that keeps what bots and the result need, and waits once its episode is over."""

    declared: float | None = None  # the first seat's result, if the environment named a winner

    def latest(self, seat: int) -> tuple[Any, Any]:
        observations, infos = self._latest
        agent = next(agent for agent in self._roster.acting if self._places[agent] == seat)
        return observations[agent], infos.get(agent) or {}

    def _observe(self, observations: ByAgent, infos: ByAgent) -> None:
        super()._observe(observations, infos)
        self._latest = observations, infos

    def _begin(self, seed: int) -> None:
        self.declared = None
        super()._begin(seed)

    def _note(self, infos: ByAgent) -> None:
        """An agent that leaves early may be the one to name the winner, so a name outranks any None."""
        for info in infos.values():
            if isinstance(info, MAPPINGS) and WINNER in info:
                winner, names = info[WINNER], [agent.name for agent in self._board.spec.agents]
                if winner is not None and str(winner) not in names:
                    raise RunError(
                        f"info['winner'] is {winner!r:.40}, not one of {names}, nor None for a draw."
                    )
                self.declared = (self.declared or 0) if winner is None else 1 - 2 * names.index(str(winner))

    def _finish(self, last: set[Hashable], observations: ByAgent, infos: ByAgent, outcome: Outcome) -> None:
        outcome.ended[self.row] = True

    def _go_on(self) -> None:
        pass

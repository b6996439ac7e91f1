"""Arena for a league."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Float, Int, Shaped

from majorrl_envs.arena.kernels import Sights, begin_matches, consult, look, play
from majorrl_envs.arena.records import MATCH, Record, tabulate
from majorrl_envs.arena.styles import STYLES, TREES
from majorrl_envs.arena.task import Arena
from majorrl_envs.arena.terms import ACTION_COUNT, TICK_RATE
from majorrl_envs.contract import Picture, View
from majorrl_envs.game import Chosen, Game, Rows, Turn, with_chosen


class ArenaGame(Game):
    tick_rate = TICK_RATE

    def __init__(self, task: Arena, count: int, own_seat: int = 0) -> None:
        """`own_seat` gets the summon and the scroll that the task names."""
        self._matches, self._tables, self._weights = (
            np.zeros(count, MATCH),
            tabulate(task.cast),
            task.weights(),
        )
        self.roster = task.cast
        self._integers = self._matches.view(np.int32).reshape(count, -1)
        self._wanted, self._styles = np.roll(task.line_up({}), own_seat, axis=0), np.array(task.styles())
        shapes = {name: (count, 2, *part.shape) for name, part in task.spec().observations.items()}
        parts = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
        both, mask = np.ones((count, 2), dtype=bool), np.zeros((count, 2, ACTION_COUNT), dtype=bool)
        self._view = View(parts, both, both, mask, np.empty((count, 0), np.float32))
        self._results = np.zeros((count, 2), np.int64)

    def begin(self, rows: Rows, seeds: Rows, characters: Int[np.ndarray, "row 2"]) -> None:
        wanted = np.tile(self._wanted, (len(rows), 1, 1))
        wanted[..., 0], self._integers[rows] = characters, 0
        begin_matches(self._matches, rows, seeds, wanted, self._styles, self._tables)
        self._look(rows)

    def view(self) -> View:
        return self._view

    def play(self, rows: Rows, actions: Float[np.ndarray, "row 2 slot"], chosen: Chosen) -> Turn:
        actions = with_chosen(self._view, rows, actions, chosen)
        rewards, ended = np.zeros((len(rows), 2)), np.zeros(len(rows), dtype=bool)
        play(self._matches, rows, actions, 1, self._weights, self._tables, TREES, rewards, ended)
        self._look(rows)
        return Turn(rewards, ended, self._results[rows, 0])

    def scripted(self, bot: str, rows: Rows, seats: Rows) -> Int[np.ndarray, "row"]:
        actions = np.empty(len(rows), np.int64)
        consult(self._matches, rows, seats, list(STYLES).index(bot), self._tables, TREES, actions)
        return actions

    def fighter(self, copy: int, seat: int) -> Record:
        return self._matches[copy]["sides"][seat]["fighter"]

    def render(self, copy: int = 0, early: float = 0) -> Picture:
        from majorrl_envs.arena.picture import draw

        return draw(self._matches[copy], self.roster, early)

    def state_dict(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        return {"match": self._integers.copy()}

    def load_state_dict(self, state: Mapping[str, Shaped[np.ndarray, "env ..."]]) -> None:
        self._integers[:] = state["match"]
        self._look(np.arange(len(self._matches)))

    def _look(self, rows: Rows) -> None:
        sights = Sights(**self._view.observations, mask=self._view.action_mask)
        look(self._matches, rows, self._tables, sights, self._results)

"""A batch of matches, behind the batched contract."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Float, Int, Shaped

from majorrl_envs.arena.kernels import Sights, begin_matches, consult, first_illegal, look, play
from majorrl_envs.arena.records import MATCH, Record, tabulate
from majorrl_envs.arena.styles import STYLES, TREES
from majorrl_envs.arena.task import SEATS, Arena, id_of
from majorrl_envs.arena.terms import ACTION_COUNT, ACTIONS, MATCH_TICKS, TICK_RATE
from majorrl_envs.chance import mix
from majorrl_envs.contract import Picture, Transition, View
from majorrl_envs.copies import Copies, rows_of
from majorrl_envs.errors import InputError


class ArenaSimulator(Copies):
    tick_rate = TICK_RATE

    def __init__(self, task: Arena, count: int) -> None:
        super().__init__(task.spec(), count)
        self.matches = np.zeros(count, MATCH)
        self._task, self._tables = task, tabulate(task.cast)
        self._integers = self.matches.view(np.int32).reshape(count, -1)
        self._all = np.arange(count)
        self._wanted, self._styles = task.line_up({}), np.array(task.styles())
        self._weights = task.weights()
        self._just_ended: dict[int, Record] = {}
        self._style_of = self.matches["style"]

    def reset(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None = None) -> View:
        """The options `characters`, `summons` and `scrolls` each name a pair, for the first match."""
        wanted = self._task.line_up(options or {})
        self._begin(self._seed(seeds), wanted)
        self._just_ended = {}
        return self._view()

    def step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int = 1) -> Transition:
        actions = self._checked(actions, repeat)
        row, seat = first_illegal(self.matches, actions)
        if row >= 0:
            action = float(actions[row, seat, 0])
            name = ACTIONS[int(action)] if action in range(ACTION_COUNT) else "no such action"
            raise InputError(f"{SEATS[seat]} may not take {action:g} ({name}) now, in copy {row}.")
        rewards, ended = np.zeros(self._everyone.shape), np.zeros(len(actions), dtype=bool)
        repeat = min(repeat, MATCH_TICKS)
        play(self.matches, self._all, actions, repeat, self._weights, self._tables, TREES, rewards, ended)
        view, final, rows = self._view(), None, ended.nonzero()[0]
        won = view.info["result"][:, 0] > 0 if self._task.opponent else None
        self._just_ended = dict(zip(rows.tolist(), self.matches[rows], strict=True))
        if len(rows):
            final = rows_of(view, rows)
            self._episodes[rows] += 1
            self._begin(rows, self._wanted)
            self._look(view, rows)
        # Running out of time is a true end: the clock is observed, and the match has a result.
        terminated = self._everyone & ended[:, None]
        return Transition(view, rewards, terminated, ended, np.zeros_like(ended), final, won=won)

    def load_state_dict(self, state: Mapping[str, Shaped[np.ndarray, "env ..."]]) -> View:
        self._just_ended = {}
        return super().load_state_dict(state)

    def tree_actions(self, style: str, seat: int) -> Int[np.ndarray, "env"]:
        """What a behaviour tree would do now, in this seat of each match."""
        if seat not in range(len(SEATS)):
            raise InputError(f"The seat is 0 or 1, not {seat!r}.")
        actions = np.empty(len(self.matches), np.int64)
        seats, tree = np.full_like(self._all, seat), id_of("style", style, (*STYLES,))
        consult(self.matches, self._all, seats, tree, self._tables, TREES, actions)
        return actions

    def render(self, copy: int = 0) -> Picture:
        from majorrl_envs.arena.picture import draw

        self._require_reset("render")
        return draw(self._just_ended.get(copy, self.matches[copy]), self._task.cast)

    def _state(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        return {"match": self._integers, "seed": self._seeds, "episode": self._episodes}

    def _begin(self, rows: Int[np.ndarray, "row"], wanted: Int[np.ndarray, "seat 3"]) -> None:
        self._integers[rows] = 0
        keys, each = mix(mix(self._seeds[rows], 0), self._episodes[rows]), np.tile(wanted, (len(rows), 1, 1))
        begin_matches(self.matches, rows, keys, each, self._styles, self._tables)

    def _view(self) -> View:
        team = self._everyone.shape
        parts = {
            name: np.empty(team + part.shape, np.float32) for name, part in self.spec.observations.items()
        }
        info = {name: np.empty(team, np.int64) for name in ("result", *self.spec.groups)}
        mask, state = np.empty((*team, ACTION_COUNT), dtype=bool), np.empty((team[0], 0), np.float32)
        view = View(parts, self._everyone.copy(), self._everyone.copy(), mask, state, info)
        self._look(view, self._all)
        return view

    def _look(self, view: View, rows: Int[np.ndarray, "row"]) -> None:
        sights = Sights(**view.observations, mask=view.action_mask)
        look(self.matches, rows, self._tables, sights, view.info["result"])
        view.info["character"][:] = sights.element[:, :, 0, 0]
        if "opponent" in view.info:
            view.info["opponent"][:, 0] = self._style_of

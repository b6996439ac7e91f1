"""A ring behind the batched contract, so that the one collector plays league games too."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Float, Int, Shaped

from majorrl.league.games import Booking, Games
from majorrl.league.ring import PLAYER, Ring
from majorrl.league.task import LeagueTask
from majorrl.rollout.acting import unprefixed
from majorrl.rollout.trajectory import select
from majorrl_envs.chance import mix
from majorrl_envs.contract import Transition, View
from majorrl_envs.errors import RunError
from majorrl_envs.game import Rows
from majorrl_policies.base import TeamPolicy

PREFIX = "game."
MOST_GAMES_UNASKED = 1000


class Challenger:
    """A step is the learner's decision, with the opponent's moves up to its next. Book it before a reset."""

    def __init__(self, task: LeagueTask, count: int) -> None:
        self.spec, self.ring = task.spec(), Ring(task, count)
        self._all = np.arange(count)
        self._seeds, self._episodes = np.zeros((2, count), np.int64)
        self._finished: list[Games] = []

    def book(self, booking: Booking, live: TeamPolicy | None) -> None:
        """The games that episodes are drawn from until the next booking."""
        self.ring.cast.book(booking, live)
        self._booked, self._finished = booking.games, []

    def finished(self) -> Games:
        """Since the booking."""
        return np.concatenate([self._booked[:0], *self._finished])

    def reset(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None = None) -> View:
        self._seeds[:], self._episodes[:] = seeds, 0
        self._begin(self._all)
        self._wait(np.zeros(len(seeds)), np.full(len(seeds), np.nan))
        return self._view()

    def step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int = 1) -> Transition:
        rewards, results = np.zeros(len(actions)), np.full(len(actions), np.nan)
        self._move(self._all, actions[:, 0], rewards, results)
        self._wait(rewards, results)
        view, ended = self._view(), ~np.isnan(results)
        # A game's end is a true one, so nothing is read from its last view.
        final = select(view, ended) if ended.any() else None
        return Transition(
            view, rewards[:, None], ended[:, None], ended, np.zeros_like(ended), final, won=results > 0
        )

    def state_dict(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        state = {PREFIX + name: rows for name, rows in self.ring.game.state_dict().items()}
        games = self.ring.games.view(np.int64).reshape(len(self._all), -1).copy()
        return state and state | {
            "games": games,
            "seed": self._seeds.copy(),
            "episode": self._episodes.copy(),
        }

    def load_state_dict(self, state: Mapping[str, Shaped[np.ndarray, "env ..."]]) -> View:
        self.ring.game.load_state_dict(unprefixed(dict(state), PREFIX))
        self.ring.games.view(np.int64)[:] = state["games"].ravel()
        self._seeds[:], self._episodes[:] = state["seed"], state["episode"]
        self.ring.look()
        return self._view()

    def close(self) -> None:
        self.ring.game.close()

    def _begin(self, rows: Rows) -> None:
        keys = mix(self._seeds[rows], self._episodes[rows])
        games = self._booked[keys % len(self._booked)]
        games["seed"] = keys
        self._episodes[rows] += 1
        self.ring.begin(rows, games)
        self.ring.look()

    def _move(self, rows: Rows, given: np.ndarray | None, rewards: np.ndarray, results: np.ndarray) -> None:
        """Once a copy has a result in this step, what follows belongs to its next game."""
        paid, ended = self.ring.advance(rows, given)
        rewards[rows] += paid * np.isnan(results[rows])
        if len(over := rows[ended]):
            self._finished.append(self.ring.games[over])
            results[over] = np.where(np.isnan(results[over]), self.ring.games["result"][over], results[over])
            self._begin(over)
        else:
            self.ring.look()

    def _wait(self, rewards: np.ndarray, results: np.ndarray) -> None:
        """Until it is the learner's turn in every copy."""
        before = self._episodes.copy()
        while len(rows := (~self.ring.view.acting[self._all, self.ring.games["seat"]]).nonzero()[0]):
            self._move(rows, None, rewards, results)
            if (self._episodes - before).max() > MOST_GAMES_UNASKED:
                raise RunError(f"{MOST_GAMES_UNASKED} games in a row ended before the learner had a turn.")

    def _view(self) -> View:
        return self.ring.seen_by(self._all, np.full_like(self._all, PLAYER))

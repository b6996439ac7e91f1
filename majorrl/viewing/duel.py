"""One game at a time between two of a league's members, or between a person and one."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from majorrl.league.games import GAME, Booking
from majorrl.league.members import Member
from majorrl.league.ring import Ring
from majorrl.league.solvers import Row
from majorrl.league.stored import StoredLeague
from majorrl.league.task import LeagueTask
from majorrl.networks import one_thread
from majorrl.plan import Plan

ONLY = np.array([0])  # the rows of a batch of one


class Duel:
    """Beside the league's members it has, as visitors, those of the game's bots that the league left out."""

    def __init__(self, plan: Plan, stored: StoredLeague, greedy: bool = False) -> None:
        task = plan.task
        assert isinstance(task, LeagueTask)
        self.characters, names = stored.population.characters, [one.name for one in stored.members]
        self.visitors = [name for name in task.known.bots if name not in names]
        self.members = (
            *stored.members,
            *(Member(name, "scripted", "bot", self.characters) for name in self.visitors),
        )
        self._ring = ring = Ring(
            task.model_copy(update={"bots": task.bots | dict.fromkeys(self.visitors)}), 1
        )
        ring.game.close()
        ring.game, ring.greedy = task.game.build_drawn_game(), greedy
        booking = Booking(
            self.members, {key: partial(dict, own) for key, own in stored.weights.items()}, ring.games
        )
        ring.cast.book(booking, live=None)
        self.game = ring.game

    @property
    def score(self) -> float:
        """The first seat's return so far."""
        return float(self._ring.games["reward"][0])

    def alone(self, name: str | None) -> Row:
        """As a mixture."""
        return np.array([one.name == name for one in self.members], float)

    def begin(self, members: Sequence[int], characters: Sequence[int], seed: int) -> None:
        games = np.zeros(1, GAME)
        games["members"], games["characters"], games["seed"] = members, characters, seed
        self._ring.begin(ONLY, games)

    @one_thread()
    def advance(self, action: int | None = None) -> int | None:
        """One move, with the first seat's `action` if given. At the end, 1, 0 or -1 for that seat."""
        self._ring.look()
        _, ended = self._ring.advance(ONLY, None if action is None else np.array([[action]]))
        return int(np.sign(self._ring.games["result"][0])) if ended[0] else None

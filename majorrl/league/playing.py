"""A rollout worker's role in a league."""

import time
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from majorrl.league.challenger import Challenger
from majorrl.league.games import Booking, Games
from majorrl.league.solvers import Row
from majorrl.league.task import seat_view
from majorrl.machine import reuse_freed_memory
from majorrl.networks import load_arrays, one_thread
from majorrl.plan import Plan
from majorrl.rollout.collector import Collector
from majorrl.runtime.roles import Share, resumable_state
from majorrl.snapshot import Arrays

if TYPE_CHECKING:
    from majorrl_envs.openspiel.exact import Tree


class LeaguePlaying:
    """Fixtures use the copies that training does, as the next round begins all its episodes anew."""

    def __init__(self, plan: Plan, envs: range, state: Arrays | None) -> None:
        reuse_freed_memory()
        self.collector, self._saved = Collector(plan, envs, start=False), state or {}
        assert isinstance(self.collector.env, Challenger)
        self.env, self._is_started = self.collector.env, False

    @one_thread()
    def collect(self, weights: Arrays, iteration: int, booking: Booking, turn: int = 0) -> Share:
        started, collector = time.perf_counter(), self.collector
        load_arrays(collector.policy, weights)
        self.env.book(booking, live=collector.policy)
        if booking.begins or not self._is_started:
            collector.load_state_dict({} if booking.begins else self._saved, iteration)
            self._is_started = True
        trajectory = collector.collect(weights, iteration, turn)
        return Share(
            trajectory, resumable_state(collector), time.perf_counter() - started, self.env.finished()
        )

    def duel(self, booking: Booking) -> Games:
        self.env.ring.cast.book(booking, live=None)
        self.env.ring.greedy = booking.greedy
        return self.env.ring.play(booking.games)

    @one_thread()
    def exploitability(self, booking: Booking, mixture: Row) -> float:
        cast, tree = self.env.ring.cast, self._tree
        cast.book(booking, live=None)
        rows, tables = np.arange(len(tree.seats)), []
        for at in mixture.nonzero()[0]:
            graph_rows = np.tile(cast.rows[at], (len(rows), 2, 1))
            view = seat_view(
                cast.spec, tree.view, rows, tree.seats, np.zeros((len(rows), 2), int), graph_rows
            )
            tables.append(cast.shares(cast.members[at], view))
        return tree.exploitability(tree.mixed(tables, mixture[mixture > 0]))

    def close(self) -> None:
        self.env.close()

    @cached_property
    def _tree(self) -> "Tree":
        from majorrl_envs.openspiel.exact import Tree
        from majorrl_envs.openspiel.task import OpenSpiel

        game = self.env.ring.task.game
        assert isinstance(game, OpenSpiel)
        return Tree(game.load())

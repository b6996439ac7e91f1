"""Every role in this process, without Ray: `--workers 0`."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from majorrl.league.games import Booking, Games
from majorrl.league.league import League
from majorrl.league.solvers import Row
from majorrl.plan import Plan
from majorrl.runtime.base import Manager, Outcome, Recorded
from majorrl.runtime.roles import Learning, playing_role
from majorrl.scores import Episodes
from majorrl.snapshot import Arrays, Metrics, State


class LocalRuntime:
    """What it starts ends with `cleanup`."""

    def __init__(self, plan: Plan, cleanup: ExitStack, recorded: Recorded = lambda: iter(())) -> None:
        self.plan, self.cleanup, self.recorded = plan, cleanup, recorded
        self.orders: dict[int, tuple[Any, ...]] = {}

    def start(self, state: State | None, iteration: int) -> State:
        self.learning = self.cleanup.enter_context(closing(Learning(self.plan, state)))
        for entries in self.recorded():
            self.learning.learner.refill(entries)
        self.start_playing((state or {}).get("rollout"), iteration)
        return state or self.learning.learner.state_dict()

    def start_playing(self, rollout: Arrays | None, iteration: int) -> None:
        playing = playing_role(self.plan, range(self.plan.config.envs), rollout, iteration)
        self.playing = self.cleanup.enter_context(closing(playing))

    def collect(self, weights: Arrays, iteration: int, booking: Booking | None = None) -> None:
        self.orders[iteration] = (weights, iteration, booking) if booking else (weights, iteration)

    def validate(self, weights: Arrays) -> Episodes:
        return Episodes.join(self.playing.validate(weights))

    def learn(self, iteration: int, since: int = 0) -> Outcome:
        return self.learning.learn(iteration, since, self.playing.collect(*self.orders.pop(iteration)))

    def publish(self, row: Metrics) -> None:
        pass

    def load(self, state: State) -> None:
        self.learning.learner.load_state_dict(state)

    def manage(self, league: League) -> Manager:
        return Manager(league)

    def share(self, weights: Arrays) -> Callable[[], Arrays]:
        return partial(dict, weights)

    def duel(self, booking: Booking) -> Games:
        return self.playing.duel(booking)

    def exploitability(self, booking: Booking, mixture: Row) -> float:
        return float(self.playing.exploitability(booking, mixture))

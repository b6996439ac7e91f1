"""What the run loop asks of a runtime, with or without Ray."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from majorrl.journal import Entry
from majorrl.league.games import Booking, Games
from majorrl.league.league import League
from majorrl.league.solvers import Row
from majorrl.scores import Episodes
from majorrl.snapshot import Arrays, Metrics, State

Recorded = Callable[[], Iterator[list[Entry]]]  # gives the replay so far, a part at a time and oldest first


class Identity(NamedTuple):
    id: str
    name: str  # of its folder


@dataclass(frozen=True)
class Outcome:
    """One finished iteration."""

    state: State
    metrics: Metrics
    episodes: Episodes  # those that ended
    games: Games = None  # the same, in a league
    is_last: bool = False  # a league has come to its end
    entry: Entry | None = None  # the replay's new rows


class Runtime(Protocol):
    def start(self, state: State | None, iteration: int) -> State:
        """Begin from a checkpoint's state, or afresh. Returns the state begun from."""

    def collect(self, weights: Arrays, iteration: int) -> None:
        """Order a rollout, without waiting for it."""

    def validate(self, weights: Arrays) -> Episodes:
        """Play the validation episodes, and wait for them."""

    def learn(self, iteration: int) -> Outcome:
        """Learn from the rollout ordered for this iteration, and wait for the result."""

    def publish(self, row: Metrics) -> None:
        """Show an iteration's metrics to whoever watches the cluster."""


class Manager:
    """Holds a league. With Ray it is an actor, and `league` a copy as of its last change."""

    def __init__(self, league: League) -> None:
        self.league = league

    def ask[Answer](self, method: Callable[..., Answer], *arguments: Any) -> Answer:
        """Call a method that changes nothing."""
        return method(self.league, *arguments)

    def tell(self, method: Callable[..., None], *arguments: Any) -> None:
        method(self.league, *arguments)


class LeagueRuntime(Runtime, Protocol):
    """What a league asks besides."""

    def collect(self, weights: Arrays, iteration: int, booking: Booking | None = None) -> None: ...

    def learn(self, iteration: int, since: int = 0) -> Outcome:
        """The learner's schedules count from the iteration `since`."""

    def load(self, state: State) -> None:
        """Give the learner another state."""

    def manage(self, league: League) -> Manager: ...

    def share(self, weights: Arrays) -> Callable[[], Arrays]:
        """Store frozen weights where any worker can fetch them, by calling the result."""

    def duel(self, booking: Booking) -> Games:
        """Play each of the games to its end, and wait for them."""

    def exploitability(self, booking: Booking, mixture: Row) -> float: ...

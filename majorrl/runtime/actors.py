"""Ray's shells around the roles. They import torch only once started, so that the driver never has to."""

import gc
import os
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import psutil
import ray

from majorrl.journal import Entry
from majorrl.league.games import Booking
from majorrl.league.league import League
from majorrl.plan import Plan
from majorrl.runtime.base import Outcome
from majorrl.runtime.failures import reported
from majorrl.runtime.posts import Place
from majorrl.snapshot import Arrays, State
from majorrl.watchdog import LEEWAY, watchdog

FETCH_SECONDS = 2.0


class Shell:
    def __init__(self, label: str, folder: Path, hang_seconds: float | None) -> None:
        """Where this machine has the driver's working folder, the user's relative paths mean the same."""
        self.label, self.hang_seconds = label, hang_seconds
        self.practised: set[object] = set()
        with suppress(OSError):
            os.chdir(folder)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.label})"

    def arrive(self) -> Place:
        return Place(
            str(ray.get_runtime_context().get_node_id()), (os.getpid(), psutil.Process().create_time())
        )

    @contextmanager
    def _working(self, routine: object = None) -> Iterator[None]:
        """Only a routine that it has done before is sure not to compile or launch anything."""
        leeway = 1 if routine and routine in self.practised else LEEWAY
        with reported(), watchdog.watching(self.hang_seconds and self.hang_seconds * leeway):
            yield
        self.practised.add(routine)


class RolloutWorker(Shell):
    """Plays its own share of the environments, and those of workers for whom the cluster has no room."""

    def __init__(self, label: str, folder: Path, hang_seconds: float | None) -> None:
        super().__init__(label, folder, hang_seconds)
        self.roles: dict[range, Any] = {}

    def start(self, envs: range, plan: Plan, state: Arrays | None, iteration: int) -> None:
        with self._working():
            from majorrl.runtime.roles import playing_role

            self.practised.clear()
            self.roles[envs] = playing_role(plan, envs, state, iteration)
        gc.freeze()  # or each full collection searches all of torch, for a tenth of a second

    def stand_by(self, envs: range) -> None:
        """Answers once it has started."""

    @ray.method(num_returns=2)
    def collect(
        self, envs: range, weights: Arrays, iteration: int, booking: Booking | None, turn: int
    ) -> Any:
        """A receipt for the driver, and the share for the learner."""
        with self._working(("collect", envs)):
            return None, self.roles[envs].collect(weights, iteration, *[booking] * bool(booking), turn)

    def validate(self, envs: range, weights: Arrays) -> Any:
        with self._working(("validate", envs)):
            return self.roles[envs].validate(weights)

    def duel(self, envs: range, booking: Booking) -> Any:
        with self._working(("duel", envs)):
            return self.roles[envs].duel(booking)

    @reported()  # and not watched: it has no steps, and grows with the league
    def exploitability(self, envs: range, booking: Booking, mixture: Any) -> Any:
        return self.roles[envs].exploitability(booking, mixture)

    def release(self, envs: range) -> None:
        with suppress(Exception), self._working():  # their work is over, and any first failure has been shown
            self.roles.pop(envs).close()


class CentralLearner(Shell):
    def start(self, plan: Plan, state: State | None) -> None:
        with self._working():
            from majorrl.runtime.roles import Learning

            self.role = Learning(plan, state)
        self.fetching: dict[ray.ObjectRef[Any], futures.Future[Any]] = {}
        gc.freeze()

    @reported()
    def state(self) -> State:
        return self.role.learner.state_dict()

    def learn(
        self, iteration: int, since: int, shares: list["ray.ObjectRef[Any]"], columns: list[range]
    ) -> Outcome | list[int]:
        """Or, without all the shares, the places of those that are lost. It never waits on a dead node."""
        # Futures go on fetching between calls, so a slow network gets there in the end.
        self.fetching = {share: self.fetching.get(share) or share.future() for share in shares}
        if futures.wait(self.fetching.values(), FETCH_SECONDS).not_done:
            return []
        fetched, self.fetching = [self.fetching[share] for share in shares], {}
        if lost := [at for at, share in enumerate(fetched) if share.exception()]:
            return lost
        with self._working():
            own = (
                share.result().only(slice(x.start, x.stop)) for share, x in zip(fetched, columns, strict=True)
            )
            return self.role.learn(iteration, since, *own)

    def refill(self, entries: list[Entry]) -> None:
        with self._working():
            self.role.learner.refill(entries)

    @reported()
    def load(self, state: State) -> None:
        self.role.learner.load_state_dict(state)


class LeagueManager(Shell):
    def start(self, league: League) -> None:
        self.league = deepcopy(league)  # arrays from Ray's store are read-only

    def ask(self, method: Callable[..., Any], *arguments: Any) -> Any:
        with self._working():
            return method(self.league, *arguments)

    def tell(self, method: Callable[..., None], *arguments: Any) -> Arrays:
        with self._working():
            method(self.league, *arguments)
        return self.league.state_dict()

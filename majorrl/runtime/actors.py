"""Ray's shells around the roles. They import torch only once started, so that the driver never has to."""

import gc
import os
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ray

from majorrl.journal import Entry
from majorrl.league.games import Booking, Games
from majorrl.league.league import League
from majorrl.league.solvers import Row
from majorrl.plan import Plan
from majorrl.runtime.base import Outcome
from majorrl.runtime.failures import reported
from majorrl.snapshot import Arrays, State

if TYPE_CHECKING:
    from majorrl.runtime.roles import Share


class Shell:
    def __init__(self, folder: Path) -> None:
        """Where this machine has the driver's working folder, the user's relative paths mean the same."""
        with suppress(OSError):
            os.chdir(folder)

    def node(self) -> str:
        return str(ray.get_runtime_context().get_node_id())


class RolloutWorker(Shell):
    def __init__(self, folder: Path, envs: range) -> None:
        super().__init__(folder)
        self.envs = envs

    def __repr__(self) -> str:
        return f"RolloutWorker(envs {self.envs[0]}-{self.envs[-1]})"

    @reported()
    def start(self, plan: Plan, state: Arrays | None, iteration: int) -> None:
        from majorrl.runtime.roles import playing_role

        self.role = playing_role(plan, self.envs, state, iteration)
        gc.freeze()  # or each full collection searches all of torch, for a tenth of a second

    @reported()
    def collect(self, weights: Arrays, iteration: int, *booking: Booking) -> Any:
        return self.role.collect(weights, iteration, *booking)

    @reported()
    def validate(self, weights: Arrays) -> Any:
        return self.role.validate(weights)

    @reported()
    def duel(self, booking: Booking) -> Games:
        return self.role.duel(booking)

    @reported()
    def exploitability(self, booking: Booking, mixture: Row) -> Any:
        return self.role.exploitability(booking, mixture)

    def close(self) -> None:
        with suppress(Exception):  # the run is over, and any first failure has been shown
            self.role.close()


class CentralLearner(Shell):
    def __repr__(self) -> str:
        return "CentralLearner"

    @reported()
    def start(self, plan: Plan, state: State | None) -> State:
        from majorrl.runtime.roles import Learning

        self.role = Learning(plan, state)
        gc.freeze()
        return self.role.learner.state_dict()

    @reported()
    def learn(self, iteration: int, since: int, *shares: "Share") -> Outcome:
        return self.role.learn(iteration, since, *shares)

    @reported()
    def refill(self, entries: list[Entry]) -> None:
        self.role.learner.refill(entries)

    @reported()
    def load(self, state: State) -> None:
        self.role.learner.load_state_dict(state)


class LeagueManager:
    def __init__(self, league: League) -> None:
        self.league = deepcopy(league)  # arrays from Ray's store are read-only

    def __repr__(self) -> str:
        return "LeagueManager"

    @reported()
    def ask(self, method: Callable[..., Any], *arguments: Any) -> Any:
        return method(self.league, *arguments)

    @reported()
    def tell(self, method: Callable[..., None], *arguments: Any) -> Arrays:
        method(self.league, *arguments)
        return self.league.state_dict()

"""Rollout actors and a learner actor on a Ray cluster."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import ray

from majorrl.errors import InputError
from majorrl.journal import Entry
from majorrl.league.games import Booking, Games
from majorrl.league.league import League
from majorrl.league.solvers import Row
from majorrl.plan import Plan
from majorrl.runtime.actors import CentralLearner, RolloutWorker
from majorrl.runtime.base import Manager, Outcome
from majorrl.runtime.manager import ManagerActor
from majorrl.runtime.waiting import gather
from majorrl.scores import Episodes
from majorrl.sizing import check_memory, worker_count
from majorrl.snapshot import Arrays, State

CLOSING_SECONDS, HURRIED_SECONDS = 10.0, 0.3


class RayRuntime:
    """Ray must be connected. The actors end with `cleanup`."""

    def __init__(self, plan: Plan, cleanup: ExitStack, run_id: str) -> None:
        self.plan, self.cleanup, self.run_id = plan, cleanup, run_id
        self.rollouts: dict[int, list[ray.ObjectRef[Any]]] = {}
        self.has_gpu = ray.cluster_resources().get("GPU", 0) >= 1
        if plan.config.device == "cuda" and not self.has_gpu:
            raise InputError("device=cuda, but the cluster has no GPU. Use device=cpu or device=auto.")
        offers = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
        largest = max(offer.get("memory", 0) + offer.get("object_store_memory", 0) for offer in offers)
        check_memory(plan.spec, plan.config, int(largest), workers_beside=0)

    def start(self, state: State | None, iteration: int) -> State:
        plan, config = self.plan, self.plan.config
        cpus = ray.cluster_resources().get("CPU", 0)
        count = worker_count(config, int(cpus))
        # The roles take turns, so they may share CPUs. Powers of two fit any nodes without a remainder.
        self.cpu_share = min(1.0, 2.0 ** math.floor(math.log2(max(cpus, 1) / (count + 1))))
        bounds = [config.envs * worker // count for worker in range(count + 1)]

        self.learner = self._create(CentralLearner, gpus=int(self.has_gpu and config.device != "cpu"))
        self.workers = [self._create(RolloutWorker, range(*pair)) for pair in pairwise(bounds)]
        rollout = ray.put((state or {}).get("rollout"))
        starting = [self.learner.start.remote(plan, state)]
        starting += [worker.start.remote(plan, rollout, iteration) for worker in self.workers]
        needs = f"{self.cpu_share * (count + 1):g} free CPUs"
        fresh: State = gather(starting, f"the actors to start, for which the cluster must have {needs}")[0]
        self.cleanup.push(self._close)
        return state or fresh

    def refill(self, entries: list[Entry]) -> None:
        gather([self.learner.refill.remote(entries)], "the learner to take back its replay")

    def collect(self, weights: Arrays, iteration: int, booking: Booking | None = None) -> None:
        order = (ray.put(weights), iteration, *([ray.put(booking)] if booking else []))
        self.rollouts[iteration] = [worker.collect.remote(*order) for worker in self.workers]

    def validate(self, weights: Arrays) -> Episodes:
        stored = ray.put(weights)
        shares = gather(
            [worker.validate.remote(stored) for worker in self.workers], "the validation episodes"
        )
        return Episodes.join([episodes for share in shares for episodes in share])

    def learn(self, iteration: int, since: int = 0) -> Outcome:
        # Rollouts go straight from the workers to the learner; a worker's error comes along with them.
        learning = self.learner.learn.remote(iteration, since, *self.rollouts.pop(iteration))
        outcome: Outcome = gather([learning], f"iteration {iteration + 1}")[0]
        # Out of Ray's store, which may be gone by the time that this is saved.
        state = {
            group: {k: array.copy() for k, array in part.items()} for group, part in outcome.state.items()
        }
        return replace(outcome, state=state)

    def load(self, state: State) -> None:
        gather([self.learner.load.remote(state)], "the learner to begin a round")

    def manage(self, league: League) -> Manager:
        return ManagerActor(league, f"league-{self.run_id}", self.cleanup)

    def share(self, weights: Arrays) -> Callable[[], Arrays]:
        return partial(_fetch, ray.put(weights))

    def duel(self, booking: Booking) -> Games:
        shares = zip(self.workers, np.array_split(booking.games, len(self.workers)), strict=True)
        calls = [worker.duel.remote(replace(booking, games=games)) for worker, games in shares]
        return np.concatenate(gather(calls, "the league's fixtures"))

    def exploitability(self, booking: Booking, mixture: Row) -> float:
        return float(gather([self.workers[0].exploitability.remote(booking, mixture)], "exploitability")[0])

    def _close(self, error: type[BaseException] | None, *_: object) -> None:
        """Let environments end what they started. After an error or a signal, we do not wait long."""
        closing = [worker.close.remote() for worker in self.workers]
        ray.wait(closing, num_returns=len(closing), timeout=HURRIED_SECONDS if error else CLOSING_SECONDS)

    def _create(self, shell: type, *arguments: Any, gpus: int = 0) -> Any:
        placed: Any = ray.remote(shell).options(num_cpus=self.cpu_share, num_gpus=gpus)
        actor: Any = placed.remote(Path.cwd(), *arguments)
        self.cleanup.callback(ray.kill, actor)
        return actor


def _fetch(stored: "ray.ObjectRef[Arrays]") -> Arrays:
    return ray.get(stored)

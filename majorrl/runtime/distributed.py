"""Rollout actors and a learner actor on a Ray cluster."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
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
from majorrl.runtime.base import Manager, Outcome, Recorded
from majorrl.runtime.crew import Crew, Post
from majorrl.runtime.manager import ManagerActor
from majorrl.runtime.waiting import LostError, gather
from majorrl.scores import Episodes
from majorrl.sizing import check_memory, worker_count
from majorrl.snapshot import Arrays, State

CLOSING_SECONDS, HURRIED_SECONDS = 10.0, 0.3

Calls = list["ray.ObjectRef[Any]"]


class RayRuntime:
    """Ray must be connected. The actors end with `cleanup`.

    It remembers where the last finished iteration left every actor, and what they were asked since. One that
    dies is replaced from that, so the run goes on as if it had been resumed there.
    """

    def __init__(self, plan: Plan, cleanup: ExitStack, run_id: str, recorded: Recorded) -> None:
        self.plan, self.cleanup, self.run_id, self.recorded = plan, cleanup, run_id, recorded
        self.orders: dict[int, tuple[Any, ...]] = {}  # by iteration, until it has been learned from
        self.rollouts: dict[int, dict[Post, ray.ObjectRef[Any]]] = {}
        self.entry: Entry | None = None  # the newest, which may not have been recorded yet
        self.has_gpu = ray.cluster_resources().get("GPU", 0) >= 1
        if plan.config.device == "cuda" and not self.has_gpu:
            raise InputError("device=cuda, but the cluster has no GPU. Use device=cpu or device=auto.")
        offers = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
        largest = max(offer.get("memory", 0) + offer.get("object_store_memory", 0) for offer in offers)
        check_memory(plan.spec, plan.config, int(largest), workers_beside=0)

    def start(self, state: State | None, iteration: int) -> State:
        config, cpus = self.plan.config, ray.cluster_resources().get("CPU", 0)
        count = worker_count(config, int(cpus))
        # The roles take turns, so they may share CPUs. Powers of two fit any nodes without a remainder.
        self.cpu_share = min(1.0, 2.0 ** math.floor(math.log2(max(cpus, 1) / (count + 1))))
        bounds = [config.envs * worker // count for worker in range(count + 1)]

        self.learner = self._post(
            "the learner", CentralLearner, gpus=int(self.has_gpu and config.device != "cpu")
        )
        self.workers = [
            self._post(f"the worker of envs {first}-{end - 1}", RolloutWorker, range(first, end))
            for first, end in pairwise(bounds)
        ]
        self.crew = Crew(self.learner, self.workers)
        self.state, self.rollout, self.iteration = state, (state or {}).get("rollout"), iteration
        self.newcomers = set(self.crew.posts)
        self._ask(list, "the actors to start")
        self.cleanup.push(self._close)
        assert self.state
        return self.state

    def collect(self, weights: Arrays, iteration: int, booking: Booking | None = None) -> None:
        self.orders[iteration] = order = (
            ray.put(weights),
            iteration,
            *([ray.put(booking)] if booking else []),
        )
        self.rollouts[iteration] = {worker: worker.actor.collect.remote(*order) for worker in self.workers}

    def validate(self, weights: Arrays) -> Episodes:
        stored = ray.put(weights)
        shares = self._ask(
            lambda: [worker.actor.validate.remote(stored) for worker in self.workers],
            "the validation episodes",
        )
        return Episodes.join([episodes for share in shares for episodes in share])

    def learn(self, iteration: int, since: int = 0) -> Outcome:
        # Rollouts go straight from the workers to the learner; a worker's error comes along with them.
        outcome: Outcome = self._ask(
            lambda: [self.learner.actor.learn.remote(iteration, since, *self.rollouts[iteration].values())],
            f"iteration {iteration + 1}",
        )[0]
        del self.orders[iteration], self.rollouts[iteration]
        self.crew.crashes.clear()
        # Out of Ray's store, which may be gone by the time that this is saved.
        self.state = {
            group: {k: array.copy() for k, array in part.items()} for group, part in outcome.state.items()
        }
        self.rollout, self.iteration, self.entry = self.state["rollout"], iteration + 1, outcome.entry
        return replace(outcome, state=self.state)

    def load(self, state: State) -> None:
        self.state = state
        self._ask(lambda: [self.learner.actor.load.remote(state)], "the learner to begin a round")

    def manage(self, league: League) -> Manager:
        return ManagerActor(league, f"league-{self.run_id}", self.cleanup)

    def share(self, weights: Arrays) -> Callable[[], Arrays]:
        return partial(_fetch, ray.put(weights))

    def duel(self, booking: Booking) -> Games:
        shares = list(zip(self.workers, np.array_split(booking.games, len(self.workers)), strict=True))
        played = self._ask(
            lambda: [worker.actor.duel.remote(replace(booking, games=games)) for worker, games in shares],
            "the league's fixtures",
        )
        return np.concatenate(played)

    def exploitability(self, booking: Booking, mixture: Row) -> float:
        worker = self.workers[0]
        return float(
            self._ask(lambda: [worker.actor.exploitability.remote(booking, mixture)], "exploitability")[0]
        )

    def _ask(self, call: Callable[[], Calls], awaited: str) -> list[Any]:
        """Wait for the calls, and make them again whenever an actor has had to be replaced."""
        while True:
            try:
                self._brief_newcomers()
                return gather(call(), awaited)
            except LostError as error:
                self.newcomers |= set(self.crew.replace_the_dead(error))

    def _brief_newcomers(self) -> None:
        if not self.newcomers:
            return
        workers, rollout = [post for post in self.workers if post in self.newcomers], ray.put(self.rollout)
        starting = [worker.actor.start.remote(self.plan, rollout, self.iteration) for worker in workers]
        for iteration, order in self.orders.items():
            self.rollouts[iteration] |= {worker: worker.actor.collect.remote(*order) for worker in workers}
        needs = f"{self.cpu_share * len(self.crew.posts):g} free CPUs"
        awaited = f"the actors to start, for which the cluster must have {needs}"
        if self.learner not in self.newcomers:
            gather(starting, awaited)
        else:
            fresh = gather([self.learner.actor.start.remote(self.plan, self.state), *starting], awaited)[0]
            self.state = self.state or fresh
            for entries in chain(self.recorded(), [[self.entry]] if self.entry else []):
                gather([self.learner.actor.refill.remote(entries)], "the learner to take back its replay")
        self.newcomers.clear()

    def _close(self, error: type[BaseException] | None, *_: object) -> None:
        """Let environments end what they started. After an error or a signal, we do not wait long."""
        closing = [worker.actor.close.remote() for worker in self.workers]
        ray.wait(closing, num_returns=len(closing), timeout=HURRIED_SECONDS if error else CLOSING_SECONDS)

    def _post(self, title: str, shell: type, *arguments: Any, gpus: int = 0) -> Post:
        placed: Any = ray.remote(shell).options(num_cpus=self.cpu_share, num_gpus=gpus)
        return Post(title, placed, arguments, self.cleanup)


def _fetch(stored: "ray.ObjectRef[Arrays]") -> Arrays:
    return ray.get(stored)

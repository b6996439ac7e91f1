"""Rollout actors and a learner actor on a Ray cluster."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise

import numpy as np
import ray

from majorrl.journal import Entry
from majorrl.league.games import Booking, Games
from majorrl.league.league import League
from majorrl.league.solvers import Row
from majorrl.plan import Plan
from majorrl.runtime.base import Identity, Manager, Outcome, Recorded
from majorrl.runtime.crew import Crew
from majorrl.runtime.gauges import Gauges
from majorrl.runtime.manager import ManagerActor
from majorrl.runtime.placement import Placement
from majorrl.runtime.posts import Briefing, Post
from majorrl.runtime.rollouts import FirstCome, InStep
from majorrl.scores import Episodes
from majorrl.snapshot import Arrays, Metrics, State

CLOSING_SECONDS, HURRIED_SECONDS = 10.0, 0.3
GROWTH, SETTLING_SECONDS = 1.25, 5.0  # workers are split anew once so many more CPUs have stayed so long
RATING_SECONDS = 5.0

log = logging.getLogger("majorrl")


class RayRuntime:
    """Ray must be connected. The actors end with `cleanup`.

    It remembers where the last finished iteration left every actor. A newcomer begins from that, so the run
    goes on as if it had been resumed there.
    """

    def __init__(
        self, plan: Plan, cleanup: ExitStack, run: Identity, recorded: Recorded, is_embedded: bool
    ) -> None:
        self.config, self.plan, self.recorded = plan.config, ray.put(plan), recorded
        self.placement = Placement(plan, run.id, is_embedded)
        self.nodes = self.placement.nodes
        self.crew = Crew(self.nodes, self.placement.has_room, self._show)
        cleanup.push(self._close)
        self.placement.check()
        self.gauges = Gauges(run.name, staleness=int(self.config.lag == 1))
        self.manager: Manager | None = None
        self.entry: Entry | None = None  # the newest, which may not have been recorded yet
        self.stored_rollout: ray.ObjectRef[Arrays | None] | None = None
        self.roomier_since = self.next_rating = time.monotonic()

        self.learner = Post("the learner", self.placement.learner, self._brief_learner)
        self.crew.posts.append(self.learner)
        kind = FirstCome if self.config.lag == "async" else InStep
        self.rollouts = kind(self.config, self.crew, self.learner)
        self._hire_workers()
        self.nodes.check()

    @property
    def workers(self) -> list[Post]:
        return self.rollouts.workers

    def start(self, state: State | None, iteration: int) -> State:
        self.state, self.rollout, self.iteration = state, (state or {}).get("rollout"), iteration
        asked = [self.learner.call("state"), *(worker.call("stand_by") for worker in self.workers)]
        fresh: State = self.crew.ask(asked, "the actors to start")[0]
        self.state = state or fresh
        return self.state

    def collect(self, weights: Arrays, iteration: int, booking: Booking | None = None) -> None:
        self.rollouts.order(weights, iteration, booking)

    def validate(self, weights: Arrays) -> Episodes:
        stored = ray.put(weights)
        shares = self.crew.ask([worker.call("validate", stored) for worker in self.workers], "validation")
        return Episodes.join([episodes for share in shares for episodes in share])

    def learn(self, iteration: int, since: int = 0) -> Outcome:
        self._use_new_nodes()
        outcome = self.rollouts.learn(iteration, since)
        # Out of Ray's store, which may be gone by the time that this is saved.
        self.state = {
            group: {k: array.copy() for k, array in part.items()} for group, part in outcome.state.items()
        }
        self.rollout, self.stored_rollout = self.state["rollout"], None
        self.iteration, self.entry = iteration + 1, outcome.entry
        return replace(outcome, state=self.state)

    def publish(self, row: Metrics) -> None:
        self.gauges.note(row)

    def load(self, state: State) -> None:
        self.state = state
        self.crew.ask([self.learner.call("load", state)], "the learner to begin a round")

    def manage(self, league: League) -> Manager:
        self.manager = ManagerActor(league, self.crew, self.placement.manager)
        return self.manager

    def share(self, weights: Arrays) -> Callable[[], Arrays]:
        return partial(_fetch, ray.put(weights))

    def duel(self, booking: Booking) -> Games:
        shares = zip(self.workers, np.array_split(booking.games, len(self.workers)), strict=True)
        calls = [worker.call("duel", replace(booking, games=games)) for worker, games in shares]
        return np.concatenate(self.crew.ask(calls, "the league's fixtures"))

    def exploitability(self, booking: Booking, mixture: Row) -> float:
        return float(
            self.crew.ask([self.workers[0].call("exploitability", booking, mixture)], "exploitability")[0]
        )

    def _hire_workers(self) -> None:
        count = self.placement.layout.workers
        bounds = [self.config.envs * worker // count for worker in range(count + 1)]
        workers = [
            Post(
                f"the worker of envs {envs[0]}-{envs[-1]}",
                partial(self.placement.worker, envs),
                self._brief_worker,
                envs,
            )
            for envs in (range(*ends) for ends in pairwise(bounds))
        ]
        self.crew.posts += workers
        self.rollouts.employ(workers)

    def _brief_worker(self) -> Briefing:
        self.stored_rollout = self.stored_rollout or ray.put(self.rollout)
        yield "start", self.plan, self.stored_rollout, self.iteration

    def _brief_learner(self) -> Briefing:
        yield "start", self.plan, self.state
        for entries in chain(self.recorded(), [[self.entry]] if self.entry else []):
            yield "refill", entries

    def _use_new_nodes(self) -> None:
        placement, best = self.placement, self.placement.best_layout()
        if placement.has_better_learner():
            log.warning("A GPU has come free. The learner moves to it.")
            self.learner.vacate()
            self.learner.rehire()
        if best.cpus < GROWTH * placement.layout.cpus:
            self.roomier_since = time.monotonic()
        elif time.monotonic() - self.roomier_since > SETTLING_SECONDS:
            log.warning("The cluster has grown. Going on with %d workers.", best.workers)
            self._release(CLOSING_SECONDS)
            self.crew.dismiss(*self.workers)
            placement.layout = best
            self._hire_workers()

    def _show(self) -> None:
        if self.nodes.is_embedded:  # it exports nothing
            return
        if self.manager and time.monotonic() > self.next_rating:
            self.gauges.rate(self.manager.league)
            self.next_rating = time.monotonic() + RATING_SECONDS
        crew = self.crew
        self.gauges.show(
            {"workers": len(crew.workers), "nodes": len([*self.nodes]), "restarts": crew.restarts}
        )

    def _release(self, seconds: float) -> None:
        """Let environments end what they started."""
        held = (post for post in self.crew.posts if post.envs)
        closing = [post.holder.handle.release.remote(post.envs) for post in held if post.holder]
        if closing:
            ray.wait(closing, num_returns=len(closing), timeout=seconds)

    def _close(self, error: type[BaseException] | None, *_: object) -> None:
        self._release(HURRIED_SECONDS if error else CLOSING_SECONDS)
        self.crew.dismiss(*self.crew.posts)
        self.nodes.close()


def _fetch(stored: "ray.ObjectRef[Arrays]") -> Arrays:
    return ray.get(stored)

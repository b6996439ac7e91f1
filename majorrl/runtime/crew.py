"""Keeps every post filled while the run waits for its calls, whatever happens to actors and nodes."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

import ray

from majorrl.errors import RunError
from majorrl.runtime.failures import LostError, result_of
from majorrl.runtime.nodes import Nodes
from majorrl.runtime.posts import Actor, Call, Place, Post

CRASHES = 3  # at one post, with none of its work learned from between them, stop the run
GLANCE_SECONDS, ROUND_SECONDS, REMINDER_SECONDS = 0.25, 1.0, 60.0
PLACING_SECONDS = 60.0  # after which a cluster that should have room is taken to be busy

log = logging.getLogger("majorrl")

Handlers = dict["ray.ObjectRef[Any]", tuple[Actor, Callable[[Any], None]]]


class Crash(NamedTuple):
    """It counts only once its nodes have been heard from again: a lost node is no fault of the run."""

    nodes: list[str]
    round: int
    cause: LostError


class Crew:
    def __init__(self, nodes: Nodes, has_room: Callable[[], bool], on_round: Callable[[], None]) -> None:
        """`has_room` tells whether each worker can have an actor of its own."""
        self.nodes, self.has_room, self.on_round = nodes, has_room, on_round
        self.posts: list[Post] = []
        self.crashes: defaultdict[Post, list[Crash]] = defaultdict(list)
        self.restarts = 0
        self._next_round = 0.0
        self._has_no_workers = False

    @property
    def workers(self) -> list[Actor]:
        """Those who can play."""
        return [post.own for post in self.posts if post.envs and self._is_ready(post.own)]

    def ask(self, calls: list[Call], awaited: str) -> list[Any]:
        """Wait for the calls, and close them."""
        self.wait(calls, awaited)
        for call in calls:
            call.close()
        return [call.result for call in calls]

    def wait(self, calls: Collection[Call], awaited: str, for_any: bool = False) -> None:
        """A post changes hands only while it is waited for, so a newcomer is never briefed in mid-update."""
        began, reminders = time.monotonic(), 1
        while True:
            if time.monotonic() >= self._next_round:
                self._make_round()
            pending = [call for call in calls if not (call.is_done or call.is_cancelled)]
            if not pending or (for_any and len(pending) < len(calls)):
                return
            for post in dict.fromkeys(call.post for call in pending):
                self._fill(post)
            self._listen(pending, for_any)
            if time.monotonic() - began > reminders * REMINDER_SECONDS:
                unfilled = sum(not call.post.holder for call in pending)
                why = " The cluster has no free CPU or GPU for it." if unfilled == len(pending) else ""
                log.warning(
                    "Still waiting, after %d s, for %s.%s", reminders * REMINDER_SECONDS, awaited, why
                )
                reminders += 1

    def lose(self, actor: Actor, cause: LostError) -> None:
        """Count a crash, and replace it."""
        suspects = [actor.place.node] if actor.place else [*filter(self.nodes.is_checked, self.nodes.alive)]
        for post in self.posts:
            if actor in (post.own, post.holder):
                self.crashes[post].append(Crash(suspects, self.nodes.round, cause))
        self._stop_if_hopeless()
        self._replace(actor, str(cause))

    def absolve(self, *posts: Post) -> None:
        """Their work has been put to use."""
        for post in posts:
            self.crashes.pop(post, None)

    def dismiss(self, *posts: Post) -> None:
        self.absolve(*posts)
        self.posts = [post for post in self.posts if post not in posts]
        for post in posts:
            post.vacate()
            ray.kill(post.own.handle)

    def _replace(self, actor: Actor, reason: str) -> None:
        for post in self.posts:
            if post.holder is actor:
                post.vacate()
            if post.own is actor:
                log.warning("Replacing %s. %s", post.title, reason)
                post.rehire()
                self.restarts += 1

    def _is_ready(self, actor: Actor) -> bool:
        return actor.place is not None and self.nodes.is_checked(actor.place.node)

    def _fill(self, post: Post) -> None:
        if post.holder is post.own:
            return
        if self._is_ready(post.own):
            if post.holder:
                log.warning("There is room again for %s.", post.title)
            post.hand_to(post.own)
        elif post.envs and not post.holder and self._needs_lodging(post) and (hosts := self.workers):
            loads = Counter(one.holder or one.own for one in self.posts)
            log.warning("There is no room for %s. Another takes on its share.", post.title)
            post.hand_to(min(hosts, key=loads.__getitem__))

    def _needs_lodging(self, post: Post) -> bool:
        is_overdue = time.monotonic() - post.vacant_since > PLACING_SECONDS and not self.nodes.is_embedded
        return is_overdue or not self.has_room()

    def _listen(self, calls: list[Call], for_any: bool) -> None:
        expected = self._arrivals() if any(not call.post.holder for call in calls) else {}
        for call in calls:
            if (holder := call.post.holder) and (next_up := call.post.lesson or call).answer:
                expected[next_up.answer] = (holder, partial(self._answered, next_up))
        if for_any and expected:
            ray.wait(list(expected), timeout=GLANCE_SECONDS)
        self._receive(expected, 0 if for_any else GLANCE_SECONDS)
        if not expected:
            time.sleep(GLANCE_SECONDS)

    def _arrivals(self) -> Handlers:
        def arrived(actor: Actor, place: Place) -> None:
            actor.place = place

        coming = (post.own for post in self.posts if post.own.place is None)
        return {actor.arrival: (actor, partial(arrived, actor)) for actor in coming}

    def _answered(self, call: Call, result: Any) -> None:
        if call is call.post.lesson:
            call.post.go_on()
        elif call.answer:  # or its holder was lost a moment ago
            call.result, call.is_done = result, True

    def _receive(self, expected: Handlers, seconds: float) -> None:
        for answer in (
            ray.wait(list(expected), num_returns=len(expected), timeout=seconds)[0] if expected else ()
        ):
            actor, handle = expected[answer]
            try:
                result = result_of(answer)
            except LostError as error:
                self.lose(actor, error)
            else:
                handle(result)

    def _make_round(self) -> None:
        self._receive(self._arrivals(), 0)
        placed = {post.own.place: post.own for post in self.posts if post.own.place}
        by_node = defaultdict(list)
        for place in placed:
            by_node[place.node].append(place.process)
        usable, shunned = [node.id for node in self.nodes], self.nodes.shunned
        stopped = self.nodes.make_round(by_node)
        if shunned != self.nodes.shunned or any(map(self.nodes.is_lost, usable)):
            for post in self.posts:
                if post.own.place is None:  # it may be waiting for a place that is no longer the right one
                    post.rehire()
        for place, actor in placed.items():
            if self.nodes.is_lost(place.node):
                self._replace(actor, "Its node is lost.")
            elif place.process in stopped:
                self.lose(actor, LostError("Its process had been stopped."))
        self._stop_if_hopeless()
        had_none, self._has_no_workers = self._has_no_workers, not any(node.cpus for node in self.nodes)
        if self._has_no_workers and not had_none:
            log.warning("No node has CPUs for workers. The run waits for one to join.")
        self.on_round()
        self._next_round = time.monotonic() + ROUND_SECONDS

    def _stop_if_hopeless(self) -> None:
        for post, crashes in self.crashes.items():
            own = [c for c in crashes if all(self.nodes.has_answered_since(n, c.round) for n in c.nodes)]
            if len(own) >= CRASHES:
                cause = own[-1].cause
                raise RunError(
                    f"Stopping after {CRASHES} crashes in a row of {post.title}. {cause}"
                ) from cause

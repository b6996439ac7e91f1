"""A post is a job in the run that outlives the actors who do it: the learner's, or some environments'."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import ray

from majorrl.runtime.sentry import Process


class Place(NamedTuple):
    node: str
    process: Process


class Actor:
    """One process."""

    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self.arrival: ray.ObjectRef[Place] = handle.arrive.remote()
        self.place: Place | None = None  # once it has arrived


@dataclass(eq=False)
class Call:
    """Asked of whoever holds a post and, until it is closed, asked again of whoever takes over."""

    post: Post
    method: str
    arguments: tuple[Any, ...]
    repeats: bool = True  # or it is cancelled instead
    answer: "ray.ObjectRef[Any] | None" = None
    bulk: "ray.ObjectRef[Any] | None" = None  # a second result, which is not for the driver to fetch
    result: Any = None
    is_done: bool = False
    is_cancelled: bool = False

    def send(self, actor: Actor) -> None:
        sent = getattr(actor.handle, self.method).remote(*self.post.address, *self.arguments)
        self.answer, self.bulk = sent if isinstance(sent, list) else (sent, None)

    def close(self) -> None:
        if self in self.post.calls:
            self.post.calls.remove(self)


Briefing = Iterator[tuple[Any, ...]]  # methods with their arguments, each sent once the last is answered


@dataclass(eq=False)
class Post:
    title: str
    hire: Callable[[int], Any]  # gives a new actor, from how many came before it
    brief: Callable[[], Briefing]  # brings a newcomer to where the run stands
    envs: range | None = None  # a worker's
    calls: list[Call] = field(default_factory=list)
    hires: int = 0

    def __post_init__(self) -> None:
        self.own = Actor(self.hire(0))
        self.holder: Actor | None = None  # its own actor or, while there is no room for that, another worker
        self.vacant_since = time.monotonic()
        self.briefing: Briefing = iter(())
        self.lesson: Call | None = None  # the part of the briefing that is under way

    @property
    def address(self) -> tuple[range, ...]:
        """A worker may hold several posts, so each call names one."""
        return (self.envs,) if self.envs else ()

    @property
    def columns(self) -> range:
        """Of a worker's share."""
        return range(len(self.envs or ()))

    def call(self, method: str, *arguments: Any, repeats: bool = True) -> Call:
        self.calls.append(call := Call(self, method, arguments, repeats))
        if self.holder and not self.lesson:
            call.send(self.holder)
        return call

    def hand_to(self, actor: Actor) -> None:
        if self.holder:
            self.holder.handle.release.remote(*self.address)
            self.vacate()
        self.holder, self.briefing = actor, self.brief()
        self.go_on()

    def go_on(self) -> None:
        """With the briefing, and after it with the open calls."""
        assert self.holder
        message = next(self.briefing, None)
        self.lesson = Call(self, message[0], message[1:]) if message else None
        for call in [self.lesson] if self.lesson else self.calls:
            call.send(self.holder)

    def vacate(self) -> None:
        self.holder, self.lesson, self.vacant_since = None, None, time.monotonic()
        for call in self.calls:
            call.answer, call.is_done, call.is_cancelled = None, False, not call.repeats
        self.calls = [call for call in self.calls if call.repeats]

    def rehire(self) -> None:
        ray.kill(self.own.handle)
        self.hires += 1
        self.own = Actor(self.hire(self.hires))

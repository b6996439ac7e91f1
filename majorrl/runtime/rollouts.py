"""How the workers' play reaches the learner: in step, or first come, first used."""

from abc import ABC, abstractmethod
from collections import Counter, deque
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import ray

from majorrl.config.schema import Config
from majorrl.league.games import Booking
from majorrl.runtime.base import Outcome
from majorrl.runtime.crew import Crew
from majorrl.runtime.failures import LostError
from majorrl.runtime.posts import Call, Post
from majorrl.snapshot import Arrays


class Order:
    """Its parts are stored once, so that they cross the network once for each node."""

    def __init__(self, weights: Arrays, iteration: int, booking: Booking | None) -> None:
        self.weights, self.iteration = ray.put(weights), iteration
        self.booking = booking and ray.put(booking)

    def give(self, worker: Post, turn: int = 0, repeats: bool = True) -> Call:
        return worker.call("collect", self.weights, self.iteration, self.booking, turn, repeats=repeats)


class Piece(NamedTuple):
    """Some environments of a worker's share."""

    call: Call
    columns: range


class Rollouts(ABC):
    def __init__(self, config: Config, crew: Crew, learner: Post) -> None:
        self.config, self.crew, self.learner = config, crew, learner
        self.workers: list[Post] = []

    @abstractmethod
    def employ(self, workers: list[Post]) -> None:
        """These take over all that is ordered."""

    @abstractmethod
    def order(self, weights: Arrays, iteration: int, booking: Booking | None) -> None: ...

    @abstractmethod
    def learn(self, iteration: int, since: int) -> Outcome: ...

    def _send(self, pieces: list[Piece], iteration: int, since: int) -> Call:
        """Shares go straight from the workers to the learner."""
        shares, columns = [piece.call.bulk for piece in pieces], [piece.columns for piece in pieces]
        return self.learner.call("learn", iteration, since, shares, columns)

    def _receive(self, learning: Call, pieces: list[Piece]) -> Outcome | None:
        """None if the learner could not fetch them all. It names those that are gone for good."""
        learning.close()
        if isinstance(learning.result, Outcome):
            self.crew.absolve(self.learner, *(piece.call.post for piece in pieces))
            return learning.result
        for call in (pieces[at].call for at in learning.result):
            if call.is_done and call.post.holder:
                self.crew.lose(call.post.holder, LostError("Its rollout was lost."))
        return None


class InStep(Rollouts):
    """Every worker plays once for each iteration, so a newcomer can repeat exactly what was lost."""

    def __init__(self, config: Config, crew: Crew, learner: Post) -> None:
        super().__init__(config, crew, learner)
        self.ordered: dict[Order, list[Call]] = {}

    def employ(self, workers: list[Post]) -> None:
        self.workers = workers
        self.ordered = {order: list(map(order.give, workers)) for order in self.ordered}

    def order(self, weights: Arrays, iteration: int, booking: Booking | None) -> None:
        order = Order(weights, iteration, booking)
        self.ordered[order] = list(map(order.give, self.workers))

    def learn(self, iteration: int, since: int) -> Outcome:
        calls = self.ordered.pop(next(order for order in self.ordered if order.iteration == iteration))
        pieces, outcome = [Piece(call, call.post.columns) for call in calls], None
        while outcome is None:
            self.crew.wait(calls, f"the workers to play iteration {iteration + 1}")
            learning = self._send(pieces, iteration, since)
            self.crew.wait([learning], f"the learner, in iteration {iteration + 1}")
            outcome = self._receive(learning, pieces)
        for call in calls:
            call.close()
        return outcome


@dataclass
class Played:
    """A share, with those of its environments that are still to be learned from."""

    call: Call
    iteration: int  # of the weights that played it
    left: range


class FirstCome(Rollouts):
    """Workers play on with the newest weights, and the first `envs` columns to arrive make a batch."""

    newest: Order

    def __init__(self, config: Config, crew: Crew, learner: Post) -> None:
        super().__init__(config, crew, learner)
        self.idle: deque[Post] = deque()
        self.playing: dict[Post, Played] = {}
        self.queue: deque[Played] = deque()
        self.turns: Counter[Post] = Counter()  # in this iteration

    def employ(self, workers: list[Post]) -> None:
        self.workers = workers
        self._forget()

    def order(self, weights: Arrays, iteration: int, booking: Booking | None) -> None:
        self.turns.clear()
        if booking and booking.begins:  # what was played so far belongs to another member
            self._forget()
            self.newest = Order(weights, iteration, booking)
            self._keep_busy()
        self.newest = Order(weights, iteration, booking and replace(booking, begins=False))

    def learn(self, iteration: int, since: int) -> Outcome:
        outcome, dropped, envs = None, 0, self.config.envs
        while outcome is None:
            dropped += self._sort_out(iteration)
            self._keep_busy()
            if self._queued() < envs:
                self._wait(f"the workers to play iteration {iteration + 1}")
                continue
            batch = self._first(envs)
            pieces = [Piece(played.call, columns) for played, columns in batch]
            learning = self._send(pieces, iteration, since)
            while not learning.is_done:
                self._keep_busy()
                self._wait(f"the learner, in iteration {iteration + 1}", learning)
            outcome = self._receive(learning, pieces)
        for played, columns in batch:
            played.left = played.left[len(columns) :]
        ages = [iteration - played.iteration for played, columns in batch for _ in columns]
        measured: dict[str, Any] = {"async/staleness": sum(ages) / envs, "async/oldest": max(ages)}
        return replace(
            outcome, metrics=outcome.metrics | measured | {"async/dropped": dropped * self.config.horizon}
        )

    def _keep_busy(self) -> None:
        """Set idle workers going, up to one batch beyond the learner's. More would only go stale."""
        count = self._queued() + sum(len(played.left) for played in self.playing.values())
        while self.idle and count < 2 * self.config.envs:
            worker = self.idle.popleft()
            call = self.newest.give(worker, self.turns[worker], repeats=False)
            self.playing[worker] = Played(call, self.newest.iteration, worker.columns)
            self.turns[worker] += 1
            count += len(worker.columns)

    def _wait(self, awaited: str, *others: Call) -> None:
        self.crew.wait([*(played.call for played in self.playing.values()), *others], awaited, for_any=True)
        for worker, played in list(self.playing.items()):
            if played.call.is_done or played.call.is_cancelled:
                self.queue.append(self.playing.pop(worker))
                self.idle.append(worker)

    def _sort_out(self, iteration: int) -> int:
        """Returns how many columns had gone stale. A replay has use for play of any age."""
        oldest, dropped = 0 if self.config.replays else iteration - self.config.staleness, 0
        for played in list(self.queue):
            if not played.left or played.call.is_cancelled or played.iteration < oldest:
                if played.call.is_done and played.left:
                    dropped += len(played.left)
                    self.crew.absolve(played.call.post)
                played.call.close()
                self.queue.remove(played)
        return dropped

    def _queued(self) -> int:
        return sum(len(played.left) for played in self.queue)

    def _first(self, count: int) -> list[tuple[Played, range]]:
        batch = []
        for played in self.queue:
            if count:
                batch.append((played, columns := played.left[:count]))
                count -= len(columns)
        return batch

    def _forget(self) -> None:
        for played in (*self.playing.values(), *self.queue):
            played.call.close()
        self.idle = deque(self.workers)
        self.playing.clear()
        self.queue.clear()

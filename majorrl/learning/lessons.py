"""Replayed steps as tensors, with what the target network makes of their ends."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor

from majorrl.learning.mvdan import Sample, Seen, foresee
from majorrl.learning.replay import Replay, Serials, Views
from majorrl_policies.multiview import MultiView

AHEAD = 4  # groups of batches: the helper shares its core with a rollout worker


class Lessons:
    """Prepares `at_once` batches together, as the target network is faster on more rows.

    With `overlap`, a second thread prepares the next ones during the updates. The result is the same.
    """

    def __init__(self, replay: Replay, target: MultiView, at_once: int, overlap: bool) -> None:
        self.replay, self.target, self.at_once = replay, target, at_once
        self.helper = ThreadPoolExecutor(1, "lessons", torch.set_num_threads, (1,)) if overlap else None

    def sample(self, rows: Serials, length: int, network: MultiView) -> Sample:
        before, actions, returns, discounts, after = self.replay.steps(rows, length)
        ends = self._seen(after)
        taken = self.tensor(actions), self.tensor(returns), self.tensor(discounts)
        return Sample(self._seen(before), *taken, ends, foresee(network, ends))

    def each(self, batches: Int[np.ndarray, "batch row"]) -> Iterator[Sample]:
        """The target network must not change meanwhile."""
        size = batches.shape[1]
        for together in self._prepared(
            [batches[at : at + self.at_once] for at in range(0, len(batches), self.at_once)]
        ):
            yield from (together.part(slice(at, at + size)) for at in range(0, len(together.actions), size))

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.target.used_slots.device)

    def close(self) -> None:
        if self.helper:
            self.helper.shutdown(cancel_futures=True)

    def _prepared(self, groups: list[np.ndarray]) -> Iterator[Sample]:
        def prepare(group: np.ndarray) -> Sample:
            return self.sample(group.ravel(), self.replay.config.q.n_step, self.target)

        if self.helper is None:
            yield from map(prepare, groups)
            return
        ahead: deque[Future[Sample]] = deque()
        for group in groups:
            ahead.append(self.helper.submit(prepare, group))
            if len(ahead) > AHEAD:
                yield ahead.popleft().result()
        yield from (last.result() for last in ahead)

    def _seen(self, views: Views) -> Seen:
        observations = {name: self.tensor(part) for name, part in sorted(views.observations.items())}
        return Seen(
            observations, self.tensor(views.present), self.tensor(views.acting), self.tensor(views.mask)
        )

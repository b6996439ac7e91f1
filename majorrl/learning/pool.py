"""Gradients computed in parts, on several cores."""

import math
import operator
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch
from torch import nn

from majorrl.config.schema import MAPPO_LIKE
from majorrl.learning.chunks import Rows
from majorrl.learning.compiled import CompiledPPO, Job
from majorrl.learning.gradient import Gradient, Result, differentiate
from majorrl.learning.objective import Objective

# A step's work is the width of all its tokens, plus one for each so many values in its observations.
VALUES_A_UNIT = 24
MLP_SHARE = 0.5  # of a transformer's work on a token
PART_UNITS = {"cpu": 200_000, "cuda": 6_000_000}


class GradientPool:
    """Parts small enough to stay in cache bound the memory, and threads take them in turn.

    The split depends on the config alone and the sum has a fixed order, so the number of cores
    never changes the result.
    """

    def __init__(self, device: torch.device, threads: int) -> None:
        self.part_units = PART_UNITS[device.type]
        self.count = threads if device.type == "cpu" else 1
        self.threads = ThreadPoolExecutor(self.count, "gradients", torch.set_num_threads, (1,))

    def gradients(
        self,
        objective: Objective,
        parameters: Mapping[str, nn.Parameter],
        compiled: CompiledPPO | None = None,
    ) -> tuple[Gradient, dict[str, float]]:
        """With the metrics."""

        def eagerly(whole: Objective, rows: Rows) -> Result:
            return differentiate(*whole.part(rows), parameters)

        jobs, rest = compiled.jobs(objective) if compiled else ([], objective)
        return self.total(
            jobs + ([partial(eagerly, rest, rows) for rows in self.split(rest)] if rest else [])
        )

    def total(self, jobs: list[Job]) -> tuple[Gradient, dict[str, float]]:
        gradient: Gradient | None = None
        metrics: dict[str, float] = {}
        for part, terms in (self.threads.map if len(jobs) > 1 and self.count > 1 else map)(
            operator.call, jobs
        ):
            gradient = part if gradient is None else gradient.add(part)
            for name, term in terms.items():
                metrics[name] = metrics.get(name, 0.0) + term.item()
        assert gradient is not None
        return gradient, metrics

    def close(self) -> None:
        self.threads.shutdown(cancel_futures=True)

    def split(self, objective: Objective) -> list[Rows]:
        rows, batch, config = objective.rows, objective.batch, objective.config
        width = config.model.width * (MLP_SHARE if config.method in MAPPO_LIKE else 1)
        values = sum(part[0].numel() for part in batch.observations.values())
        units = batch.present.shape[1] * width + values / VALUES_A_UNIT
        fill = len(rows) * units / self.part_units
        # Threads with less work only fight over the GIL. An even number of parts keeps pairs of cores busy.
        return [rows] if fill < 1 else batch.chunks.split(rows, 2 * math.ceil(fill / 2))

"""PPO's update as compiled code, for parts of a minibatch that all have one size."""

from collections.abc import Callable, Mapping
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor, nn

from majorrl.learning.chunks import Rows
from majorrl.learning.objective import Objective, Result, Sample, differentiate
from majorrl.learning.traced import UNREAD, Traced
from majorrl.networks import low_precision
from majorrl.plan import Plan
from majorrl_policies.base import Scene
from majorrl_policies.memory import Memory


def can_compile(plan: Plan) -> bool:
    """HAPPO would need a graph for each agent, and the GRU's sequences and distinct frames vary in number."""
    has_images = any(part.dtype == "uint8" for part in plan.spec.observations.values())
    return not (plan.config.method == "happo" or plan.config.model.gru or plan.encoder or has_images)


class CompiledPPO:
    """For `size` steps at a time. There is one graph, so that a resumed run computes as an unbroken one."""

    def __init__(
        self, objective: Objective, parameters: Mapping[str, nn.Parameter], size: int, threads: int = 1
    ) -> None:
        policy, config, parts = objective.stage.team, objective.config, list(objective.batch.observations)
        assert policy
        self.size = size

        def step(tensors: list[Tensor]) -> Result:
            present, acting, mask, state, *rest = tensors
            observations, sample = dict(zip(parts, rest, strict=False)), Sample(*rest[len(parts) :])
            encode = cache(lambda encoder: encoder(observations, present))
            scene = Scene(encode, present, acting, mask, state, Memory(state[:0]))
            with torch.autocast("cpu", enabled=low_precision(config, state.device) == torch.bfloat16):
                loss, terms, _ = objective.ppo(scene, sample)
            return differentiate(loss, terms, parameters)

        recipe = (
            config.model_dump(exclude=UNREAD | {"q", "mvdan"}),
            config.method,
            policy.distribution.choices,
            parts,
        )
        self.traced = Traced(step, policy, self._inputs(objective, objective.rows[:size]), recipe, threads)

    def jobs(self, objective: Objective) -> list[Callable[[], Result]]:
        starts = range(0, len(objective.rows), self.size)
        return [partial(self._run, objective, objective.rows[start : start + self.size]) for start in starts]

    def _run(self, objective: Objective, rows: Rows) -> Result:
        return self.traced(self._inputs(objective, rows))

    def _inputs(self, objective: Objective, rows: Rows) -> list[Tensor]:
        """A short part is filled up with steps that do not count."""
        batch = objective.batch
        index = batch.index(np.resize(rows, self.size))
        observations = (part.index_select(0, index) for part in batch.observations.values())
        sample = objective.sample(index, np.arange(self.size) < len(rows))
        return [*batch.surroundings(index), *observations, *sample]

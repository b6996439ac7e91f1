"""PPO's loss and its gradient as one compiled function, traced from the code that otherwise runs eagerly."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

import majorrl_policies
from majorrl.config.schema import CHANGEABLE
from majorrl.learning.chunks import Rows
from majorrl.learning.native import native
from majorrl.learning.objective import Objective, Result, Sample, differentiate
from majorrl.networks import low_precision
from majorrl.plan import Plan
from majorrl_policies.base import Scene
from majorrl_policies.memory import Memory

# Runs that differ only in these share their compiled code. The task counts through its sizes.
UNREAD = {*CHANGEABLE, "task", "env", "preset", "seed", "envs", "horizon", "lag", "epochs", "minibatches"}
UNREAD |= {"lr", "critic_lr", "lr_decay_steps", "gamma", "gae_lambda", "kl_limit", "kl_target", "major"}
UNREAD |= {"algo", "losses", "compile_after", "checkpoint_seconds", "eval_episodes", "validation", "league"}
UNREAD |= {"q", "mvdan", "clip_rewards"}
SOURCES = (Path(majorrl_policies.__file__).parent, Path(__file__).parent)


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
        self.size, self.weights = size, [*policy.parameters(), *policy.buffers()]

        def step(tensors: list[Tensor]) -> list[Tensor]:
            present, acting, mask, state, *rest = tensors[len(self.weights) :]
            observations, sample = dict(zip(parts, rest, strict=False)), Sample(*rest[len(parts) :])
            encode = cache(lambda encoder: encoder(observations, present))
            scene = Scene(encode, present, acting, mask, state, Memory(state[:0]))
            with torch.autocast("cpu", enabled=low_precision(config, state.device) == torch.bfloat16):
                loss, terms, _ = objective.ppo(scene, sample)
            gradients, metrics = differentiate(loss, terms, parameters)
            self.reached, self.metrics = list(gradients), list(metrics)
            return [*(part.contiguous() for part in gradients.values()), torch.stack(list(metrics.values()))]

        inputs = self._inputs(objective, objective.rows[:size])
        step(inputs)  # names the outputs, which a library from the cache cannot
        sources = [file.read_bytes() for folder in SOURCES for file in sorted(folder.glob("*.py"))]
        recipe = (
            config.model_dump(exclude=UNREAD),
            config.method,
            policy.distribution.choices,
            parts,
            sources,
        )
        self.function = native(step, inputs, repr(recipe), threads)

    def jobs(self, objective: Objective) -> list[Callable[[], Result]]:
        starts = range(0, len(objective.rows), self.size)
        return [partial(self._run, objective, objective.rows[start : start + self.size]) for start in starts]

    @torch.no_grad()
    def _run(self, objective: Objective, rows: Rows) -> Result:
        *gradients, metrics = self.function(self._inputs(objective, rows))
        return (
            dict(zip(self.reached, gradients, strict=True)),
            dict(zip(self.metrics, metrics.unbind(), strict=True)),
        )

    def _inputs(self, objective: Objective, rows: Rows) -> list[Tensor]:
        """A short part is filled up with steps that do not count."""
        batch = objective.batch
        index = batch.index(np.resize(rows, self.size))
        observations = (part.index_select(0, index) for part in batch.observations.values())
        sample = objective.sample(index, np.arange(self.size) < len(rows))
        return [*self.weights, *batch.surroundings(index), *observations, *sample]

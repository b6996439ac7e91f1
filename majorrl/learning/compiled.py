"""PPO's update as compiled code: parts of a minibatch that all have one size, and our auxiliary losses."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from majorrl.compiling.traced import Traced, if_possible
from majorrl.config.schema import CHANGEABLE, Config
from majorrl.learning.auxiliary import AuxiliaryLoss
from majorrl.learning.batch import VIEWS_AT_ONCE, Batch, Measure
from majorrl.learning.chunks import Rows
from majorrl.learning.gradient import Gradient, Result, differentiate
from majorrl.learning.objective import Objective, Sample, Stage
from majorrl.networks import compiled_precision
from majorrl.plan import Plan
from majorrl_policies.base import Actor, FlatScene, TeamPolicy

# Runs that differ only in these share their compiled code. The task counts through its sizes.
UNREAD = {*CHANGEABLE, "task", "env", "preset", "seed", "envs", "horizon", "lag", "epochs", "minibatches"}
UNREAD |= {"lr", "critic_lr", "lr_decay_steps", "gamma", "gae_lambda", "kl_limit", "kl_target", "major"}
UNREAD |= {"algo", "losses", "checkpoint_seconds", "eval_episodes", "validation", "league"}
UNREAD |= {"clip_rewards", "staleness", "source", "q", "mvdan"}

Job = Callable[[], Result]


def can_compile(plan: Plan) -> bool:
    """The GRU's sequences and the distinct frames of images vary in number."""
    return not (plan.config.model.gru or plan.encoder or plan.spec.images)


class CompiledPPO:
    """For `size` steps at a time. Its graphs follow from the config, so a resumed run computes alike.

    One that is traced from an actor of HAPPO's serves the others too.
    """

    def __init__(
        self, objective: Objective, parameters: Mapping[str, nn.Parameter], size: int, threads: int = 1
    ) -> None:
        self.network, self.config = objective.stage.network, objective.config
        self.parameters, self.size = parameters, size
        self.recipe = (_recipe(self.config, self.network), bool(objective.stage.team))
        self.auxiliaries: dict[str, Traced[Result] | None] = {}
        alone = objective.ppo_alone()

        def step(seen: FlatScene, sample: Sample) -> Result:
            with compiled_precision(self.config):
                loss, terms, _ = alone.ppo(seen.scene(), sample)
            return differentiate(loss, terms, parameters)

        inputs = self._inputs(alone, alone.minibatch[:size])
        self.traced = Traced(step, self.network, inputs, self.recipe, threads)
        self.steps: dict[nn.Module, Callable[..., Result]] = {self.network: self.traced}

    def jobs(self, objective: Objective) -> tuple[list[Job], Objective | None]:
        """With the auxiliary losses that remain to be run eagerly, if any."""
        jobs, rest, network = list[Job](), {}, objective.stage.network
        if network not in self.steps:
            self.steps[network] = self._step_of(network)
        for start in range(0, len(objective.minibatch), self.size):
            inputs = self._inputs(objective, objective.minibatch[start:][: self.size])
            jobs.append(partial(self.steps[network], *inputs))
        for name, (loss, rows) in objective.auxiliaries.items():
            windows = objective.batch.windows(rows, loss.reach) if loss.compiles_for(rows) else None
            if windows and name not in self.auxiliaries:
                self.auxiliaries[name] = if_possible(partial(self._trace, name, loss, windows))
            if windows and (traced := self.auxiliaries[name]):
                jobs.append(partial(traced, windows.tensors()))
            else:
                rest[name] = loss, rows
        return jobs, objective.without_ppo(rest) if rest else None

    def _inputs(self, objective: Objective, rows: Rows) -> tuple[FlatScene, Sample]:
        """A short part is filled up with steps that do not count."""
        index = objective.batch.index(np.resize(rows, self.size))
        return objective.batch.seen(index), objective.sample(index, np.arange(self.size) < len(rows))

    def _step_of(self, twin: Actor) -> Callable[..., Result]:
        names = {parameter: name for name, parameter in self.parameters.items()}
        pairs = zip(self.network.parameters(), twin.parameters(), strict=True)
        renamed, traced = {names[ours]: names[its] for ours, its in pairs}, self.traced.reading(twin)

        def step(*inputs: Any) -> Result:
            gradient, terms = traced(*inputs)
            return Gradient({renamed[name]: x for name, x in gradient.shapes.items()}, gradient.flat), terms

        return step

    def _trace(self, name: str, loss: AuxiliaryLoss, windows: Batch) -> Traced[Result]:
        rows, policy = np.arange(windows.envs), self.network
        assert isinstance(policy, TeamPolicy)

        def step(tensors: dict[str, Any]) -> Result:
            stage = Stage(replace(windows, **tensors), team=policy)
            with compiled_precision(self.config):
                total, terms = Objective(stage, self.config, rows[:0], {name: (loss, rows)}).part(rows)
            return differentiate(total, terms, self.parameters)

        networks, recipe = nn.ModuleList([policy, loss]), (self.recipe, name, self.config.major)
        return Traced(step, networks, (windows.tensors(),), recipe)


class CompiledMeasure:
    """`Batch.measure`, for one function."""

    def __init__(self, policy: TeamPolicy, config: Config) -> None:
        self.policy, self.config = policy, config
        self.traced: Traced[tuple[Tensor, ...]] | None = None
        self.has_tried = False

    @torch.no_grad()
    def __call__(self, batch: Batch, function: Measure) -> list[Tensor]:
        steps = len(batch.actions)
        indices = batch.index(np.resize(np.arange(steps), (-(-steps // VIEWS_AT_ONCE), VIEWS_AT_ONCE)))
        parts = ((batch.seen(index), batch.actions.index_select(0, index)) for index in indices)
        if not self.has_tried:
            self.has_tried, example = True, (batch.seen(indices[0]), batch.actions[indices[0]])
            step = compiled_precision(self.config)(lambda seen, taken: function(seen.scene(), taken))
            recipe = (_recipe(self.config, self.policy), "measure")
            self.traced = if_possible(lambda: Traced(step, self.policy, example, recipe))
        if self.traced is None:
            return batch.measure(function)
        return [torch.cat(column)[:steps] for column in zip(*starmap(self.traced, parts), strict=True)]


def _recipe(config: Config, policy: Actor) -> object:
    return config.model_dump(exclude=UNREAD), config.method, policy.distribution.choices

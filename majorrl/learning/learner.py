"""The on-policy learner: epochs of PPO updates on each trajectory."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from torch import nn

from majorrl.compiling.traced import if_possible
from majorrl.errors import InputError
from majorrl.learning.auxiliary import AuxiliaryLoss
from majorrl.learning.base import BaseLearner, check_finite, first_policy
from majorrl.learning.batch import Batch
from majorrl.learning.chunks import Chunks, Rows
from majorrl.learning.compiled import CompiledMeasure, CompiledPPO, can_compile
from majorrl.learning.happo import sweep
from majorrl.learning.jem import Jem
from majorrl.learning.major import Major
from majorrl.learning.objective import Objective, Stage
from majorrl.learning.pace import Pace
from majorrl.learning.pool import GradientPool
from majorrl.learning.preparation import prepare
from majorrl.learning.rewards import RewardCap
from majorrl.learning.stand_in import StandIn
from majorrl.networks import building, choose_device, one_thread, seeded
from majorrl.plan import Plan, call
from majorrl.rollout.trajectory import Trajectory
from majorrl.seeds import Stream, draw_seed, generator
from majorrl_policies.actor_critic import ActorCritic
from majorrl_policies.base import TeamPolicy
from majorrl_policies.contender import Contender
from majorrl_policies.critics import StateCritic

CRITIC = "policy.critic."  # begins the names of a separate critic's parameters


class Learner(BaseLearner):
    def __init__(self, plan: Plan, threads: int = 1) -> None:
        config = plan.config
        device = choose_device(config.device)
        with building(config):
            policy = first_policy(plan, device)
            self.losses = build_losses(plan, policy)
        self.reward_cap, self.pace = RewardCap(config.reward_cap), Pace(config.kl_target)
        others = {"losses": nn.ModuleDict(self.losses), "rewards": self.reward_cap, "pace": self.pace}
        super().__init__(config, policy, others, device)
        # The user's modules may keep state or draw random numbers, so they never run side by side.
        self.pool = GradientPool(device, 1 if plan.has_own_networks else threads)
        self.rates: dict[str, float] = {}
        self.compiles = can_compile(plan) and device.type == "cpu"
        self.compiled: dict[bool, CompiledPPO | None] = {}  # by whether the stage trains the whole team
        self.compiled_measure = CompiledMeasure(policy, config)

    @one_thread()
    def update(self, trajectory: Trajectory, iteration: int, since: int = 0) -> dict[str, float]:
        config, policy = self.config, self.policy
        random = generator(config.seed, Stream.MINIBATCHES, iteration)
        measure = self.compiled_measure if self._compiles_at(iteration) else Batch.measure
        batch = prepare(trajectory, policy, config, self.reward_cap, measure)
        policy.value_scale.update(batch.targets)

        decayed, share = config.decayed(iteration - since), config.lr_share(iteration - since)
        self.rates["policy"] = config.lr * min(share, self.pace.share.item())
        self.rates["critic"] = (config.critic_lr or config.lr) * share

        history = defaultdict(list)
        with seeded(draw_seed(config.seed, Stream.USER_CODE, iteration)):
            for stage in self._stages(batch, random):
                for name, value in self._epochs(stage, iteration, random):
                    history[name].append(value)
            for name, loss in self.losses.items():
                for key, value in loss.diagnose(policy, batch, random).items():
                    if np.isfinite(number := float(value)):  # a mean over nothing is no reason to stop
                        history[f"{name}/{key}"].append(number)
        metrics = {name: float(np.mean(values)) for name, values in history.items()}
        # Last, so that the updates began from the policy as the collectors had it.
        policy.narrow(1 - (1 - config.final_noise) * decayed)
        policy.update_moments(batch.observations, batch.present, batch.state)
        check_finite(metrics)
        self.pace.adapt(metrics["policy/kl"])
        return metrics | {"policy/lr": self.rates["policy"]}

    def close(self) -> None:
        self.pool.close()

    def _stages(self, batch: Batch, random: np.random.Generator) -> Iterator[Stage]:
        policy = self.policy
        if self.config.method == "happo" and isinstance(policy, ActorCritic):
            yield from sweep(
                [policy.actors[agent] for agent in random.permutation(len(policy.actors))], batch
            )
            # Auxiliary losses move the actors too, which before the sweep's end would spoil its factor.
            yield Stage(batch, team=policy)
        else:
            yield Stage(batch, actor=policy, team=policy)

    def _epochs(
        self, stage: Stage, iteration: int, random: np.random.Generator
    ) -> Iterator[tuple[str, float]]:
        """Trains, and gives each update's metrics."""
        config, done = self.config, 0
        for minibatch in self._minibatches(stage.batch.chunks, random):
            measured = self._step(
                stage, minibatch, iteration * config.epochs * config.minibatches + done, random
            )
            done += 1
            yield from measured.items()
            if measured.get("policy/kl", 0) > (config.kl_limit or np.inf):
                break
        if stage.actor:
            yield "policy/updates", done

    def _minibatches(self, chunks: Chunks, random: np.random.Generator) -> Iterator[Rows]:
        for _ in range(self.config.epochs):
            yield from map(
                chunks.rows, np.array_split(random.permutation(chunks.count), self.config.minibatches)
            )

    def _step(
        self, stage: Stage, minibatch: Rows, update: int, random: np.random.Generator
    ) -> dict[str, float]:
        config = self.config
        auxiliaries = {
            name: (loss, rows)
            for name, loss in self.losses.items()
            if stage.team and len(rows := loss.choose(stage.batch, minibatch, update, random))
        }
        objective = Objective(stage, config, minibatch, auxiliaries)
        gradient, metrics = self.pool.gradients(
            objective, self.optimizer.parameters, self._compiled(objective, update)
        )
        for group in ("policy", "critic"):
            if names := [name for name in gradient if name.startswith(CRITIC) == (group == "critic")]:
                own = gradient.only(names)
                metrics[f"{group}/gradient_norm"] = own.clip(config.max_grad_norm)
                check_finite(metrics)
                self.optimizer.step(own, self.rates[group])
        for loss, _ in auxiliaries.values():
            loss.after_update(self.policy)
        return metrics

    def _compiles_at(self, iteration: int) -> bool:
        """Compiled code takes over at an iteration that the config fixes, so that runs repeat."""
        after = self.config.compile_after
        return self.compiles and after is not None and iteration * self.config.batch >= after

    def _compiled(self, objective: Objective, update: int) -> CompiledPPO | None:
        config = self.config
        if not self._compiles_at(update // (config.epochs * config.minibatches)):
            return None
        # Auxiliary losses then need a pass of their own, which must not cost more than is saved.
        eager = (rows for loss, rows in objective.auxiliaries.values() if not loss.compiles_for(rows))
        if 2 * sum(map(len, eager)) > len(objective.minibatch):
            return None
        if (kind := bool(objective.stage.team)) not in self.compiled:
            largest = Objective(
                objective.stage, config, np.arange(-(-config.batch // config.minibatches)), {}
            )
            size = max(map(len, self.pool.split(largest)))
            if config.lag == 0:  # the workers are idle, and compiled halves do not fight over the GIL
                size = min(size, -(-len(largest.rows) // 2))
            parameters, threads = self.optimizer.parameters, self.pool.count
            self.compiled[kind] = if_possible(lambda: CompiledPPO(largest, parameters, size, threads))
            self.compiles = self.compiled[kind] is not None
        return self.compiled[kind]


def build_losses(plan: Plan, policy: TeamPolicy) -> dict[str, AuxiliaryLoss]:
    losses: dict[str, AuxiliaryLoss] = {}
    if plan.config.uses_major:
        losses["major"] = Major(policy, plan.config)
    if isinstance(policy, ActorCritic) and isinstance(policy.critic, StateCritic):
        losses["stand_in"] = StandIn(policy.critic, plan.config)
    if (
        plan.config.league
        and isinstance(policy, Contender)
        and policy.encoder.character
        and plan.spec.choices
    ):
        losses["jem"] = Jem(policy, plan.spec, plan.config.league.beta)
    for factory in plan.losses:
        losses[factory.label] = loss = call("loss", factory, policy=policy, config=plan.config)
        if not isinstance(loss, AuxiliaryLoss):
            raise InputError(
                f"The loss {factory.name} must be a majorrl.AuxiliaryLoss, not {type(loss).__name__}."
            )
        if any(map(nn.parameter.is_lazy, loss.parameters())):
            raise InputError(f"The loss {factory.name} has a lazy layer. Give its input size instead.")
    return losses


def try_networks(plan: Plan) -> None:
    """Build the user's encoder and losses, so that a fault in them shows before a run begins."""
    with building(plan.config):
        build_losses(plan, first_policy(plan, choose_device("cpu")))

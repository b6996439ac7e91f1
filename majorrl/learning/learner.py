"""The on-policy learner: epochs of PPO updates on each trajectory."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
from torch import nn

from majorrl.errors import InputError, RunError
from majorrl.learning.auxiliary import AuxiliaryLoss
from majorrl.learning.batch import Batch
from majorrl.learning.chunks import Chunks, Rows
from majorrl.learning.compiled import CompiledPPO, can_compile
from majorrl.learning.gradients import GradientPool, clip_norm
from majorrl.learning.happo import sweep
from majorrl.learning.jem import Jem
from majorrl.learning.major import Major
from majorrl.learning.objective import Objective, Stage
from majorrl.learning.optimizer import Adam
from majorrl.learning.pace import Pace
from majorrl.learning.preparation import prepare
from majorrl.learning.rewards import RewardCap
from majorrl.learning.stand_in import StandIn
from majorrl.networks import build_policy, building, choose_device, load_arrays, one_thread, seeded, to_arrays
from majorrl.plan import Plan, call
from majorrl.rollout.trajectory import Trajectory
from majorrl.seeds import Stream, draw_seed, generator
from majorrl.snapshot import State
from majorrl_policies.actor_critic import ActorCritic
from majorrl_policies.base import TeamPolicy
from majorrl_policies.contender import Contender
from majorrl_policies.critics import StateCritic

log = logging.getLogger("majorrl")

FINAL_LR_SHARE = 0.05
CRITIC = "policy.critic."  # begins the names of a separate critic's parameters


class Learner:
    def __init__(self, plan: Plan, threads: int = 1) -> None:
        self.config = config = plan.config
        device = choose_device(config.device)
        with building(config):
            self.policy = build_policy(plan.spec, config, plan.encoder, device)
            self.losses = build_losses(plan, self.policy)
        self.reward_cap, self.pace = RewardCap(config.reward_cap), Pace(config.kl_target)
        groups = {"policy": self.policy, "losses": nn.ModuleDict(self.losses), "rewards": self.reward_cap}
        self.networks = nn.ModuleDict(groups | {"pace": self.pace}).to(device)
        trained = {name: part for name, part in self.networks.named_parameters() if part.requires_grad}
        self.optimizer = Adam(trained)
        # The user's modules may keep state or draw random numbers, so they never run side by side.
        self.pool = GradientPool(device, 1 if plan.has_own_networks else threads)
        self.rates: dict[str, float] = {}
        self.compiles = can_compile(plan) and device.type == "cpu"
        self.compiled: CompiledPPO | None = None
        # Such as the user's attention mask, which holds -inf on purpose.
        self.unbounded = {name for name, part in self.networks.named_buffers() if not part.isfinite().all()}

    @one_thread()
    def update(self, trajectory: Trajectory, iteration: int, since: int = 0) -> dict[str, float]:
        """Schedules count from the iteration `since`."""
        config, policy = self.config, self.policy
        random = generator(config.seed, Stream.MINIBATCHES, iteration)
        batch = prepare(trajectory, policy, config, self.reward_cap)
        policy.value_scale.update(batch.targets)

        decayed = min(1.0, (iteration - since) * config.batch / (config.lr_decay_steps or np.inf))
        share = 1 - (1 - FINAL_LR_SHARE) * decayed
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
        _check_finite(metrics)
        self.pace.adapt(metrics["policy/kl"])
        return metrics | {"policy/lr": self.rates["policy"]}

    def state_dict(self) -> State:
        state = {group: to_arrays(network.state_dict()) for group, network in self.networks.items()}
        state["optimizer"] = self.optimizer.state_dict()
        for group, arrays in state.items():
            bounded = (name for name in arrays if f"{group}.{name}" not in self.unbounded)
            _check_finite({f"{group} array {name}": arrays[name] for name in bounded})
        return state

    def load_state_dict(self, state: State) -> None:
        for group, network in self.networks.items():
            load_arrays(network, state.get(group, {}))  # format 1 has no pace
        self.optimizer.load_state_dict(state["optimizer"])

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
        gradients, metrics = self.pool.gradients(
            objective, self.optimizer.parameters, self._compiled(objective, update)
        )
        critic = {name: gradients.pop(name) for name in list(gradients) if name.startswith(CRITIC)}
        for group, own in (("policy", gradients), ("critic", critic)):
            if own:
                metrics[f"{group}/gradient_norm"] = clip_norm(own, config.max_grad_norm)
                _check_finite(metrics)
                self.optimizer.step(own, self.rates[group])
        for loss, _ in auxiliaries.values():
            loss.after_update(self.policy)
        return metrics

    def _compiled(self, objective: Objective, update: int) -> CompiledPPO | None:
        """It takes over at an update that the config fixes, so that runs repeat."""
        config = self.config
        steps = update // (config.epochs * config.minibatches) * config.batch
        if not self.compiles or config.compile_after is None or steps < config.compile_after:
            return None
        # Auxiliary losses then need a pass of their own, which must not cost more than is saved.
        if 2 * sum(len(rows) for _, rows in objective.auxiliaries.values()) > len(objective.minibatch):
            return None
        if self.compiled is None:
            largest = Objective(
                objective.stage, config, np.arange(-(-config.batch // config.minibatches)), {}
            )
            size = max(map(len, self.pool.split(largest)))
            if config.lag == 0:  # the workers are idle, and compiled halves do not fight over the GIL
                size = min(size, -(-len(largest.rows) // 2))
            try:
                self.compiled = CompiledPPO(largest, self.optimizer.parameters, size, self.pool.count)
            except (RuntimeError, OSError) as error:  # usually for want of a C++ compiler
                log.warning("Going on without compiling: %s", str(error).strip().partition("\n")[0])
                self.compiles = False
        return self.compiled


def build_losses(plan: Plan, policy: TeamPolicy) -> dict[str, AuxiliaryLoss]:
    losses: dict[str, AuxiliaryLoss] = {}
    if plan.config.uses_major:
        losses["major"] = Major(policy, plan.config)
    if isinstance(policy, ActorCritic) and isinstance(policy.critic, StateCritic):
        losses["stand_in"] = StandIn(policy.critic)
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
        build_losses(plan, build_policy(plan.spec, plan.config, plan.encoder))


def _check_finite(quantities: Mapping[str, float | np.ndarray]) -> None:
    for name, value in quantities.items():
        if not np.isfinite(value).all():
            raise RunError(f"Learning diverged: {name} is not finite. Start a new run with a lower lr.")

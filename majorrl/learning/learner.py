"""The on-policy learner: epochs of PPO updates on each trajectory."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import torch
from torch import nn

from majorrl.config.schema import Config
from majorrl.errors import RunError
from majorrl.learning.auxiliary import AuxiliaryLoss
from majorrl.learning.batch import Batch, Rows, prepare
from majorrl.learning.gradients import GradientPool, clip_norm
from majorrl.learning.major import Major
from majorrl.learning.objective import Objective
from majorrl.learning.optimizer import Adam
from majorrl.learning.rewards import RewardCap
from majorrl.networks import build_policy, choose_device, load_arrays, one_thread, to_arrays
from majorrl.rollout.trajectory import Trajectory
from majorrl.seeds import Stream, draw_seed, generator
from majorrl.snapshot import State
from majorrl_envs.spec import Spec

FINAL_LR_SHARE = 0.05


class Learner:
    def __init__(self, spec: Spec, config: Config, threads: int = 1) -> None:
        self.config = config
        device = choose_device(config.device)
        with one_thread(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(draw_seed(config.seed, Stream.WEIGHTS))
            self.policy = build_policy(spec, config, device)
            self.losses: dict[str, AuxiliaryLoss] = {}
            if config.uses_major:
                self.losses["major"] = Major(self.policy, config)
        self.reward_cap = RewardCap(config.reward_cap)
        groups = {"policy": self.policy, "losses": nn.ModuleDict(self.losses), "rewards": self.reward_cap}
        self.networks = nn.ModuleDict(groups).to(device)
        trained = {name: part for name, part in self.networks.named_parameters() if part.requires_grad}
        self.optimizer = Adam(trained, config.lr)
        self.pool = GradientPool(device, threads)

    @one_thread()
    def update(self, trajectory: Trajectory, iteration: int) -> dict[str, float]:
        config = self.config
        random = generator(config.seed, Stream.MINIBATCHES, iteration)
        batch = prepare(trajectory, self.policy, config, self.reward_cap)
        self.policy.value_scale.update(batch.targets)

        decayed = min(1.0, iteration * config.batch / (config.lr_decay_steps or np.inf))
        self.optimizer.lr = config.lr * (1 - (1 - FINAL_LR_SHARE) * decayed)

        history = defaultdict(list)
        first_update = iteration * config.epochs * config.minibatches
        for update, minibatch in enumerate(self._minibatches(random), first_update):
            measured = self._step(batch, minibatch, update, random)
            for name, value in measured.items():
                history[name].append(value)
            if config.kl_limit is not None and measured["policy/kl"] > config.kl_limit:
                break

        metrics = {name: float(np.mean(values)) for name, values in history.items()}
        metrics["policy/updates"] = len(history["policy/kl"])
        for name, loss in self.losses.items():
            metrics |= {f"{name}/{key}": x for key, x in loss.diagnose(self.policy, batch, random).items()}
        # Last, so that the updates began from the policy as the collectors had it.
        self.policy.distribution.narrow(1 - (1 - config.final_noise) * decayed)
        self.policy.encoder.observer.update_moments(batch.observations, batch.present)
        _check_finite(metrics)
        return metrics

    def state_dict(self) -> State:
        state = {group: to_arrays(network.state_dict()) for group, network in self.networks.items()}
        state["optimizer"] = self.optimizer.state_dict()
        for group, arrays in state.items():
            _check_finite({f"{group} array {name}": array for name, array in arrays.items()})
        return state

    def load_state_dict(self, state: State) -> None:
        for group, network in self.networks.items():
            load_arrays(network, state[group])
        self.optimizer.load_state_dict(state["optimizer"])

    def close(self) -> None:
        self.pool.close()

    def _minibatches(self, random: np.random.Generator) -> Iterator[Rows]:
        for _ in range(self.config.epochs):
            yield from np.array_split(random.permutation(self.config.batch), self.config.minibatches)

    def _step(
        self, batch: Batch, minibatch: Rows, update: int, random: np.random.Generator
    ) -> dict[str, float]:
        auxiliaries = {
            name: (loss, rows)
            for name, loss in self.losses.items()
            if len(rows := loss.choose(batch, minibatch, update, random))
        }
        objective = Objective(self.policy, self.config, batch, minibatch, auxiliaries)
        gradients, metrics = self.pool.gradients(objective, self.optimizer.parameters)
        metrics["policy/gradient_norm"] = clip_norm(gradients, self.config.max_grad_norm)
        _check_finite(metrics)
        self.optimizer.step(gradients)
        for loss, _ in auxiliaries.values():
            loss.after_update(self.policy)
        return metrics


def _check_finite(quantities: Mapping[str, float | np.ndarray]) -> None:
    for name, value in quantities.items():
        if not np.isfinite(value).all():
            raise RunError(f"Learning diverged: {name} is not finite. Start a new run with a lower lr.")

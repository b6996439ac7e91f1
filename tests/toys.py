"""Small tasks with known answers, and shorthands for training on them."""

from typing import ClassVar

import numpy as np
import torch

from majorrl.config.resolve import merge, validate
from majorrl.learning.learner import Learner
from majorrl.networks import to_arrays
from majorrl.plan import Plan
from majorrl.rollout.collector import Collector
from majorrl.rollout.trajectory import select
from majorrl_envs import Agent, Part, Spec, Task, Transition, View

# The settings of each way to build and train the networks.
METHODS = {algo: {"algo": algo} for algo in ("mat", "mat+major", "mat-dec", "mappo", "mappo+major", "happo")}
METHODS |= {
    "mappo-gru": {"algo": "mappo", "model.gru": True},
    "happo+major-gru": {"algo": "happo+major", "model.gru": True, "model.chunk": 3},
}


class Cues(Task):
    """Each agent sees a cue from 0 to 2. `picker` is paid for naming its cue, `mover` for moving to
    (cue - 1) / 2, and `visitor`, who is away half the time, for both. The option after the cue is masked.
    """

    summary: ClassVar[str] = "A toy."

    length: int = 5  # environments with odd seeds take one step more
    time_limit: bool = True
    constant_reward: bool = False
    spoil: str = ""  # what turns to NaN after `spoil_after` steps
    spoil_after: int = 0

    def spec(self):
        agents = (Agent("picker", (4,)), Agent("mover", (), 1), Agent("visitor", (3,), 1))
        return Spec(agents, {"vector": Part((4,), "float32")})

    def build(self, count):
        return CuesEnv(self)


class CuesEnv:
    def __init__(self, task):
        self.task, self.spec, self.steps = task, task.spec(), 0

    def reset(self, seeds, options=None):
        self.randoms = [np.random.default_rng(seed) for seed in seeds]
        self.lengths, self.clock = self.task.length + seeds % 2, np.zeros(len(seeds), dtype=int)
        self._deal()
        return self._view()

    def step(self, actions, repeat=1):
        picks, moves = actions[..., 0], actions[..., 1].clip(-1, 1)
        allowed = np.take_along_axis(self._view().action_mask, picks.astype(int)[..., None], 2)[..., 0]
        assert allowed[:, [0, 2]][self.present[:, [0, 2]]].all(), "a masked action was taken"
        named, near = (picks == self.cues) * 1.0, 1 - np.abs(moves - (self.cues - 1) / 2)
        rewards = np.stack([named[:, 0], near[:, 1], (named[:, 2] + near[:, 2]) / 2], axis=1)
        rewards = np.where(self.present, 1.0 if self.task.constant_reward else rewards, 99.0)
        self.clock += 1
        self.steps += 1
        self._deal()
        if self._spoiled("reward"):
            rewards[0, 1] = np.nan
        if self._spoiled("exception"):
            raise ZeroDivisionError("the user's own fault")
        ended = self.clock == self.lengths
        final = select(self._view(), ended) if ended.any() else None
        self.clock[ended] = 0
        terminated = np.repeat((ended & (not self.task.time_limit))[:, None], 3, axis=1)
        return Transition(self._view(), rewards, terminated, ended, ended & self.task.time_limit, final)

    def state_dict(self):
        return {}

    def close(self):
        pass

    def _spoiled(self, what):
        return self.task.spoil == what and self.steps > self.task.spoil_after

    def _deal(self):
        draws = np.array([random.integers(6, size=4) for random in self.randoms])
        self.cues = draws[:, :3] % 3
        self.present = np.ones_like(self.cues, dtype=bool)
        self.present[:, 2] = draws[:, 3] % 2

    def _view(self):
        clock = np.broadcast_to(self.clock[:, None, None], (*self.cues.shape, 1))
        vector = np.concatenate([np.eye(3)[self.cues], clock], axis=2, dtype=np.float32)
        if self._spoiled("observation"):
            vector[0, 2, 0] = np.inf
        mask = self.spec.own_options & (np.arange(4) != (self.cues[..., None] + 1) % 3)
        state = np.zeros((len(vector), 0), dtype=np.float32)
        return View({"vector": vector}, self.present, self.present, mask, state)


def configure(**settings):
    return validate(
        merge({"task": "toy", "envs": 8, "horizon": 16, "minibatches": 2, "device": "cpu"}, settings)
    )


def first_rollout(task, config, threads=1):
    learner = Learner(Plan(config, task), threads)
    collector = Collector(Plan(config, task), range(config.envs))
    return learner, collector.collect(to_arrays(learner.policy.state_dict()), 0)


def train(task, config):
    """The learner, and its last trajectory."""
    learner, collector = Learner(Plan(config, task)), Collector(Plan(config, task), range(config.envs))
    for iteration in range(config.iterations):
        trajectory = collector.collect(to_arrays(learner.policy.state_dict()), iteration)
        learner.update(trajectory, iteration)
    return learner, trajectory


def scramble(module, seed=0):
    """Fresh attention weights are so small that a wrong mask would hide within any tolerance."""
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.add_(0.2 * torch.randn(parameter.shape, generator=generator))
    return module

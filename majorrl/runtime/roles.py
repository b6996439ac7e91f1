"""The two roles in a run, as plain objects. Ray turns them into actors."""

import time
from dataclasses import dataclass

import numpy as np

from majorrl.config.schema import Config
from majorrl.learning.learner import Learner
from majorrl.machine import reuse_freed_memory, usable_cores
from majorrl.rollout.collector import Collector
from majorrl.rollout.trajectory import Trajectory
from majorrl.runtime.base import Outcome
from majorrl.snapshot import Arrays, Metrics, State
from majorrl_envs.task import Task


@dataclass(frozen=True)
class Share:
    """One worker's part of a rollout."""

    trajectory: Trajectory
    state: Arrays
    seconds: float


class Playing:
    def __init__(self, task: Task, config: Config, envs: range, state: Arrays | None, iteration: int) -> None:
        reuse_freed_memory()
        self.collector = Collector(task, config, envs)
        if state:
            self.collector.load_state_dict(state, iteration)

    def collect(self, weights: Arrays, iteration: int) -> Share:
        started = time.perf_counter()
        trajectory = self.collector.collect(weights, iteration)
        return Share(trajectory, self.collector.state_dict(), time.perf_counter() - started)

    def close(self) -> None:
        self.collector.env.close()


class Learning:
    def __init__(self, task: Task, config: Config, state: State | None) -> None:
        reuse_freed_memory()
        self.learner = Learner(task.spec(), config, threads=usable_cores())
        if state:
            self.learner.load_state_dict(state)

    def learn(self, iteration: int, *shares: Share) -> Outcome:
        started = time.perf_counter()
        trajectory = Trajectory.join([share.trajectory for share in shares])
        metrics: Metrics = {**self.learner.update(trajectory, iteration)}
        state = self.learner.state_dict()
        state["rollout"] = {name: np.concatenate([s.state[name] for s in shares]) for name in shares[0].state}
        metrics["time/collect"] = max(share.seconds for share in shares)
        metrics["time/learn"] = time.perf_counter() - started
        return Outcome(state, metrics, trajectory.returns[trajectory.ended].tolist())

    def close(self) -> None:
        self.learner.close()

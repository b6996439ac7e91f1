"""The two roles in a run, as plain objects. Ray turns them into actors."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from majorrl.league.games import Games
from majorrl.learning.base import BaseLearner
from majorrl.learning.learner import Learner
from majorrl.machine import reuse_freed_memory, usable_cores
from majorrl.networks import load_arrays
from majorrl.plan import Plan
from majorrl.rollout.collector import Collector
from majorrl.rollout.trajectory import Trajectory
from majorrl.rollout.trials import Trials
from majorrl.runtime.base import Outcome
from majorrl.scores import Episodes
from majorrl.seeds import Stream, generator
from majorrl.snapshot import Arrays, Metrics, State


@dataclass(frozen=True)
class Share:
    """One worker's part of a rollout."""

    trajectory: Trajectory
    state: Arrays
    seconds: float
    games: Games = None  # that ended, in a league

    def only(self, columns: slice) -> Share:
        """Some of its environments. The games go with the first."""
        state = {name: rows[columns] for name, rows in self.state.items()}
        games = self.games[:0] if columns.start and self.games is not None else self.games
        return replace(self, trajectory=self.trajectory.only(columns), state=state, games=games)


class Playing:
    def __init__(self, plan: Plan, envs: range, state: Arrays | None, iteration: int) -> None:
        reuse_freed_memory()
        self.plan, self.collector = plan, Collector(plan, envs)
        self.trials: Trials | None = None
        if state:
            self.collector.load_state_dict(state, iteration)

    def collect(self, weights: Arrays, iteration: int, turn: int = 0) -> Share:
        started = time.perf_counter()
        trajectory = self.collector.collect(weights, iteration, turn)
        return Share(trajectory, resumable_state(self.collector), time.perf_counter() - started)

    def validate(self, weights: Arrays) -> list[Episodes]:
        """This worker's share of the episodes, if any, in copies of the task that training never uses."""
        config, envs, policy = self.plan.config, self.collector.envs, self.collector.policy
        numbers = range(*(config.validation.episodes * env // config.envs for env in (envs.start, envs.stop)))
        if not numbers:
            return []
        if self.trials is None:
            self.trials = Trials(self.plan, numbers, config.seed, Stream.VALIDATION_EPISODES, len(envs))
        load_arrays(policy, weights)
        return [self.trials.play(policy, generator(config.seed, Stream.VALIDATION_ACTIONS, numbers.start))]

    def close(self) -> None:
        self.collector.env.close()
        if self.trials is not None:
            self.trials.close()


def resumable_state(collector: Collector) -> Arrays:
    """With lag=async no iteration holds every environment, so a resumed run restarts their episodes."""
    return {} if collector.config.lag == "async" else collector.state_dict()


def playing_role(plan: Plan, envs: range, state: Arrays | None, iteration: int) -> Any:
    """`Playing`, or a league's, which has methods of its own."""
    from majorrl.league.playing import LeaguePlaying

    return LeaguePlaying(plan, envs, state) if plan.config.league else Playing(plan, envs, state, iteration)


def learner_for(plan: Plan) -> Callable[..., BaseLearner]:
    if not plan.config.replays:
        return Learner
    from majorrl.learning.q_learner import QLearner  # with numba, which PPO can do without

    return QLearner


class Learning:
    def __init__(self, plan: Plan, state: State | None) -> None:
        reuse_freed_memory()
        self.learner = learner_for(plan)(plan, threads=usable_cores())
        if state:
            self.learner.load_state_dict(state)

    def learn(self, iteration: int, since: int, *shares: Share) -> Outcome:
        started = time.perf_counter()
        trajectory = Trajectory.join([share.trajectory for share in shares])
        metrics: Metrics = {**self.learner.update(trajectory, iteration, since)}
        state = self.learner.state_dict()
        state["rollout"] = {name: np.concatenate([s.state[name] for s in shares]) for name in shares[0].state}
        metrics["time/collect"] = max(share.seconds for share in shares)
        metrics["time/learn"] = time.perf_counter() - started
        scored = trajectory.ended & ~trajectory.void
        games = None if shares[0].games is None else np.concatenate([share.games for share in shares])
        returns, clipped = trajectory.returns[scored], trajectory.clipped_returns[scored]
        episodes = Episodes(returns, trajectory.wins[scored], clipped=clipped)
        return Outcome(state, metrics, episodes, games, entry=self.learner.entry)

    def close(self) -> None:
        self.learner.close()

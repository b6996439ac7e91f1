"""Plays one worker's share of the environments."""

from collections import defaultdict

import numpy as np

from majorrl.config.schema import Config
from majorrl.networks import build_policy, load_arrays, one_thread
from majorrl.rollout.acting import act, draw_noise, reduce
from majorrl.rollout.checks import check_finite, check_transition, check_view
from majorrl.rollout.trajectory import Trajectory, combine, select, team_mean
from majorrl.seeds import Stream, env_seeds, generator
from majorrl.snapshot import Arrays
from majorrl_envs.contract import View
from majorrl_envs.task import Task

SIMULATOR = "env."  # prefixes the simulator's arrays in the collector's state


class Collector:
    """Each environment has its own random streams, so its play does not depend on its worker."""

    view: View
    returns: np.ndarray  # of the episodes in flight

    def __init__(self, task: Task, config: Config, envs: range) -> None:
        self.config = config
        self.envs = envs
        self.env = task.build(len(envs))
        self.spec = self.env.spec
        with one_thread():
            self.policy = build_policy(self.spec, config)
        self._restart(iteration=0)

    @one_thread()
    def collect(self, weights: Arrays, iteration: int) -> Trajectory:
        load_arrays(self.policy, weights)
        horizon = self.config.horizon
        streams = (generator(self.config.seed, Stream.ACTIONS, env, iteration) for env in self.envs)
        noise = np.stack([draw_noise(self.spec, stream, horizon) for stream in streams], axis=1)
        views = combine(lambda like: np.empty((horizon + 1, *like[0].shape), like[0].dtype), [self.view])
        finals = [select(self.view, slice(0))]
        columns = defaultdict(list)

        for time in range(horizon):
            _store(self.view, select(views, time))
            choice = act(self.policy, self.view, noise[time])
            check_finite(choice.log_probs, "The policy's output", self.spec)
            step = self.env.step(choice.actions, self.config.action_repeat)
            check_transition(step, self.spec)
            returns = self.returns + team_mean(step.rewards, self.view.present)
            outcome = {name: getattr(step, name) for name in ("rewards", "terminated", "ended", "truncated")}
            for name, column in (choice._asdict() | outcome | {"returns": returns}).items():
                columns[name].append(column)
            if step.final is not None:
                finals.append(select(reduce(self.policy, step.final), step.truncated[step.ended]))
            self.view, self.returns = reduce(self.policy, step.view), np.where(step.ended, 0.0, returns)
        _store(self.view, select(views, horizon))

        stacked = {name: np.stack(column) for name, column in columns.items()}
        by_env = np.argsort(stacked["truncated"].nonzero()[1], kind="stable")
        return Trajectory(views, select(combine(np.concatenate, finals), by_env), **stacked)

    def state_dict(self) -> Arrays:
        simulator = {SIMULATOR + name: rows for name, rows in self.env.state_dict().items()}
        return {"returns": self.returns, **simulator}

    def load_state_dict(self, state: Arrays, iteration: int) -> None:
        """Take this worker's rows from the state of all environments."""
        own = {name.removeprefix(SIMULATOR): rows[self.envs] for name, rows in state.items()}
        self.returns = own.pop("returns")
        if own:
            self.view = reduce(self.policy, self.env.load_state_dict(own))
        else:
            self._restart(iteration)

    def _restart(self, iteration: int) -> None:
        view = self.env.reset(env_seeds(self.config.seed, Stream.EPISODES, self.envs, iteration))
        check_view(view, self.spec)
        self.view, self.returns = reduce(self.policy, view), np.zeros(len(self.envs))


def _store(view: View, into: View) -> None:
    def copy(pair: list[np.ndarray]) -> np.ndarray:
        pair[1][...] = pair[0]
        return pair[1]

    combine(copy, [view, into])

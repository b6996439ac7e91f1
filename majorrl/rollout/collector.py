"""Plays one worker's share of the environments."""

from collections import defaultdict

import numpy as np

from majorrl.networks import build_policy, building, load_arrays, one_thread
from majorrl.plan import Plan
from majorrl.rollout.acting import Player, draw_noise, unprefixed
from majorrl.rollout.checks import Checks
from majorrl.rollout.compiled import CompiledDecisions
from majorrl.rollout.trajectory import (
    Sight,
    Trajectory,
    clipped,
    combine,
    select,
    team_reward,
    void_of,
    who_is_paid,
    wins_of,
)
from majorrl.seeds import Stream, env_seeds, generator
from majorrl.snapshot import Arrays
from majorrl_policies.multiview import MultiView

SIMULATOR, PLAYER = "env.", "player."  # prefix their arrays in the collector's state
SPELL_TAIL = 2  # a spell of n steps is likely in proportion to n to the minus this


class Collector:
    """Each environment has its own random streams, so its play does not depend on its worker."""

    player: Player
    sight: Sight
    returns: np.ndarray  # of the episodes in flight
    clipped_returns: np.ndarray
    restarted: bool  # since the last rollout

    def __init__(self, plan: Plan, envs: range, start: bool = True) -> None:
        """Without `start`, nothing is played until `load_state_dict`."""
        self.config, self.spec, self.envs = plan.config, plan.spec, envs
        self.env = plan.task.build(len(envs))
        self.checks = Checks(self.spec, len(envs))
        with building(self.config):
            self.policy = build_policy(self.spec, self.config, plan.encoder)
        self.player = Player(self.policy, self.config.frames, len(envs))
        self.compiled = CompiledDecisions(plan, self.policy)
        if start:
            self._restart(iteration=0)

    @one_thread()
    def collect(self, weights: Arrays, iteration: int, turn: int = 0) -> Trajectory:
        """With lag=async a quick worker has several turns in an iteration."""
        load_arrays(self.policy, weights)
        if not isinstance(self.policy, MultiView):
            return self._play(iteration, turn)
        with self.policy.exploring(self.config.q.epsilon_at(iteration * self.config.batch)):
            return self._play(iteration, turn)

    def _play(self, iteration: int, turn: int) -> Trajectory:
        config, player, horizon = self.config, self.player, self.config.horizon
        counters = (iteration, turn) if turn else (iteration,)
        streams = (generator(config.seed, Stream.ACTIONS, env, *counters) for env in self.envs)
        noise = np.stack([self._noise(stream, iteration) for stream in streams], axis=1)
        player.decide = self.compiled.at(iteration, self.sight, noise[0]) or player.decide
        views = combine(lambda like: np.empty((horizon + 1, *like[0].shape), like[0].dtype), [self.sight])
        finals = [select(self.sight, slice(0))]
        columns = defaultdict(list)

        for time in range(horizon):
            _store(self.sight, views, time)
            choice = player.act(self.sight, noise[time])
            self.checks.finite(choice.log_probs, "The policy's output")
            # A copy, as the record must keep what was sampled even if the environment clips in place.
            step = self.env.step(choice.actions.copy(), config.action_repeat)
            self.checks.step(step)
            paid = who_is_paid(self.sight, step)
            reward = team_reward(step.rewards, paid, config.team_reward)
            returns, clipped_returns = self.returns + reward, self.clipped_returns + clipped(reward, config)
            outcome = {name: getattr(step, name) for name in ("rewards", "terminated", "ended", "truncated")}
            outcome |= {"paid": paid, "void": void_of(step), "wins": wins_of(step)}
            outcome |= {"returns": returns, "clipped_returns": clipped_returns}
            for name, column in (choice._asdict() | outcome).items():
                columns[name].append(column)
            if step.final is not None:
                finals.append(select(player.look(step.final, step.ended), step.truncated[step.ended]))
            player.forget(step.ended)
            self.sight, self.returns = player.look(step.view), np.where(step.ended, 0.0, returns)
            self.clipped_returns = np.where(step.ended, 0.0, clipped_returns)
        _store(self.sight, views, horizon)

        stacked = {name: np.stack(column) for name, column in columns.items()}
        stacked["restarted"], self.restarted = np.full((1, len(self.envs)), self.restarted), False
        stacked["envs"] = np.array([self.envs])
        by_env = np.argsort(stacked["truncated"].nonzero()[1], kind="stable")
        return Trajectory(views, select(combine(np.concatenate, finals), by_env), **stacked)

    def state_dict(self) -> Arrays:
        state = {SIMULATOR + name: rows for name, rows in self.env.state_dict().items()}
        if state:  # or the episodes will restart, and their past is of no use
            state |= {PLAYER + name: rows for name, rows in self.player.state_dict().items()}
        if self.config.clip_rewards:
            state["clipped_returns"] = self.clipped_returns
        return {"returns": self.returns, **state}

    def load_state_dict(self, state: Arrays, iteration: int) -> None:
        """Take this worker's rows from the state of all environments."""
        own = {name: rows[self.envs] for name, rows in state.items()}
        if simulator := unprefixed(own, SIMULATOR):
            self.player.load_state_dict(unprefixed(own, PLAYER))
            self.sight, self.returns = self.player.look(self.env.load_state_dict(simulator)), own["returns"]
            self.clipped_returns, self.restarted = own.get("clipped_returns", self.returns), False
        else:
            self._restart(iteration)

    def _noise(self, random: np.random.Generator, iteration: int) -> np.ndarray:
        config, horizon = self.config, self.config.horizon
        noise = draw_noise(self.spec, random, horizon)
        if config.replays and config.q.persists_at(iteration * config.batch):
            # The same noise makes the same random choice.
            return noise.repeat(random.zipf(SPELL_TAIL, horizon).clip(max=horizon), axis=0)[:horizon]
        return noise

    def _restart(self, iteration: int) -> None:
        view = self.env.reset(env_seeds(self.config.seed, Stream.EPISODES, self.envs, iteration))
        self.checks.reset(view)
        self.player = Player(self.policy, self.config.frames, len(self.envs))
        self.sight, self.returns = self.player.look(view), np.zeros(len(self.envs))
        self.clipped_returns, self.restarted = self.returns, True


def _store(sight: Sight, views: Sight, time: int) -> None:
    def copy(pair: list[np.ndarray]) -> np.ndarray:
        pair[1][time] = pair[0]
        return pair[1]

    combine(copy, [sight, views])

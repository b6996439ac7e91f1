"""The record that goes from rollout workers to the learner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Literal

import numpy as np
from jaxtyping import Bool, Float, Int

from majorrl.config.schema import Config
from majorrl_envs.contract import Transition, View


@dataclass(slots=True)
class Sight:
    """A view as the policy takes it: images cut down to what it reads, frames stacked, and its memory."""

    observations: dict[str, np.ndarray]  # [*batch, agent, ...]
    present: Bool[np.ndarray, "*batch agent"]
    acting: Bool[np.ndarray, "*batch agent"]
    action_mask: Bool[np.ndarray, "*batch agent option"]
    state: Float[np.ndarray, "*batch feature"]
    memory: Float[np.ndarray, "*batch holder width"]


@dataclass(frozen=True)
class Trajectory:
    """Step t goes from `views[t]` to `views[t + 1]`, which begins a new episode where `ended[t]`."""

    views: Sight  # each array is [time + 1, env, ...]
    finals: Sight  # the true last view of each truncated step, ordered by environment and then by time
    actions: Float[np.ndarray, "time env agent slot"]
    log_probs: Float[np.ndarray, "time env agent slot"]
    values: Float[np.ndarray, "time env agent"]  # in reward units
    rewards: Float[np.ndarray, "time env agent"]
    paid: Bool[np.ndarray, "time env agent"]  # whose rewards count
    terminated: Bool[np.ndarray, "time env agent"]
    ended: Bool[np.ndarray, "time env"]
    truncated: Bool[np.ndarray, "time env"]
    void: Bool[np.ndarray, "time env"]  # the simulator failed, so the step and its episode do not count
    wins: Float[np.ndarray, "time env"]  # 1 or 0 where an episode ended; NaN in a task that has no winner
    returns: Float[np.ndarray, "time env"]  # the team's reward since its episode began
    clipped_returns: Float[np.ndarray, "time env"]  # the same of rewards cut to [-1, 1]; NaN unless they are
    restarted: Bool[np.ndarray, "1 env"]  # the first view does not follow on from the trajectory before
    envs: Int[np.ndarray, "1 env"]  # their numbers. With lag=async one may come twice, in order of time

    def only(self, columns: slice) -> Trajectory:
        cuts = np.concatenate([[0], self.truncated.sum(0).cumsum()])
        return Trajectory(
            views=combine(lambda arrays: arrays[0][:, columns], [self.views]),
            finals=select(self.finals, slice(cuts[columns.start], cuts[columns.stop])),
            **{name: getattr(self, name)[:, columns] for name in COLUMNS},
        )

    @staticmethod
    def join(shares: Sequence[Trajectory]) -> Trajectory:
        """The workers' trajectories side by side, in fresh arrays."""
        beside = partial(np.concatenate, axis=1)
        return Trajectory(
            views=combine(beside, [share.views for share in shares]),
            finals=combine(np.concatenate, [share.finals for share in shares]),
            **{name: beside([getattr(share, name) for share in shares]) for name in COLUMNS},
        )


COLUMNS = [field.name for field in fields(Trajectory) if field.type is not Sight]


def combine[Record: (Sight, View)](
    function: Callable[[list[np.ndarray]], np.ndarray], records: Sequence[Record]
) -> Record:
    """One record from the matching arrays of several."""
    combined: dict[str, Any] = {}
    for field in fields(records[0]):
        own = [getattr(record, field.name) for record in records]
        is_dict = isinstance(own[0], dict)
        combined[field.name] = (
            {k: function([one[k] for one in own]) for k in own[0]} if is_dict else function(own)
        )
    return type(records[0])(**combined)


def select[Record: (Sight, View)](record: Record, index: int | slice | np.ndarray) -> Record:
    return combine(lambda arrays: arrays[0][index], [record])


def team_mean(
    values: Float[np.ndarray, "*batch agent"], present: Bool[np.ndarray, "*batch agent"]
) -> Float[np.ndarray, "*batch"]:
    """The mean over the agents who are present."""
    mean: np.ndarray = np.where(present, values, 0).sum(-1) / np.maximum(present.sum(-1), 1)
    return mean


def team_reward(
    rewards: Float[np.ndarray, "*batch agent"],
    paid: Bool[np.ndarray, "*batch agent"],
    how: Literal["mean", "sum"],
) -> Float[np.ndarray, "*batch"]:
    total: np.ndarray = np.where(paid, rewards, 0).sum(-1)
    return total if how == "sum" else total / np.maximum(paid.sum(-1), 1)


def learned_reward(trajectory: Trajectory, config: Config) -> Float[np.ndarray, "time env"]:
    rewards = team_reward(trajectory.rewards, trajectory.paid, config.team_reward)
    return rewards.clip(-1, 1) if config.clip_rewards else rewards


def clipped(rewards: Float[np.ndarray, "env"], config: Config) -> Float[np.ndarray, "env"]:
    """What a team's rewards add to its clipped score, which only a run that clips them has."""
    return rewards.clip(-1, 1) if config.clip_rewards else np.full_like(rewards, np.nan)


def who_is_paid(before: View | Sight, step: Transition) -> Bool[np.ndarray, "env agent"]:
    return before.present if step.paid is None else step.paid


def wins_of(step: Transition) -> Float[np.ndarray, "env"]:
    return np.full(len(step.ended), np.nan) if step.won is None else step.won.astype(float)


def void_of(step: Transition) -> Bool[np.ndarray, "env"]:
    return np.zeros_like(step.ended) if step.void is None else step.void

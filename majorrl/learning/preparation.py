"""From a trajectory to a batch, with its advantages and value targets."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from majorrl.config.schema import Config
from majorrl.learning import ppo
from majorrl.learning.advantages import (
    following_values,
    generalised_advantages,
    less_foreseeable,
    standardise,
    truncated_ratios,
)
from majorrl.learning.batch import VIEWS_AT_ONCE, Batch, Measure
from majorrl.learning.chunks import Chunks
from majorrl.learning.rewards import RewardCap
from majorrl.rollout.acting import value
from majorrl.rollout.trajectory import Sight, Trajectory, learned_reward, select, team_mean
from majorrl_policies.base import TeamPolicy

MOST_IMPORTANCE = 2.0


def prepare(
    trajectory: Trajectory,
    policy: TeamPolicy,
    config: Config,
    cap: RewardCap | None = None,
    measure: Callable[[Batch, Measure], list[Tensor]] = Batch.measure,
) -> Batch:
    views, ended, void = trajectory.views, trajectory.ended, trajectory.void
    acting = views.acting & ~np.pad(void, ((0, 1), (0, 0)))[..., None]

    def rows(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).flatten(0, 1).to(policy.used_slots.device)

    batch = Batch(
        observations={name: rows(part) for name, part in views.observations.items()},
        present=rows(views.present),
        acting=rows(acting),
        action_mask=rows(views.action_mask),
        state=rows(views.state).float(),
        memory=rows(views.memory),
        actions=rows(trajectory.actions),
        rewards=rows(np.where(trajectory.paid, trajectory.rewards, 0)).float(),
        log_probs=rows(trajectory.log_probs),
        values=rows(trajectory.values),
        advantages=torch.empty(0),
        targets=torch.empty(0),
        chunks=Chunks(ended, config.chunk),
        first_seen=first_seen(views),
    )
    log_ratios = np.zeros_like(trajectory.log_probs[..., :1])
    if config.overlaps:
        current = measure(batch, lambda scene, taken: (policy.log_probs(scene, taken), policy.values(scene)))
        batch, by_step = bring_up_to_date(batch, policy, config, *current)
        log_ratios = by_step.reshape(*ended.shape, *by_step.shape[1:])
    importance = np.exp(np.minimum(log_ratios, np.log(MOST_IMPORTANCE)))
    traces = truncated_ratios(log_ratios.sum((2, 3))) if config.lag == "async" else None

    values = team_mean(batch.values.numpy(force=True).reshape(*ended.shape, -1), views.present[:-1])
    last, final = _team_values(policy, select(views, -1)), _team_values(policy, trajectory.finals)
    rewards = learned_reward(trajectory, config)
    if cap is not None:
        rewards = cap(rewards)
    following = following_values(values, last, final, ended, trajectory.truncated)
    # A void step brings no surprise, so the steps before it rest on its value.
    rewards = np.where(void, values - config.gamma * following, rewards)
    advantages = generalised_advantages(
        rewards, values, following, ended, config.gamma, config.gae_lambda, traces
    )
    targets = values + (advantages if traces is None else traces * advantages)
    if config.reward_baseline:
        advantages = less_foreseeable(advantages, rewards, values, ended)
    return replace(
        batch,
        values=policy.value_scale(batch.values),
        advantages=rows(standardise(advantages, acting[:-1])[..., None, None] * importance).float(),
        targets=rows(targets).float(),
    )


def bring_up_to_date(
    batch: Batch, policy: TeamPolicy, config: Config, log_probs: Tensor, values: Tensor
) -> tuple[Batch, Float[np.ndarray, "step agent ratio"]]:
    """An older policy's play with this one's probabilities and values, and the log of each action's ratio.

    Clipping around the older policy would pull each update back against the one before it.
    """
    used = batch.used(policy)
    log_ratios, _ = ppo.clipped_together(torch.where(used, log_probs - batch.log_probs, 0), used, config)
    return replace(batch, log_probs=log_probs, values=values), log_ratios.numpy(force=True)


def first_seen(views: Sight) -> Int[np.ndarray, "view"]:
    times, envs = views.present.shape[:2]
    rows = np.arange(times * envs).reshape(times, envs)
    for time in range(1, times):
        same = np.ones(envs, dtype=bool)
        for array in (views.present, *views.observations.values()):
            same &= (array[time] == array[time - 1]).reshape(envs, -1).all(axis=1)
        rows[time, same] = rows[time - 1, same]
    return rows.ravel()


def _team_values(policy: TeamPolicy, views: Sight) -> Float[np.ndarray, "view"]:
    values = np.zeros(views.present.shape, dtype=np.float32)
    for start in range(0, len(values), VIEWS_AT_ONCE):
        some = slice(start, start + VIEWS_AT_ONCE)
        values[some] = value(policy, select(views, some))
    return team_mean(values, views.present)

"""A trajectory made ready for updates: tensors with a row for each step."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from jaxtyping import Bool, Float, Int, Shaped
from torch import Tensor

from majorrl.config.schema import Config
from majorrl.learning.advantages import (
    following_values,
    generalised_advantages,
    less_foreseeable,
    standardise,
)
from majorrl.learning.rewards import RewardCap
from majorrl.rollout.acting import appraise, value
from majorrl.rollout.trajectory import Trajectory, combine, select, team_mean
from majorrl_envs.contract import View
from majorrl_policies.mat import MAT

Rows = Int[np.ndarray, "row"]

VIEWS_AT_ONCE = 256
MOST_IMPORTANCE = 2.0


@dataclass(frozen=True)
class Batch:
    """Row `time * envs + env` is one step, so its successor is `envs` rows on. Views run one time further."""

    observations: dict[str, Shaped[Tensor, "view agent ..."]]
    present: Bool[Tensor, "view agent"]
    acting: Bool[Tensor, "view agent"]
    action_mask: Bool[Tensor, "view agent option"]
    actions: Float[Tensor, "step agent slot"]
    log_probs: Float[Tensor, "step agent slot"]
    values: Float[Tensor, "step agent"]  # scaled, as the network gave them
    advantages: Float[Tensor, "step agent slot"]  # standardised, and weighted by importance
    targets: Float[Tensor, "step"]  # the team's returns, in reward units
    ended: Bool[np.ndarray, "time env"]
    first_seen: Int[np.ndarray, "view"]  # the row at which this same view appeared

    @property
    def envs(self) -> int:
        return int(self.ended.shape[1])

    def index(self, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(rows).to(self.actions.device)

    def encode(self, encoder: torch.nn.Module, rows: Rows) -> Float[Tensor, "row agent width"]:
        """Each distinct view is encoded once: a camera slower than the controller repeats its frames."""
        distinct, places = map(self.index, np.unique(self.first_seen[rows], return_inverse=True))
        observations = {name: part.index_select(0, distinct) for name, part in self.observations.items()}
        latents: Tensor = encoder(observations, self.present[distinct])
        return latents.index_select(0, places)


def prepare(trajectory: Trajectory, policy: MAT, config: Config, cap: RewardCap | None = None) -> Batch:
    importance = np.ones_like(trajectory.log_probs)
    if config.lag:
        trajectory, importance = bring_up_to_date(trajectory, policy)
    views, ended = trajectory.views, trajectory.ended
    values = team_mean(trajectory.values, views.present[:-1])
    last, final = _team_values(policy, select(views, -1)), _team_values(policy, trajectory.finals)
    rewards = team_mean(trajectory.rewards, views.present[:-1])
    if cap is not None:
        rewards = cap(rewards)
    following = following_values(values, last, final, ended, trajectory.truncated)
    advantages = generalised_advantages(rewards, values, following, ended, config.gamma, config.gae_lambda)
    targets = advantages + values
    if config.reward_baseline:
        advantages = less_foreseeable(advantages, rewards, values, ended)

    def rows(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).flatten(0, 1).to(policy.used_slots.device)

    return Batch(
        observations={name: rows(part) for name, part in views.observations.items()},
        present=rows(views.present),
        acting=rows(views.acting),
        action_mask=rows(views.action_mask),
        actions=rows(trajectory.actions),
        log_probs=rows(trajectory.log_probs),
        values=policy.value_scale(rows(trajectory.values)),
        advantages=rows(standardise(advantages, views.acting[:-1])[..., None, None] * importance).float(),
        targets=rows(targets).float(),
        ended=ended,
        first_seen=first_seen(views),
    )


def bring_up_to_date(
    trajectory: Trajectory, policy: MAT
) -> tuple[Trajectory, Float[np.ndarray, "time env agent slot"]]:
    """An older policy's play with this one's probabilities and values, and each action's importance weight.

    Clipping around the older policy would pull each update back against the one before it.
    """
    steps = combine(
        lambda one: one[0][:-1].reshape(trajectory.ended.size, *one[0].shape[2:]), [trajectory.views]
    )
    actions = trajectory.actions.reshape(-1, *trajectory.actions.shape[2:])
    choices = [appraise(policy, select(steps, some), actions[some]) for some in _slices(len(actions))]
    log_probs = np.concatenate([choice.log_probs for choice in choices]).reshape(trajectory.log_probs.shape)
    values = np.concatenate([choice.values for choice in choices]).reshape(trajectory.values.shape)
    importance = np.exp(np.minimum(log_probs - trajectory.log_probs, np.log(MOST_IMPORTANCE)))
    return replace(trajectory, log_probs=log_probs, values=values), importance


def first_seen(views: View) -> Int[np.ndarray, "view"]:
    times, envs = views.present.shape[:2]
    rows = np.arange(times * envs).reshape(times, envs)
    for time in range(1, times):
        same = np.ones(envs, dtype=bool)
        for array in (views.present, *views.observations.values()):
            same &= (array[time] == array[time - 1]).reshape(envs, -1).all(axis=1)
        rows[time, same] = rows[time - 1, same]
    return rows.ravel()


def _team_values(policy: MAT, views: View) -> Float[np.ndarray, "view"]:
    values = np.zeros(views.present.shape, dtype=np.float32)
    for some in _slices(len(values)):
        values[some] = value(policy, select(views, some))
    return team_mean(values, views.present)


def _slices(count: int) -> list[slice]:
    return [slice(start, start + VIEWS_AT_ONCE) for start in range(0, count, VIEWS_AT_ONCE)]

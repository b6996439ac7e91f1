"""The record that goes from rollout workers to the learner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial

import numpy as np
from jaxtyping import Bool, Float

from majorrl_envs.contract import View


@dataclass(frozen=True)
class Trajectory:
    """Step t goes from `views[t]` to `views[t + 1]`, which begins a new episode where `ended[t]`.

    Images are recorded as the policy reads them, which may be smaller than the environment gave them.
    """

    views: View  # each array is [time + 1, env, ...]
    finals: View  # the true last view of each truncated step, ordered by environment and then by time
    actions: Float[np.ndarray, "time env agent slot"]
    log_probs: Float[np.ndarray, "time env agent slot"]
    values: Float[np.ndarray, "time env agent"]  # in reward units
    rewards: Float[np.ndarray, "time env agent"]
    terminated: Bool[np.ndarray, "time env agent"]
    ended: Bool[np.ndarray, "time env"]
    truncated: Bool[np.ndarray, "time env"]
    returns: Float[np.ndarray, "time env"]  # the team's reward since its episode began

    @staticmethod
    def join(shares: Sequence["Trajectory"]) -> "Trajectory":
        """The workers' trajectories side by side, in fresh arrays."""
        beside = partial(np.concatenate, axis=1)
        names = [field.name for field in fields(Trajectory) if field.type is not View]
        return Trajectory(
            views=combine(beside, [share.views for share in shares]),
            finals=combine(np.concatenate, [share.finals for share in shares]),
            **{name: beside([getattr(share, name) for share in shares]) for name in names},
        )


def combine(function: Callable[[list[np.ndarray]], np.ndarray], views: Sequence[View]) -> View:
    """One view from the matching arrays of several. Info is left behind."""
    return View(
        observations={
            name: function([view.observations[name] for view in views]) for name in views[0].observations
        },
        present=function([view.present for view in views]),
        acting=function([view.acting for view in views]),
        action_mask=function([view.action_mask for view in views]),
        state=function([view.state for view in views]),
    )


def select(view: View, index: int | slice | np.ndarray) -> View:
    return combine(lambda arrays: arrays[0][index], [view])


def team_mean(
    values: Float[np.ndarray, "*batch agent"], present: Bool[np.ndarray, "*batch agent"]
) -> Float[np.ndarray, "*batch"]:
    """The team's reward or value: the mean over the agents who are present."""
    mean: np.ndarray = np.where(present, values, 0).sum(-1) / np.maximum(present.sum(-1), 1)
    return mean

"""Generalised advantage estimation for a team."""

import numpy as np
from jaxtyping import Bool, Float


def generalised_advantages(
    rewards: Float[np.ndarray, "time env"],
    values: Float[np.ndarray, "time env"],
    next_values: Float[np.ndarray, "time env"],
    ended: Bool[np.ndarray, "time env"],
    gamma: float,
    gae_lambda: float,
) -> Float[np.ndarray, "time env"]:
    """`next_values` is the worth of what follows each step within its own episode."""
    advantages: np.ndarray = rewards + gamma * next_values - values
    carried = gamma * gae_lambda * ~ended
    for time in reversed(range(len(rewards) - 1)):
        advantages[time] += carried[time] * advantages[time + 1]
    return advantages


def following_values(
    values: Float[np.ndarray, "time env"],
    last_values: Float[np.ndarray, "env"],
    final_values: Float[np.ndarray, "truncation"],
    ended: Bool[np.ndarray, "time env"],
    truncated: Bool[np.ndarray, "time env"],
) -> Float[np.ndarray, "time env"]:
    """Nothing follows a true end. At a time limit the final view's value does, not the next episode's."""
    following = np.where(ended, 0.0, np.concatenate([values[1:], last_values[None]]))
    following.T[truncated.T] = final_values
    return following


def standardise(
    advantages: Float[np.ndarray, "time env"], acting: Bool[np.ndarray, "time env agent"]
) -> Float[np.ndarray, "time env"]:
    """By the mean and deviation over the decisions that were made."""
    decisions = np.repeat(advantages.ravel(), acting.sum(-1).ravel())
    if decisions.size == 0:
        return advantages
    standardised: np.ndarray = (advantages - decisions.mean()) / (decisions.std() + 1e-8)
    return standardised

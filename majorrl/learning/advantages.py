"""Generalised advantage estimation for a team."""

import numpy as np
from jaxtyping import Bool, Float

FIT_STEPS = 100  # with fewer, a fit would foresee the actions' own effects
FIT_ROUNDS = 3
# A team's ratio scatters so widely that IMPALA's 1 would shorten every trace, even of play one update old.
TRUNCATION = 0.5


def generalised_advantages(
    rewards: Float[np.ndarray, "time env"],
    values: Float[np.ndarray, "time env"],
    next_values: Float[np.ndarray, "time env"],
    ended: Bool[np.ndarray, "time env"],
    gamma: float,
    gae_lambda: float,
    ratios: Float[np.ndarray, "time env"] | None = None,
) -> Float[np.ndarray, "time env"]:
    """`next_values` is the worth of what follows each step within its own episode.

    With truncated importance `ratios` this is V-trace (IMPALA, Eq. 1), whose targets are then the values
    plus the ratios times the advantages.
    """
    advantages: np.ndarray = rewards + gamma * next_values - values
    carried = gamma * gae_lambda * ~ended
    if ratios is not None:
        carried[:-1] *= ratios[1:]
    for time in reversed(range(len(rewards) - 1)):
        advantages[time] += carried[time] * advantages[time + 1]
    return advantages


def truncated_ratios(log_ratios: Float[np.ndarray, "time env"]) -> Float[np.ndarray, "time env"]:
    """V-trace's ratios of a team's joint actions, cut off at `TRUNCATION` and measured in units of it."""
    ratios: np.ndarray = np.exp(np.minimum(log_ratios - np.log(TRUNCATION), 0))
    return ratios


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


def less_foreseeable(
    advantages: Float[np.ndarray, "time env"],
    rewards: Float[np.ndarray, "time env"],
    values: Float[np.ndarray, "time env"],
    ended: Bool[np.ndarray, "time env"],
) -> Float[np.ndarray, "time env"]:
    """Take out what a linear fit foresees from the last reward and the last two values.

    All three precede the action, so this is one more baseline. It helps where the reward tells more of the
    state than a blurry observation does.
    """
    follows = ~ended[:-1]
    clues = np.stack([rewards[:-1], values[:-1], values[1:], np.ones_like(values[1:])], axis=2)[follows]
    if len(clues) < FIT_STEPS:
        return advantages
    known = advantages[1:][follows]
    errors = known - np.median(known)
    for _ in range(FIT_ROUNDS):  # reweighted, or a few disasters would set the fit
        weights = 1 / np.hypot(errors, 3 * np.median(np.abs(errors)) + 1e-12)
        errors = known - clues @ np.linalg.lstsq(clues * weights[:, None], known * weights)[0]
    remaining = advantages.copy()
    remaining[1:][follows] = errors
    return remaining


def standardise(
    advantages: Float[np.ndarray, "time env"], acting: Bool[np.ndarray, "time env agent"]
) -> Float[np.ndarray, "time env"]:
    """By the mean and deviation over the decisions that were made."""
    decisions = np.repeat(advantages.ravel(), acting.sum(-1).ravel())
    if decisions.size == 0:
        return advantages
    standardised: np.ndarray = (advantages - decisions.mean()) / (decisions.std() + 1e-8)
    return standardised

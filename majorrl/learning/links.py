"""Walks along a replay's episodes. Rows go by serial number; row `n` lies at `n % capacity`."""

import numpy as np
from jaxtyping import Bool, Float, Int

from majorrl_envs.jit import kernel

NONE = -1


@kernel
def look_back(
    previous: Int[np.ndarray, "place"],
    present: Bool[np.ndarray, "place agent"],
    oldest: int,
    rows: Int[np.ndarray, "row"],
    found: Int[np.ndarray, "frame row agent"],
) -> None:
    """Find the rows of each agent's frames, oldest first, as `Player` stacked them. NONE if overwritten."""
    frames, capacity = len(found), len(previous)
    for at in range(len(rows)):
        for agent in range(present.shape[1]):
            row = kept = rows[at]
            is_present = present[row % capacity, agent]
            for frame in range(frames - 1, -1, -1):
                found[frame, at, agent] = kept
                while is_present and frame and row >= oldest:
                    row = previous[row % capacity]
                    if row >= oldest and present[row % capacity, agent]:
                        kept = row
                        break
                    if NONE < row < oldest:
                        kept = NONE


@kernel
def look_ahead(
    following: Int[np.ndarray, "place"],
    rewards: Float[np.ndarray, "place"],
    carries: Float[np.ndarray, "place"],
    gamma: float,
    steps: int,
    rows: Int[np.ndarray, "row"],
    returns: Float[np.ndarray, "row"],
    discounts: Float[np.ndarray, "row"],
) -> None:
    """Add up the rewards from each row on, and move it to where the sum stops: within its own episode."""
    capacity = len(following)
    for at in range(len(rows)):
        total, discount, row = 0.0, 1.0, rows[at]
        for _ in range(steps):
            rows[at], place = row, row % capacity
            total += discount * rewards[place]
            discount *= gamma * carries[place]
            row = following[place]
            if row == NONE:
                break
        returns[at], discounts[at] = total, discount


@kernel
def interleave(frames: tuple[np.ndarray, ...], stacked: np.ndarray) -> None:
    """As `np.stack(frames, axis=1)`, which takes ten times as long over single bytes."""
    for cell in range(len(frames[0])):
        for frame in range(len(frames)):
            stacked[cell * len(frames) + frame] = frames[frame][cell]

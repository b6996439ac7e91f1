"""A task's gaps as a reward, whichever simulator flies it."""

import numpy as np
from jaxtyping import Float

from majorrl_envs.drones.tasks import NOBODY
from majorrl_envs.jit import jitable


@jitable
def team_reward(gaps: Float[np.ndarray, "gap field"], positions: Float[np.ndarray, "drone axis"]) -> float:
    """`gaps` has a row for each `Gap`. Columns of `positions` beyond the third are ignored."""
    reward = 0.0
    for index in range(len(gaps)):
        drone, axis, other = int(gaps[index, 0]), int(gaps[index, 1]), int(gaps[index, 2])
        offset, weight = gaps[index, 3], gaps[index, 4]
        distance = positions[drone, axis] - offset - (0.0 if other == NOBODY else positions[other, axis])
        reward -= weight * distance * distance
    return reward

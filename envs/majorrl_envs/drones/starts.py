"""Where an episode begins, whichever simulator flies it."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from jaxtyping import Float, Int

from majorrl_envs.errors import InputError, unknown

Start = Literal["fixed", "random"]

SPACING = 0.1588
FIXED_HEIGHT = 0.1125
SCATTER = 0.3
LOWEST, HIGHEST = 0.3, 1.7
CLEARANCE = 0.125  # centres this far apart cannot touch
FLOOR_EDGE = 100.0


def start_positions(
    start: Start, drones: int, seeds: Int[np.ndarray, "env"], episodes: Int[np.ndarray, "env"]
) -> Float[np.ndarray, "env drone 3"]:
    """A random start depends on its copy's seed and episode number alone, so there is no stream to save."""
    diagonal = SPACING * np.arange(drones)
    positions = np.empty((len(seeds), drones, 3))
    positions[:] = np.column_stack([diagonal, diagonal, np.full(drones, FIXED_HEIGHT)])
    if start == "random":
        for team, key in zip(positions, np.column_stack([seeds, episodes]).astype(np.uint64), strict=True):
            team[:] = scatter(team * (1, 1, 0), np.random.Generator(np.random.Philox(key=key)))
    return positions


def scatter(spots: Float[np.ndarray, "drone 3"], random: np.random.Generator) -> Float[np.ndarray, "drone 3"]:
    low, span = np.array([-SCATTER, -SCATTER, LOWEST]), np.array([2 * SCATTER, 2 * SCATTER, HIGHEST - LOWEST])
    while True:
        team: np.ndarray = spots + low + span * random.random(spots.shape)
        close = np.square(team[:, None] - team).sum(axis=-1) < CLEARANCE**2
        if np.count_nonzero(close) == len(team):  # each is close to itself alone
            return team


def chosen_poses(
    options: Mapping[str, Any], count: int, drones: int
) -> dict[str, Float[np.ndarray, "env drone 3"]]:
    """The `positions` and `attitudes` that the options of `reset` ask for, checked."""
    poses = {}
    for name, value in options.items():
        if name not in ("positions", "attitudes"):
            raise unknown("reset option", str(name), ("positions", "attitudes"))
        expected = f"{name} must be finite numbers of shape ({drones}, 3) or ({count}, {drones}, 3)"
        try:
            array = np.asarray(value, dtype=np.float64)
        except TypeError, ValueError:
            raise InputError(f"{expected}.") from None
        if array.shape not in ((drones, 3), (count, drones, 3)):
            raise InputError(f"{expected}, not {array.shape}.")
        if not np.isfinite(array).all():
            raise InputError(f"{expected}.")
        if name == "positions" and (np.abs(array).max() > FLOOR_EDGE or array[..., 2].min() < 0):
            raise InputError(f"positions must be above the floor (z >= 0) and within {FLOOR_EDGE:.0f} m.")
        poses[name] = np.broadcast_to(array, (count, drones, 3))
    return poses

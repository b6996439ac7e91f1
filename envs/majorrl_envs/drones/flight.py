"""The kernels that start and fly a batch of teams."""

import numpy as np
from jaxtyping import Bool, Float, Int

from majorrl_envs.drones.algebra import attitude_of, get, put, rotation_of
from majorrl_envs.drones.body import (
    ATTITUDE,
    FRAME_POSITION,
    FRAME_ROTATION,
    POSITION,
    ROTATION,
    SUBSTEPS,
    THRUST_AXIS,
    Drone,
    Team,
    accelerate,
    body_axes,
    get_rotation,
    move,
    put_rotation,
)
from majorrl_envs.drones.contact import Contacts, collide
from majorrl_envs.drones.controller import control
from majorrl_envs.drones.rewards import team_reward
from majorrl_envs.drones.sensors import takes_frame
from majorrl_envs.drones.tasks import EPISODE_TICKS
from majorrl_envs.jit import jitable, kernel

jitable(takes_frame)


@kernel
def launch(drones: Float[np.ndarray, "drone field"]) -> None:
    """Complete rows that hold a position, an attitude and zeros."""
    for index in range(len(drones)):
        drone = drones[index]
        put_rotation(drone, ROTATION, rotation_of(get(drone, ATTITUDE)))
        put(drone, THRUST_AXIS, body_axes(drone)[2])
        sense(drone, True)


@kernel
def fly(
    teams: Float[np.ndarray, "env drone field"],
    ticks: Int[np.ndarray, "env"],
    actions: Float[np.ndarray, "env drone 4"],
    repeat: int,
    gaps: Float[np.ndarray, "gap field"],
    contacts: Contacts,
    rewards: Float[np.ndarray, "env drone"],
    ended: Bool[np.ndarray, "env"],
) -> bool:
    """Fly `repeat` ticks or to an episode's end, and fill `rewards` and `ended`. Returns whether any did."""
    any_ended = False
    for env in range(len(teams)):
        team, reward = teams[env], 0.0
        for _ in range(min(repeat, EPISODE_TICKS - ticks[env])):
            ticks[env] += 1
            fly_tick(team, actions[env], contacts, takes_frame(ticks[env]))
            reward += team_reward(gaps, team)
        for index in range(len(team)):
            rewards[env, index] = reward
        ended[env] = ticks[env] == EPISODE_TICKS
        any_ended |= ended[env]
    return any_ended


@jitable
def fly_tick(team: Team, actions: Float[np.ndarray, "drone 4"], contacts: Contacts, frame: bool) -> None:
    for index in range(len(team)):
        control(team[index], actions[index])
    for _ in range(SUBSTEPS):
        for index in range(len(team)):
            accelerate(team[index])
        collide(team, contacts)
        for index in range(len(team)):
            move(team[index])
    for index in range(len(team)):
        sense(team[index], frame)


@jitable
def sense(drone: Drone, frame: bool) -> None:
    """A frame is kept as the poses that it shows, and drawn only if somebody looks at it."""
    put(drone, ATTITUDE, attitude_of(body_axes(drone)))
    if frame:
        put(drone, FRAME_POSITION, get(drone, POSITION))
        put_rotation(drone, FRAME_ROTATION, get_rotation(drone, ROTATION))

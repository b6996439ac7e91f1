"""What players can do, and what they observe."""

from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

Observation = Literal["simple115v2", "egocentric"]

DIRECTIONS = ("left", "top_left", "top", "top_right", "right", "bottom_right", "bottom", "bottom_left")
ACTIONS = (
    *("idle", *DIRECTIONS, "long_pass", "high_pass", "short_pass", "shot"),
    *("sprint", "release_direction", "release_sprint", "sliding", "dribble", "release_dribble"),
)
STICKY = (*DIRECTIONS, "sprint", "dribble")  # in force until released
FULL_TEAM = 11
MODES = 7  # open play, kick-off, goal kick, free kick, corner, throw-in, penalty
NOBODY = -1
GOAL = (1.0, 0.0)
SPEED_SCALE = 50  # a sprint covers about 0.013 of the engine's units in a step


class Pitch(NamedTuple):
    """A moment in each of several matches."""

    ours: Float[np.ndarray, "env player 4"]  # x, y and their changes in a step
    theirs: Float[np.ndarray, "env opponent 4"]
    ball: Float[np.ndarray, "env 6"]  # x, y, z and their changes in a step
    owning_team: Int[np.ndarray, "env"]  # NOBODY, 0 for ours or 1 for theirs
    dribbler: Int[np.ndarray, "env"]  # which of ours has the ball, or NOBODY
    mode: Int[np.ndarray, "env"]
    players: Int[np.ndarray, "env agent"]  # whom each agent controls, or NOBODY after red cards
    sticky: Bool[np.ndarray, "env agent action"]  # no columns unless the observation shows them


def observation_size(observation: Observation, ours: int, theirs: int) -> int:
    return 115 if observation == "simple115v2" else 38 + ours + 5 * (ours - 1 + theirs)


def observe(observation: Observation, pitch: Pitch) -> Float[np.ndarray, "env agent feature"]:
    return simple115v2(pitch) if observation == "simple115v2" else egocentric(pitch)


def simple115v2(pitch: Pitch) -> Float[np.ndarray, "env agent 115"]:
    """gfootball's own: the same for every agent, but for a mark on the player that it controls."""
    count = len(pitch.ball)
    teams = np.full((count, 4, FULL_TEAM, 2), -1, np.float32)
    for at, team in ((0, pitch.ours), (2, pitch.theirs)):
        teams[:, at : at + 2, : team.shape[1]] = team.reshape(count, -1, 2, 2).swapaxes(1, 2)
    return _join(
        pitch,
        teams.reshape(count, 1, -1),
        pitch.ball[:, None],
        _one_hot(pitch.owning_team[:, None] + 1, 3),
        _one_hot(pitch.players, FULL_TEAM),
        _one_hot(pitch.mode[:, None], MODES),
    )


def egocentric(pitch: Pitch) -> Float[np.ndarray, "env agent feature"]:
    """The pitch from each agent's player. Other players come nearest first, so a column keeps its meaning."""
    identity = _one_hot(pitch.players, pitch.ours.shape[1])
    own = identity @ pitch.ours

    def bearing(offset: Float[np.ndarray, "... 2"]) -> Float[np.ndarray, "... 3"]:
        return np.concatenate([offset, np.linalg.norm(offset, axis=-1, keepdims=True)], axis=-1)

    def nearest_first(team: Float[np.ndarray, "env player 4"], skip: int) -> np.ndarray:
        places = bearing(team[:, None, :, :2] - own[:, :, None, :2])
        speeds = np.broadcast_to(SPEED_SCALE * team[:, None, :, 2:], places[..., :2].shape)
        order = places[..., 2:].argsort(axis=2, kind="stable")[:, :, skip:]
        rows = np.take_along_axis(np.concatenate([places, speeds], axis=-1), order, axis=2)
        return rows.reshape(*pitch.players.shape, -1)

    ball = pitch.ball[:, None]
    return _join(
        pitch,
        own * (1, 1, SPEED_SCALE, SPEED_SCALE),
        pitch.sticky,
        bearing(GOAL - own[..., :2]),
        bearing(ball[..., :2] - own[..., :2]),
        bearing(GOAL - ball[..., :2]),
        ball[..., 2:] * (1, SPEED_SCALE, SPEED_SCALE, 1),
        ((pitch.players == pitch.dribbler[:, None]) & (pitch.players != NOBODY))[..., None],
        _one_hot(pitch.owning_team[:, None] + 1, 3),
        _one_hot(pitch.mode[:, None], MODES),
        identity,
        nearest_first(pitch.ours, skip=1),  # the nearest is the player himself
        nearest_first(pitch.theirs, skip=0),
    )


def _one_hot(indices: Int[np.ndarray, "*batch"], size: int) -> Bool[np.ndarray, "*batch size"]:
    marks: np.ndarray = indices[..., None] == np.arange(size)
    return marks


def _join(pitch: Pitch, *blocks: np.ndarray) -> Float[np.ndarray, "env agent feature"]:
    """A block with a single row for a match is shared by its agents."""
    spread = [np.broadcast_to(block, (*pitch.players.shape, block.shape[-1])) for block in blocks]
    return np.concatenate(spread, axis=-1, dtype=np.float32)

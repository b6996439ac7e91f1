"""What a drone observes, and how it is encoded, whichever simulator flies it."""

from typing import Any, Literal

import numpy as np
from jaxtyping import UInt8

from majorrl_envs.spec import Part

Observation = Literal["rgb", "depth", "segmentation", "state", "none"]

KINEMATICS = 12  # position, attitude, velocity and angular velocity
ROWS, COLUMNS = 48, 64
NEAR, FAR = 0.0397, 1000.0  # metres: the depths that a camera sees
MOST_DRONES = 64  # each needs a segmentation label of its own

SKY_LABEL, FLOOR_LABEL = 0, 32
OBJECT_LABELS = (56, 72, 88, 104)  # block, cube, duck, teddy


def observation_parts(observation: Observation) -> dict[str, Part]:
    if observation == "state":
        return {"vector": Part((KINEMATICS,), "float32")}
    if observation == "none":
        return {"vector": Part((1,), "float32")}
    return {"camera": Part((ROWS, COLUMNS, 3 if observation == "rgb" else 1), "uint8")}


def takes_frame(tick: int) -> bool:
    """Cameras run at half the control rate: at reset, then after ticks 1, 3, 5, ..."""
    return tick == 0 or tick % 2 == 1


def latest_frame(tick: int) -> int:
    """The tick whose frame is seen on this one."""
    return tick if takes_frame(tick) else tick - 1


def encode_depth(metres: Any) -> Any:
    """Distance along the line of sight (a number or an array) as a byte, finest where things are close."""
    return np.uint8(np.float32(255) / (np.float32(1) + metres) + np.float32(0.5))


def drone_labels(drones: int) -> UInt8[np.ndarray, "drone"]:
    """Segmentation labels, spread over the upper half of a byte so that a network can tell them apart."""
    return (255 - 128 // drones * np.arange(drones)).astype(np.uint8)

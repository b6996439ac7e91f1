"""What the cameras see: the sky, the floor, and drones and objects built from boxes."""

import math

import numpy as np

from majorrl_envs.drones.algebra import Vector
from majorrl_envs.drones.sensors import FLOOR_LABEL, SKY_LABEL

Colour = tuple[int, int, int]

# Where each field of a box's row begins.
CENTRE, HALF_SIZE, HEADING, TOP_INK, SIDE_INK = 0, 3, 6, 9, 10
LABEL_SHIFT = 24


def ink(colour: Colour, label: int = 0) -> int:
    """A pixel as one word: red in the lowest byte, then green, blue and the segmentation label."""
    return int.from_bytes(bytes([*colour, label]), "little")


def box(centre: Vector, size: Vector, degrees: float, top: Colour, side: Colour) -> list[float]:
    """A box turned about its z axis. Flat colours stand in for lighting."""
    yaw = math.radians(degrees)
    return [*centre, *(edge / 2 for edge in size), math.cos(yaw), math.sin(yaw), 0.0, ink(top), ink(side)]


SKY = ink((255, 255, 255), SKY_LABEL)
WHITE_TILE, BLUE_TILE = ink((222, 222, 222), FLOOR_LABEL), ink((150, 173, 208), FLOOR_LABEL)

DARK, GREY = (76, 76, 76), (95, 95, 95)
MOTORS = ((0.0321, 0.0335), (-0.0335, 0.0321), (-0.0321, -0.0335), (0.0335, -0.0321))
BLADE_DEGREES = (-43, 47, -34, 33)
DRONE = np.array(
    [
        box((0.0, 0.0, 0.008), (0.024, 0.028, 0.012), 1, DARK, GREY),
        *(box((0.0, 0.0, 0.002), (0.093, 0.005, 0.004), degrees, DARK, GREY) for degrees in (46, 136)),
        *(box((x, y, 0.0005), (0.007, 0.007, 0.022), 46, DARK, GREY) for x, y in MOTORS),
        *(
            box((x, y, 0.013), (0.045, 0.006, 0.0015), degrees, DARK, DARK)
            for (x, y), degrees in zip(MOTORS, BLADE_DEGREES, strict=True)
        ),
    ]
)
DRONE_RADIUS = 0.06  # of a sphere around all its boxes

# The objects as they come to rest, each around its own origin.
GREEN = (21, 150, 21), (16, 115, 16)
WHITE = (222, 222, 222), (168, 168, 168)
YELLOW = (220, 185, 0), (180, 150, 0)
RED = (215, 86, 86), (175, 70, 70)
BLOCK = [box((0.0, 0.0, 0.0), (0.1, 0.018, 0.018), 0, *GREEN)]
CUBE = [box((0.0, 0.0, 0.0), (0.05, 0.05, 0.05), 0, *WHITE)]
DUCK = [
    box((0.0, 0.0, 0.003), (0.064, 0.046, 0.036), 29, *YELLOW),
    box((-0.015, -0.008, 0.039), (0.038, 0.028, 0.036), 29, *YELLOW),
]
TEDDY = [
    box((0.0, -0.006, 0.0), (0.038, 0.044, 0.044), 3, *RED),
    box((-0.002, 0.034, -0.009), (0.034, 0.04, 0.024), 3, *RED),
    box((-0.003, 0.014, -0.005), (0.07, 0.012, 0.012), 17, *RED),
]
OBJECT_BOXES = np.array(BLOCK + CUBE + DUCK + TEDDY)
OBJECT_STARTS = np.cumsum([0, len(BLOCK), len(CUBE), len(DUCK), len(TEDDY)])
OBJECT_PLACES = np.array(
    [(1.0, 0.0, 0.009), (0.0, 1.0, 0.025), (-0.984, -0.02, 0.016), (0.07, -0.945, 0.027)]
)
OBJECT_RADIUS = 0.08
DROP_HEIGHT = 0.1  # they fall from here as an episode begins

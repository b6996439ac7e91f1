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
SHADED_TILES = ink((222, 222, 222), FLOOR_LABEL), ink((150, 173, 208), FLOOR_LABEL)
SUNLIT_TILES = ink((239, 239, 239), FLOOR_LABEL), ink((162, 186, 224), FLOOR_LABEL)
SUN = np.array([-50.0, 30.0, 100.0]) / math.hypot(50, 30, 100)
SUN_DISTANCE = 2.0
STRIPE_WIDTH = 0.021

DARK, GREY = (76, 76, 76), (100, 100, 100)
MOTORS = ((0.0326, 0.034), (-0.034, 0.0326), (-0.0326, -0.034), (0.034, -0.0326))
BLADE_DEGREES = (-40, 48, -34, 33)
DRONE = np.array(
    [
        box((0.0, 0.0, 0.008), (0.024, 0.026, 0.013), 1, DARK, GREY),
        *(box((0.0, 0.0, 0.002), (0.095, 0.007, 0.004), degrees, DARK, GREY) for degrees in (46, 136)),
        *(box((x, y, 0.0015), (0.0077, 0.0077, 0.02), 46, DARK, GREY) for x, y in MOTORS),
        *(
            box((x, y, 0.013), (0.045, 0.004, 0.0015), degrees, DARK, DARK)
            for (x, y), degrees in zip(MOTORS, BLADE_DEGREES, strict=True)
        ),
    ]
)

# The objects as they come to rest, each around its own origin.
GREEN = (21, 150, 21), (16, 115, 16)
WHITE = (222, 222, 222), (168, 168, 168)
YELLOW = (220, 185, 0), (180, 150, 0)
RED = (215, 86, 86), (175, 70, 70)
BLOCK = [box((0.0, 0.0, 0.0), (0.1, 0.018, 0.018), 0, *GREEN)]
CUBE = [box((0.0, 0.0, 0.0), (0.05, 0.05, 0.05), 0, *WHITE)]
DUCK = [
    box((0.0, 0.0, 0.003), (0.059, 0.042, 0.035), 29, *YELLOW),
    box((-0.015, -0.008, 0.039), (0.033, 0.025, 0.035), 29, *YELLOW),
]
TEDDY = [
    box((0.0, -0.006, 0.0), (0.036, 0.042, 0.04), 3, *RED),
    box((-0.002, 0.034, -0.009), (0.032, 0.038, 0.022), 3, *RED),
    box((-0.003, 0.014, -0.005), (0.07, 0.012, 0.012), 17, *RED),
]
OBJECT_BOXES = np.array(BLOCK + CUBE + DUCK + TEDDY)
OBJECT_STARTS = np.cumsum([0, len(BLOCK), len(CUBE), len(DUCK), len(TEDDY)])
OBJECT_PLACES = np.array(
    [(1.0, 0.0, 0.009), (0.0, 1.0, 0.025), (-0.984, -0.02, 0.016), (0.07, -0.945, 0.027)]
)
DROP_HEIGHT = 0.1  # they fall from here as an episode begins

BODY_RADIUS = 0.08  # of a sphere that holds any drone or object

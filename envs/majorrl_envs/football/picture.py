"""A match from above. Our team plays to the right, and a white ring marks each player under control."""

import numpy as np

from majorrl_envs.contract import Picture
from majorrl_envs.football.features import Pitch
from majorrl_envs.sketch import COLOURS, INK, NIGHT, SHADOW, Sketch

WIDTH, HEIGHT = 840, 544
METRE = 7.2  # pixels
UNITS = METRE * np.array([54.4, 83.6])  # the engine's two axes have different scales
MIDDLE = np.array([WIDTH, HEIGHT]) / 2
HALF_LENGTH, HALF_WIDTH = UNITS * (1, 0.42)
GRASS, CHALK, STRIPES = ("#2c6e3f", "#307845"), "#cfe6d4", 14


def draw(pitch: Pitch) -> Picture:
    """`pitch` holds one match, without the batch's axis."""
    sketch = Sketch(WIDTH, HEIGHT, GRASS[0])
    _ground(sketch)
    for team, colour, controlled in ((pitch.theirs, COLOURS[2], ()), (pitch.ours, COLOURS[0], pitch.players)):
        for number, player in enumerate(team):
            at = MIDDLE + UNITS * player[:2]
            sketch.line([at, at - 4 * UNITS * player[2:]], colour + "66", 4)
            if number in controlled:
                sketch.oval(at, 13, 13, None, INK)
            sketch.oval(at, 9, 9, colour, NIGHT, 1)
            sketch.text(at, str(number), 11, NIGHT)
    at, height = MIDDLE + UNITS * pitch.ball[:2], max(pitch.ball[2], 0)
    sketch.oval(at, 5, 3, SHADOW)
    sketch.oval(at - (0, METRE * height), 5, 5, INK, NIGHT, 1)
    return sketch.picture()


def _ground(sketch: Sketch) -> None:
    x, y = MIDDLE
    for stripe in range(0, STRIPES, 2):
        at = x + HALF_LENGTH * ((2 * stripe + 1) / STRIPES - 1)
        sketch.box((at, y), HALF_LENGTH / STRIPES, y, GRASS[1])
    sketch.box(MIDDLE, HALF_LENGTH, HALF_WIDTH, None, CHALK)
    sketch.line([(x, y - HALF_WIDTH), (x, y + HALF_WIDTH)], CHALK, 2)
    sketch.oval(MIDDLE, 9.15 * METRE, 9.15 * METRE, None, CHALK)
    for side in (-1, 1):
        for depth, half_width in ((16.5, 20.15), (5.5, 9.15), (-2.4, 3.7)):  # the two areas, and the goal
            at = x + side * (HALF_LENGTH - METRE * depth / 2)
            sketch.box((at, y), METRE * abs(depth) / 2, METRE * half_width, None, CHALK)
        sketch.oval((x + side * (HALF_LENGTH - 11 * METRE), y), 2, 2, CHALK)

"""A game's grid, with a colour for each plane."""

import numpy as np
from jaxtyping import UInt8

from majorrl_envs.contract import Picture
from majorrl_envs.sketch import COLOURS, DIM, INK, Sketch

CELL, EMPTY = 48, "#1e2230"
PLANES = (*COLOURS, INK, DIM)


def draw(planes: UInt8[np.ndarray, "row column plane"]) -> Picture:
    """Where planes share a cell, each is drawn inside the one before."""
    rows, columns, _ = planes.shape
    sketch = Sketch(CELL * columns, CELL * rows)
    for row, column in np.ndindex(rows, columns):
        colours = [PLANES[plane] for plane in planes[row, column].nonzero()[0]] or [EMPTY]
        for depth, colour in enumerate(colours):
            half = (CELL / 2 - 2) * (1 - depth / len(colours))
            sketch.box((CELL * (column + 0.5), CELL * (row + 0.5)), half, half, colour, radius=6)
    return sketch.picture()

"""A team seen from outside, beside what each of its cameras sees."""

import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, UInt8

from majorrl_envs.contract import Picture
from majorrl_envs.drones.algebra import axes_of, rotation_of
from majorrl_envs.drones.scene import MOTORS
from majorrl_envs.drones.sensors import COLUMNS, ROWS
from majorrl_envs.drones.tasks import NOBODY, Gap
from majorrl_envs.sketch import COLOURS, INK, NIGHT, SHADOW, Sketch

Places = Float[np.ndarray, "*place 3"]

WIDTH, HEIGHT, MARGIN = 480, 400, 45  # of the outside view
CAMERAS_WIDTH, GUTTER = 400, 4
TILES, TILE = ("#272d40", "#353d58"), 0.5  # metres
REACH = 5  # tiles, over which the floor fades out
ENLARGED = 1.6  # a drone is 9 cm across, and would be hard to make out
ROTOR = 0.023 * np.array([(math.cos(turn), math.sin(turn), 0) for turn in np.arange(14) * math.tau / 14])
HUBS = np.array([(x, y, 0.013) for x, y in MOTORS])

# The eye is behind the drones, a little to their left and above. Its axes are right, down and forward.
_FORWARD = np.array([0.85, -0.4, -0.36]) / math.hypot(0.85, 0.4, 0.36)
_RIGHT = np.cross(_FORWARD, (0, 0, 1)) / math.hypot(*_FORWARD[:2])
EYE = np.array([_RIGHT, np.cross(_FORWARD, _RIGHT), _FORWARD])
ON_THE_FLOOR = np.array([1, 1, 0])


class Lens:
    """It frames the first moment, and draws back only to keep a drone in sight."""

    def __init__(self, first: Places, since: Places) -> None:
        self.middle = (first.min(0) + first.max(0)) / 2
        everything = np.concatenate([first, since])
        self.distance = 2.5 + 2.5 * np.linalg.norm(everything - self.middle, axis=1).max()
        spread = np.abs(self._slopes(everything)).max(0) + 1e-6
        self.focus = min(*(np.array([WIDTH, HEIGHT]) / 2 - MARGIN) / spread, 320 * self.distance)

    def __call__(self, places: Places) -> Float[np.ndarray, "*place 2"]:
        pixels: np.ndarray = self._slopes(places) * self.focus + (WIDTH / 2, HEIGHT / 2)
        return pixels

    def _slopes(self, places: Places) -> np.ndarray:
        seen = (places - self.middle) @ EYE.T
        slopes: np.ndarray = seen[..., :2] / np.maximum(seen[..., 2:] + self.distance, 0.1)
        return slopes


def draw(
    trail: Float[np.ndarray, "moment drone 3"],
    attitudes: Float[np.ndarray, "drone 3"],
    gaps: Sequence[Gap],
    cameras: UInt8[np.ndarray, "drone row column channel"] | None,
) -> Picture:
    """The trail ends with the present. A ring marks where the task would have a drone be."""
    sketch = Sketch(WIDTH + (0 if cameras is None else CAMERAS_WIDTH), HEIGHT)
    first, now = trail[0], trail[-1]
    lens = Lens(np.concatenate([first, first * ON_THE_FLOOR, _goals(first, gaps)]), trail.reshape(-1, 3))
    _floor(sketch, lens)
    goals = _goals(now, gaps)
    for drone in np.argsort(-now @ EYE[2]):  # the farthest first
        colour, (body, foot, goal) = (
            _colour(drone),
            lens(np.array([now, now * ON_THE_FLOOR, goals])[:, drone]),
        )
        sketch.polygon(lens(now[drone] * ON_THE_FLOOR + 3 * ROTOR), SHADOW)
        sketch.line([body, foot], INK + "22")
        sketch.line(lens(trail[:, drone]), colour + "88", 2)
        sketch.line([body, goal], colour + "44")
        sketch.oval(goal, 6, 6, None, colour + "aa", 1)
        _drone(sketch, lens, now[drone], attitudes[drone], colour)
        sketch.text(body - (0, 22), str(drone), 12, colour)
    if cameras is not None:
        _cameras(sketch, cameras)
    return sketch.picture()


def _goals(positions: Places, gaps: Sequence[Gap]) -> Places:
    goals = positions.copy()
    for gap in gaps:
        goals[gap.drone, gap.axis] = gap.offset + (gap.other != NOBODY) * positions[gap.other, gap.axis]
    return goals


def _floor(sketch: Sketch, lens: Lens) -> None:
    tile = TILE * 2 ** max(0, round(math.log2(lens.distance / 8)))
    steps = np.arange(-REACH, REACH + 1)
    x, y = np.meshgrid(*(tile * (round(middle / tile) + steps) for middle in lens.middle[:2]))
    corners = lens(np.stack([x, y, 0 * x], axis=2))
    for row, column in np.ndindex(2 * REACH, 2 * REACH):
        around = corners[[row, row + 1, row + 1, row], [column, column, column + 1, column + 1]]
        nearness = max(0, 1 - math.dist((row + 0.5, column + 0.5), (REACH, REACH)) / (REACH + 0.5))
        sketch.polygon(around, f"{TILES[(row + column) % 2]}{round(255 * nearness):02x}")


def _drone(sketch: Sketch, lens: Lens, position: Places, attitude: Places, colour: str) -> None:
    axes = ENLARGED * np.array(axes_of(rotation_of(tuple(attitude))))
    hubs = position + HUBS @ axes
    for hub in hubs:
        sketch.limb([lens(position), lens(hub)], INK, 2.5)
        sketch.polygon(lens(hub + ROTOR @ axes), colour + "66", colour)
    sketch.oval(lens(position), 5, 4, colour)


def _cameras(sketch: Sketch, cameras: UInt8[np.ndarray, "drone row column channel"]) -> None:
    sketch.box((WIDTH + CAMERAS_WIDTH / 2, HEIGHT / 2), CAMERAS_WIDTH / 2, HEIGHT / 2, NIGHT)
    columns = math.ceil(math.sqrt(len(cameras)))
    rows, across = math.ceil(len(cameras) / columns), CAMERAS_WIDTH / columns / 2 - GUTTER
    down = across * ROWS / COLUMNS
    label = 22 if columns <= 4 else 0
    for drone, frame in enumerate(cameras):
        row, column = divmod(drone, columns)
        x = WIDTH + (2 * column + 1) * (across + GUTTER)
        y = HEIGHT / 2 + (2 * row + 1 - rows) * (down + GUTTER + label / 2) + label / 2
        sketch.paste((x, y), across, down, np.broadcast_to(frame, (ROWS, COLUMNS, 3)))
        sketch.box((x, y), across + 1, down + 1, None, _colour(drone), radius=3)
        if label:
            sketch.text((x - across, y - down - 12), f"drone {drone} sees", 13, _colour(drone), align=0)


def _colour(drone: int) -> str:
    return COLOURS[drone % len(COLOURS)]

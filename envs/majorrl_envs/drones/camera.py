"""The drones' cameras: a ray caster for a floor and boxes.

Camera coordinates are (right, up, forward). A camera never rolls, so a row of pixels meets the floor at
one depth; a box is tested only against the pixels that it could cover.
"""

import math

import numpy as np
from jaxtyping import Float, Int, UInt8, UInt32

from majorrl_envs.drones import scene
from majorrl_envs.drones.algebra import (
    UP,
    ZERO,
    Axes,
    Vector,
    add,
    axes_of,
    clip,
    cross,
    get,
    into,
    out_of,
    scale,
    subtract,
    unit,
)
from majorrl_envs.drones.body import FRAME_POSITION, FRAME_ROTATION, GRAVITY, Team, get_rotation
from majorrl_envs.drones.sensors import (
    COLUMNS,
    FAR,
    NEAR,
    OBJECT_LABELS,
    ROWS,
    encode_depth,
    latest_frame,
    takes_frame,
)
from majorrl_envs.drones.starts import FLOOR_EDGE
from majorrl_envs.drones.tasks import TICK_RATE
from majorrl_envs.jit import jitable, kernel

jitable(encode_depth)
jitable(takes_frame)
jitable(latest_frame)

Inks = UInt32[np.ndarray, "row column"]
Depths = Float[np.ndarray, "row column"]

RGB, DEPTH, SEGMENTATION = range(3)
MODES = {"rgb": RGB, "depth": DEPTH, "segmentation": SEGMENTATION}

EYE_HEIGHT = 0.0397
HALF_FIELD = math.radians(30)  # both ways, so pixels are not square
SPREAD = math.tan(HALF_FIELD)
RIGHTWARD = (SPREAD * (np.arange(COLUMNS) / (COLUMNS / 2) - 1)).astype(np.float32)
ROW_STEP = SPREAD / (ROWS / 2)
UPWARD = SPREAD - ROW_STEP * (np.arange(ROWS) + 1)
SUN_SINE, SUN_COSINE = np.float32(scene.SUN[2]), np.float32(math.hypot(*scene.SUN[:2]))
DOWNSUN = (-scene.SUN[:2] / SUN_COSINE).astype(np.float32)


@kernel
def render(
    teams: Float[np.ndarray, "env drone field"],
    ticks: Int[np.ndarray, "env"],
    labels: UInt8[np.ndarray, "drone"],
    mode: int,
    inks: Inks,
    depths: Depths,
    drawn: Int[np.ndarray, "env"],
    frames: UInt8[np.ndarray, "env drone byte"],
) -> None:
    """Update `frames`. `drawn` is the tick that each shows; `inks` and `depths` are working space."""
    for env in range(len(teams)):
        tick = latest_frame(ticks[env])
        if drawn[env] != tick:
            drawn[env] = tick
            for viewer in range(len(labels)):
                draw_view(teams[env], viewer, tick / TICK_RATE, labels, inks, depths)
                develop(inks, depths, mode, frames[env, viewer])


@jitable
def draw_view(
    team: Team, viewer: int, seconds: float, labels: UInt8[np.ndarray, "drone"], inks: Inks, depths: Depths
) -> None:
    eye = add(get(team[viewer], FRAME_POSITION), UP, EYE_HEIGHT)
    nose = axes_of(get_rotation(team[viewer], FRAME_ROTATION))[0]
    forward = unit(add(nose, UP, -EYE_HEIGHT / FAR), nose)  # aimed at a far point on the body's x axis
    right = unit(cross(forward, UP), (0.0, -1.0, 0.0))
    camera = right, cross(right, forward), forward
    draw_floor(eye, camera, inks, depths)

    for body in range(len(team) + len(OBJECT_LABELS)):
        if body < len(team):
            boxes, label = scene.DRONE[:], int(labels[body])
            place, rotation = get(team[body], FRAME_POSITION), get_rotation(team[body], FRAME_ROTATION)
        else:
            index = body - len(team)
            boxes = scene.OBJECT_BOXES[scene.OBJECT_STARTS[index] : scene.OBJECT_STARTS[index + 1]]
            label, resting = OBJECT_LABELS[index], scene.OBJECT_PLACES[index]
            height = max(resting[2], scene.DROP_HEIGHT - 0.5 * GRAVITY * seconds * seconds)
            place, rotation = (resting[0], resting[1], height), (1.0, ZERO)
        origin = into(camera, subtract(place, eye))
        outside = (max(abs(origin[0]), abs(origin[1])) - SPREAD * origin[2]) * math.cos(HALF_FIELD)
        if outside < scene.BODY_RADIUS:
            x, y, z = axes_of(rotation)
            axes = into(camera, x), into(camera, y), into(camera, z)
            for index in range(len(boxes)):
                draw_box(boxes[index], origin, axes, label, inks, depths)


@jitable
def draw_floor(eye: Vector, camera: Axes, inks: Inks, depths: Depths) -> None:
    right, up, forward = camera
    for row in range(ROWS):
        ray = add(forward, up, UPWARD[row])
        depth = -eye[2] / ray[2]
        if not NEAR <= depth < FAR:
            for column in range(COLUMNS):
                inks[row, column], depths[row, column] = scene.SKY, FAR
            continue
        middle, across = add(eye, ray, depth), scale(right, depth)
        for column in range(COLUMNS):
            x = np.float32(middle[0]) + np.float32(across[0]) * RIGHTWARD[column]
            y = np.float32(middle[1]) + np.float32(across[1]) * RIGHTWARD[column]
            white, blue = scene.SUNLIT_TILES if sunlit(x, y) else scene.SHADED_TILES
            tile = blue if np.int32(np.floor(x) + np.floor(y)) & 1 else white
            on_floor = max(abs(x), abs(y)) < np.float32(FLOOR_EDGE)
            inks[row, column] = tile if on_floor else scene.SKY
            depths[row, column] = np.float32(depth) if on_floor else np.float32(FAR)


@jitable
def sunlit(x: np.float32, y: np.float32) -> bool:
    """Whether pybullet lights this point of the floor.

    It casts shadows from a picture that the sun takes with the drone's own camera. In so coarse a picture
    the floor shades itself, but for a stripe at the start of each row, and all that lies before the first.
    """
    downsun = x * DOWNSUN[0] + y * DOWNSUN[1]
    upward = downsun * SUN_SINE / (np.float32(scene.SUN_DISTANCE) + downsun * SUN_COSINE)
    row = np.floor(upward * np.float32(1 / ROW_STEP))
    upward = min(max(row, np.float32(-ROWS / 2)), np.float32(ROWS / 2 - 1)) * np.float32(ROW_STEP)
    row_start = np.float32(scene.SUN_DISTANCE) * upward / (SUN_SINE - upward * SUN_COSINE)
    return bool(downsun < row_start + np.float32(scene.STRIPE_WIDTH))


@jitable
def draw_box(
    box: Float[np.ndarray, "field"], origin: Vector, body: Axes, label: int, inks: Inks, depths: Depths
) -> None:
    """Draw one box of a body, whose `origin` and axes are in camera coordinates."""
    centre, half = add(origin, out_of(body, get(box, scene.CENTRE)), 1.0), get(box, scene.HALF_SIZE)
    x, z = out_of(body, get(box, scene.HEADING)), body[2]
    y = cross(z, x)
    extent = out_of((magnitudes(x), magnitudes(y), magnitudes(z)), half)
    nearest, farthest = max(centre[2] - extent[2], NEAR), centre[2] + extent[2]
    if farthest < NEAR:
        return
    left, right = pixel_span(centre[0], extent[0], nearest, farthest, COLUMNS / 2, 0.0)
    top, bottom = pixel_span(-centre[1], extent[1], nearest, farthest, ROWS / 2, 1.0)
    top_ink = int(box[scene.TOP_INK]) | label << scene.LABEL_SHIFT
    side_ink = int(box[scene.SIDE_INK]) | label << scene.LABEL_SHIFT
    middle = into((x, y, z), centre)
    for row in range(top, bottom):
        for column in range(left, right):
            ray = into((x, y, z), (np.float64(RIGHTWARD[column]), UPWARD[row], 1.0))
            enter_x, leave_x = slab(middle[0], half[0], ray[0])
            enter_y, leave_y = slab(middle[1], half[1], ray[1])
            enter_z, leave_z = slab(middle[2], half[2], ray[2])
            enter, leave = max(max(enter_x, enter_y), enter_z), min(min(leave_x, leave_y), leave_z)
            if NEAR <= enter <= leave and enter < depths[row, column]:
                depths[row, column] = enter
                inks[row, column] = top_ink if enter == enter_z else side_ink


@jitable
def magnitudes(a: Vector) -> Vector:
    return abs(a[0]), abs(a[1]), abs(a[2])


@jitable
def pixel_span(
    centre: float, extent: float, nearest: float, farthest: float, half_count: float, shift: float
) -> tuple[int, int]:
    """The range of pixels whose rays can pass within `extent` of `centre`, between two depths."""
    low = min((centre - extent) / nearest, (centre - extent) / farthest)
    high = max((centre + extent) / nearest, (centre + extent) / farthest)
    first, last = (low / SPREAD + 1.0) * half_count - shift, (high / SPREAD + 1.0) * half_count - shift
    return math.ceil(clip(first, 0.0, 2.0 * half_count)), math.ceil(clip(last, 0.0, 2.0 * half_count))


@jitable
def slab(middle: float, half: float, slope: float) -> tuple[float, float]:
    """The depths at which a ray enters and leaves the space between two opposite faces."""
    inverse = 1.0 / slope
    one, other = (middle - half) * inverse, (middle + half) * inverse
    return min(one, other), max(one, other)


@jitable
def develop(inks: Inks, depths: Depths, mode: int, frame: UInt8[np.ndarray, "byte"]) -> None:
    for row in range(ROWS):
        start = row * COLUMNS
        if mode == RGB:
            for column in range(COLUMNS):
                pixel, at = inks[row, column], 3 * (start + column)
                frame[at], frame[at + 1], frame[at + 2] = pixel, pixel >> 8, pixel >> 16
        elif mode == DEPTH:
            for column in range(COLUMNS):
                frame[start + column] = encode_depth(depths[row, column])
        else:
            for column in range(COLUMNS):
                frame[start + column] = inks[row, column] >> scene.LABEL_SHIFT

"""Vectors and rotations as tuples, which compiled code keeps in registers."""

import math

import numpy as np
from jaxtyping import Float

from majorrl_envs.jit import jitable

Vector = tuple[float, float, float]
Axes = tuple[Vector, Vector, Vector]  # a frame's x, y and z, in the coordinates of the frame around it
Quaternion = tuple[float, Vector]

ZERO = (0.0, 0.0, 0.0)
UP = (0.0, 0.0, 1.0)


@jitable
def get(row: Float[np.ndarray, "field"], at: int) -> Vector:
    return row[at], row[at + 1], row[at + 2]


@jitable
def put(row: Float[np.ndarray, "field"], at: int, vector: Vector) -> None:
    row[at], row[at + 1], row[at + 2] = vector


@jitable
def clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


@jitable
def add(a: Vector, b: Vector, times: float) -> Vector:
    """`a` plus `times` times `b`."""
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@jitable
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@jitable
def scale(a: Vector, factor: float) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@jitable
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jitable
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@jitable
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@jitable
def unit(a: Vector, otherwise: Vector) -> Vector:
    """The direction of `a`, or `otherwise` if it has none."""
    size = length(a)
    return scale(a, 1.0 / size) if size > 0.0 else otherwise


@jitable
def flatten(a: Vector, normal: Vector) -> Vector:
    """`a` without its part along a unit vector."""
    return add(a, normal, -dot(a, normal))


@jitable
def into(axes: Axes, a: Vector) -> Vector:
    """An outer vector, in the frame's own coordinates."""
    return dot(axes[0], a), dot(axes[1], a), dot(axes[2], a)


@jitable
def out_of(axes: Axes, a: Vector) -> Vector:
    return add(add(scale(axes[0], a[0]), axes[1], a[1]), axes[2], a[2])


@jitable
def axes_of(rotation: Quaternion) -> Axes:
    w, (x, y, z) = rotation
    return (
        (1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y + w * z), 2.0 * (x * z - w * y)),
        (2.0 * (x * y - w * z), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z + w * x)),
        (2.0 * (x * z + w * y), 2.0 * (y * z - w * x), 1.0 - 2.0 * (x * x + y * y)),
    )


@jitable
def attitude_of(axes: Axes) -> Vector:
    """Roll, pitch and yaw, where R = Rz(yaw) Ry(pitch) Rx(roll)."""
    x, y, z = axes
    return math.atan2(y[2], z[2]), math.asin(clip(-x[2], -1.0, 1.0)), math.atan2(x[1], x[0])


@jitable
def turn(rotation: Quaternion, angles: Vector) -> Quaternion:
    """A rotation followed by a turn of under a radian about the outer vector `angles`."""
    half_squared = 0.25 * dot(angles, angles)
    cosine = 1.0 - half_squared * (1 / 2 - half_squared * (1 / 24 - half_squared * (1 / 720)))
    sine = scale(angles, 0.5 - half_squared * (1 / 12 - half_squared * (1 / 240)))
    w, v = rotation
    w, v = cosine * w - dot(sine, v), add(add(cross(sine, v), v, cosine), sine, w)
    rescale = 1.5 - 0.5 * (w * w + dot(v, v))  # one Newton step keeps the length at one
    return rescale * w, scale(v, rescale)


@jitable
def rotation_of(attitude: Vector) -> Quaternion:
    roll, pitch, yaw = scale(attitude, 0.5)
    cr, cp, cy = math.cos(roll), math.cos(pitch), math.cos(yaw)
    sr, sp, sy = math.sin(roll), math.sin(pitch), math.sin(yaw)
    vector = sr * cp * cy - cr * sp * sy, cr * sp * cy + sr * cp * sy, cr * cp * sy - sr * sp * cy
    return cr * cp * cy + sr * sp * sy, vector

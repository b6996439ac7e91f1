"""A Crazyflie 2.x as a rigid body, and the row of numbers that holds its state."""

import numpy as np
from jaxtyping import Float

from majorrl_envs.drones.algebra import (
    UP,
    Axes,
    Quaternion,
    Vector,
    add,
    axes_of,
    clip,
    cross,
    dot,
    get,
    length,
    out_of,
    put,
    scale,
    turn,
)
from majorrl_envs.drones.tasks import TICK_RATE
from majorrl_envs.jit import jitable

Drone = Float[np.ndarray, "field"]
Team = Float[np.ndarray, "drone field"]

# Where each field of a drone's row begins. Vectors are in world coordinates unless marked.
POSITION, ATTITUDE, VELOCITY, SPIN = 0, 3, 6, 9  # the kinematics that agents may observe
ROTATION = 12  # a quaternion
THRUST_AXIS = 16
LEVERAGE = 19  # the sum of each rotor's thrust times its place on the body
THRUST, YAW_TORQUE = 22, 23
LAST_ATTITUDE, YAW_INTEGRAL = 24, 27  # the controller's memory
FRAME_POSITION, FRAME_ROTATION = 28, 31  # the pose when the cameras last took a frame
FIELDS = 35

SUBSTEPS = 5
SUBSTEP = 1 / (TICK_RATE * SUBSTEPS)  # seconds
GRAVITY = 9.8
MASS = 0.027
TILT_INERTIA, YAW_INERTIA = 1.4e-5, 2.17e-5
DAMPING = 0.04
FASTEST = 100.0  # Bullet's limit on each component of velocity and spin


@jitable
def get_rotation(drone: Drone, at: int) -> Quaternion:
    return drone[at], get(drone, at + 1)


@jitable
def put_rotation(drone: Drone, at: int, rotation: Quaternion) -> None:
    drone[at] = rotation[0]
    put(drone, at + 1, rotation[1])


@jitable
def body_axes(drone: Drone) -> Axes:
    return axes_of(get_rotation(drone, ROTATION))


@jitable
def over_inertia(torque: Vector, body_z: Vector) -> Vector:
    """The inverse inertia times a world vector. The body is symmetric about its z axis."""
    along = dot(torque, body_z) * (1 / YAW_INERTIA - 1 / TILT_INERTIA)
    return add(scale(torque, 1 / TILT_INERTIA), body_z, along)


@jitable
def speed_up(velocity: Vector, acceleration: Vector) -> Vector:
    damped = add(acceleration, velocity, -DAMPING * (1.0 + length(velocity)))
    x, y, z = add(velocity, damped, SUBSTEP)
    return clip(x, -FASTEST, FASTEST), clip(y, -FASTEST, FASTEST), clip(z, -FASTEST, FASTEST)


@jitable
def accelerate(drone: Drone) -> None:
    """Apply one substep of the rotors, gravity and damping to the velocities."""
    axes, spin, thrust_axis = body_axes(drone), get(drone, SPIN), get(drone, THRUST_AXIS)
    acceleration = add(scale(UP, -GRAVITY), thrust_axis, drone[THRUST] * (1 / MASS))
    torque = add(cross(out_of(axes, get(drone, LEVERAGE)), thrust_axis), thrust_axis, drone[YAW_TORQUE])
    gyroscopic = (YAW_INERTIA - TILT_INERTIA) * dot(spin, axes[2])
    torque = add(torque, cross(axes[2], spin), gyroscopic)
    put(drone, VELOCITY, speed_up(get(drone, VELOCITY), acceleration))
    put(drone, SPIN, speed_up(spin, over_inertia(torque, axes[2])))
    put(drone, THRUST_AXIS, axes[2])  # in Bullet, rotors push along the previous substep's axis


@jitable
def move(drone: Drone) -> None:
    """Apply one substep of the velocities to the pose."""
    put(drone, POSITION, add(get(drone, POSITION), get(drone, VELOCITY), SUBSTEP))
    put_rotation(drone, ROTATION, turn(get_rotation(drone, ROTATION), scale(get(drone, SPIN), SUBSTEP)))

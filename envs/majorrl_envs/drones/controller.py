"""The velocity controller: from an action to the thrust of four rotors.

It is a cascaded PID whose position target is always the current position, so only the velocity and
attitude terms ever act.
"""

import math

import numpy as np
from jaxtyping import Float

from majorrl_envs.drones.algebra import (
    ZERO,
    Axes,
    Vector,
    clip,
    cross,
    dot,
    get,
    put,
    scale,
    subtract,
    unit,
)
from majorrl_envs.drones.body import (
    ATTITUDE,
    GRAVITY,
    LAST_ATTITUDE,
    LEVERAGE,
    MASS,
    THRUST,
    VELOCITY,
    YAW_INTEGRAL,
    YAW_TORQUE,
    Drone,
    body_axes,
)
from majorrl_envs.drones.tasks import TICK_RATE
from majorrl_envs.jit import jitable

TOP_SPEED = 0.25  # metres a second
SIDEWAYS_GAIN, CLIMB_GAIN = 0.2, 0.5  # newtons for each metre a second of error

# The attitude loop works in PWM counts.
TILT_P, TILT_D = 70_000.0, 20_000.0
YAW_P, YAW_I, YAW_D = 60_000.0, 500.0, 12_000.0
MOST_EFFORT = 3200.0
LEAST_PWM, MOST_PWM = 20_000.0, 65_535.0
RPM_PER_PWM, RPM_AT_NO_PWM = 0.2685, 4070.3

THRUST_PER_RPM2, TORQUE_PER_RPM2 = 3.16e-10, 7.94e-12
ROTOR_OFFSET = 0.028
# The signs of each rotor's x, y and yaw torque.
ROTORS = ((1.0, -1.0, -1.0), (-1.0, -1.0, 1.0), (-1.0, 1.0, -1.0), (1.0, 1.0, 1.0))


@jitable
def control(drone: Drone, action: Float[np.ndarray, "4"]) -> None:
    """Set the rotors for the next tick."""
    axes = body_axes(drone)
    error = subtract(wanted_velocity(action), get(drone, VELOCITY))
    force = SIDEWAYS_GAIN * error[0], SIDEWAYS_GAIN * error[1], CLIMB_GAIN * error[2] + MASS * GRAVITY
    effort = attitude_effort(drone, attitude_error(axes, force))
    drive_rotors(drone, max(0.0, dot(force, axes[2])), effort)


@jitable
def wanted_velocity(action: Float[np.ndarray, "4"]) -> Vector:
    """Rounded to float32 where gym-pybullet-drones rounds: the flight is chaotic, so even that shows."""
    x, y, z = clipped(action[0]), clipped(action[1]), clipped(action[2])
    size = np.sqrt(np.float32(np.float64(x * x) + y * y + z * z))
    if size == 0:
        return ZERO
    speed = np.float32(TOP_SPEED) * abs(clipped(action[3]))
    return np.float64(x / size * speed), np.float64(y / size * speed), np.float64(z / size * speed)


@jitable
def clipped(value: float) -> np.float32:
    return np.float32(clip(value, -1.0, 1.0))


@jitable
def attitude_error(axes: Axes, force: Vector) -> Vector:
    """How far the body is turned from pointing its z along `force`, at its present heading."""
    x, y, z = axes
    wanted_z = unit(force, z)
    wanted_y = unit(cross(wanted_z, (x[0], x[1], 0.0)), y)
    wanted_x = cross(wanted_y, wanted_z)
    return (
        dot(wanted_z, y) - dot(wanted_y, z),
        dot(wanted_x, z) - dot(wanted_z, x),
        dot(wanted_y, x) - dot(wanted_x, y),
    )


@jitable
def attitude_effort(drone: Drone, error: Vector) -> Vector:
    attitude = get(drone, ATTITUDE)
    # As in gym-pybullet-drones, the difference is not wrapped: passing a yaw of pi gives a kick.
    rate = scale(subtract(attitude, get(drone, LAST_ATTITUDE)), float(TICK_RATE))
    put(drone, LAST_ATTITUDE, attitude)
    drone[YAW_INTEGRAL] += error[2] / TICK_RATE
    return (
        clip(-TILT_P * error[0] - TILT_D * rate[0], -MOST_EFFORT, MOST_EFFORT),
        clip(-TILT_P * error[1] - TILT_D * rate[1], -MOST_EFFORT, MOST_EFFORT),
        clip(-YAW_P * error[2] - YAW_D * rate[2] - YAW_I * drone[YAW_INTEGRAL], -MOST_EFFORT, MOST_EFFORT),
    )


@jitable
def drive_rotors(drone: Drone, wanted_thrust: float, effort: Vector) -> None:
    base = (math.sqrt(wanted_thrust / (4 * THRUST_PER_RPM2)) - RPM_AT_NO_PWM) / RPM_PER_PWM
    thrust = along_x = along_y = twist = 0.0
    for x, y, yaw in ROTORS:
        pwm = clip(base + dot((0.5 * y, -0.5 * x, yaw), effort), LEAST_PWM, MOST_PWM)
        rpm = RPM_PER_PWM * pwm + RPM_AT_NO_PWM
        push = THRUST_PER_RPM2 * rpm * rpm
        thrust, along_x, along_y, twist = (
            thrust + push,
            along_x + x * push,
            along_y + y * push,
            twist + yaw * push,
        )
    drone[THRUST] = thrust
    drone[YAW_TORQUE] = twist * (TORQUE_PER_RPM2 / THRUST_PER_RPM2)
    put(drone, LEVERAGE, (ROTOR_OFFSET * along_x, ROTOR_OFFSET * along_y, 0.0))

"""Contact with the floor and between drones, which collide as flat cylinders.

Points on the cylinders' rims stand for their surfaces. Contacts are inelastic, have Coulomb friction, and
are solved by sequential impulses.
"""

import math

import numpy as np
from jaxtyping import Float

from majorrl_envs.drones.algebra import (
    UP,
    ZERO,
    Vector,
    add,
    cross,
    dot,
    flatten,
    get,
    length,
    out_of,
    put,
    scale,
    subtract,
    unit,
)
from majorrl_envs.drones.body import (
    MASS,
    POSITION,
    SPIN,
    SUBSTEP,
    THRUST_AXIS,
    VELOCITY,
    Drone,
    Team,
    body_axes,
    over_inertia,
)
from majorrl_envs.jit import jitable

Contact = Float[np.ndarray, "field"]
Contacts = Float[np.ndarray, "contact field"]

# Where each field of a contact's row begins. The normal and the impulse push FIRST away from SECOND.
FIRST, SECOND, POINT, NORMAL, GAP, IMPULSE, CONTACT_FIELDS = 0, 1, 2, 5, 8, 9, 12
FLOOR = -1
CONTACTS_PER_DRONE = 32

RADIUS, HALF_HEIGHT = 0.061, 0.0135  # with Bullet's margin of a millimetre
REACH = math.hypot(RADIUS, HALF_HEIGHT)
SKIN = 0.002  # points this close count as contacts, so that they stop at the surface
RIM = np.array([(math.cos(angle), math.sin(angle)) for angle in np.arange(16) * math.tau / 16])
FLOOR_FRICTION = 0.5
DRONE_FRICTION = 0.3  # nominally 0.25; with this, stacked drones slide and crash as often as in Bullet
RECOVERY = 0.08  # the share of an overlap that one substep undoes
MOST_SWEEPS = 10
SETTLED = 1e-6  # newton seconds


@jitable
def collide(team: Team, contacts: Contacts) -> None:
    """Change the velocities so that the next move goes through nothing. `contacts` is working space."""
    count = 0
    for first in range(len(team)):
        position = get(team[first], POSITION)
        if position[2] < REACH + SKIN:
            count = touch_floor(team, first, contacts, count)
        for second in range(len(team)):
            apart = subtract(position, get(team[second], POSITION))
            if second != first and dot(apart, apart) < (2 * REACH + SKIN) ** 2:
                count = touch_drone(team, first, second, contacts, count)
    for _ in range(MOST_SWEEPS):
        change = 0.0
        for index in range(count):
            change = max(change, resolve(team, contacts[index]))
        if change < SETTLED:
            break


@jitable
def touch_floor(team: Team, first: int, contacts: Contacts, count: int) -> int:
    """Test four points of the lower rim, beginning with its lowest."""
    x, _, z = body_axes(team[first])
    sideways = unit(cross(z, UP), x)
    downhill = cross(z, sideways)
    centre = add(get(team[first], POSITION), z, -math.copysign(HALF_HEIGHT, z[2]))
    for index in range(0, len(RIM), len(RIM) // 4):
        point = add(add(centre, downhill, RADIUS * RIM[index, 0]), sideways, RADIUS * RIM[index, 1])
        count = note(contacts, count, first, FLOOR, point, UP, point[2])
    return count


@jitable
def touch_drone(team: Team, first: int, second: int, contacts: Contacts, count: int) -> int:
    """Test both rims of the first drone against the cap or the side of the second."""
    axes, (across, _, axis) = body_axes(team[first]), body_axes(team[second])
    apart = subtract(get(team[first], POSITION), get(team[second], POSITION))
    # One face serves the whole pair. Chosen point by point, stacked drones would catch on each other's rims.
    cap, side = scale(axis, math.copysign(1.0, dot(apart, axis))), unit(flatten(apart, axis), across)
    cap_gap = dot(apart, cap) - HALF_HEIGHT - half_width(axes[2], cap)
    stacked = cap_gap > dot(apart, side) - RADIUS - half_width(axes[2], side)
    for height in (-HALF_HEIGHT, HALF_HEIGHT):
        for index in range(len(RIM)):
            offset = add(apart, out_of(axes, (RADIUS * RIM[index, 0], RADIUS * RIM[index, 1], height)), 1.0)
            radial, past_cap = flatten(offset, axis), dot(offset, cap) - HALF_HEIGHT
            if -2 * HALF_HEIGHT - SKIN < past_cap < SKIN and dot(radial, radial) < (RADIUS + SKIN) ** 2:
                normal, gap = (cap, past_cap) if stacked else (unit(radial, side), length(radial) - RADIUS)
                point = add(get(team[second], POSITION), offset, 1.0)
                count = note(contacts, count, first, second, point, normal, gap)
    return count


@jitable
def half_width(axis: Vector, direction: Vector) -> float:
    """How far a cylinder around `axis` reaches in a direction."""
    return HALF_HEIGHT * abs(dot(axis, direction)) + RADIUS * length(cross(axis, direction))


@jitable
def note(
    contacts: Contacts, count: int, first: int, second: int, point: Vector, normal: Vector, gap: float
) -> int:
    if gap > SKIN or count == len(contacts):
        return count
    contact = contacts[count]
    contact[FIRST], contact[SECOND], contact[GAP] = first, second, gap
    put(contact, POINT, point)
    put(contact, NORMAL, normal)
    put(contact, IMPULSE, ZERO)
    return count + 1


@jitable
def resolve(team: Team, contact: Contact) -> float:
    """Correct one contact's impulse, given all the others. Returns the size of the correction."""
    normal, before, gap = get(contact, NORMAL), get(contact, IMPULSE), contact[GAP]
    velocity, mobility = response(team, contact, normal)
    least_speed = -gap / SUBSTEP * (1.0 if gap > 0.0 else RECOVERY)
    pressed = dot(before, normal)
    pressing = max(0.0, pressed + (least_speed - dot(velocity, normal)) / mobility)
    if pressed == 0.0 and pressing == 0.0:
        return 0.0

    slip = flatten(velocity, normal)
    _, mobility = response(team, contact, unit(slip, normal))
    friction = add(flatten(before, normal), slip, -1.0 / mobility)
    grip = pressing * (FLOOR_FRICTION if contact[SECOND] == FLOOR else DRONE_FRICTION)
    after = add(scale(normal, pressing), unit(friction, ZERO), min(length(friction), grip))

    change, point = subtract(after, before), get(contact, POINT)
    put(contact, IMPULSE, after)
    push(team[int(contact[FIRST])], point, change)
    if contact[SECOND] != FLOOR:
        push(team[int(contact[SECOND])], point, scale(change, -1.0))
    return length(change)


@jitable
def response(team: Team, contact: Contact, direction: Vector) -> tuple[Vector, float]:
    """The relative velocity at a contact, and the speed it gains from a unit impulse in `direction`."""
    velocity, mobility = ZERO, 0.0
    for index, sign in ((contact[FIRST], 1.0), (contact[SECOND], -1.0)):
        if index != FLOOR:
            drone = team[int(index)]
            arm = subtract(get(contact, POINT), get(drone, POSITION))
            velocity = add(velocity, add(get(drone, VELOCITY), cross(get(drone, SPIN), arm), 1.0), sign)
            torque = cross(arm, direction)
            mobility += 1 / MASS + dot(torque, over_inertia(torque, get(drone, THRUST_AXIS)))
    return velocity, mobility


@jitable
def push(drone: Drone, point: Vector, impulse: Vector) -> None:
    torque = cross(subtract(point, get(drone, POSITION)), impulse)
    put(drone, VELOCITY, add(get(drone, VELOCITY), impulse, 1 / MASS))
    put(drone, SPIN, add(get(drone, SPIN), over_inertia(torque, get(drone, THRUST_AXIS)), 1.0))

"""A fighter's body, posed by what it is doing."""

import math
from typing import NamedTuple

from majorrl_envs.arena.records import Record
from majorrl_envs.arena.roster import Move
from majorrl_envs.sketch import NIGHT, Sketch

Offset = tuple[float, float]  # pixels ahead of the place where it stands, and above it


class Pose(NamedTuple):
    head: Offset = (5, 88)
    hip: Offset = (0, 38)
    hands: tuple[Offset, Offset] = ((27, 66), (15, 56))  # the farther of each pair comes first
    feet: tuple[Offset, Offset] = ((15, 0), (-14, 0))


LUNGE = ((24, 0), (-24, 0))
FALLEN = Pose((-50, 11), (-2, 8), ((-20, 22), (-14, 6)), ((32, 6), (36, 3)))
REELING = Pose((-19, 84), (-3, 37), ((14, 76), (8, 50)), ((18, 4), (-14, 0)))
WINDING_UP = Pose((-6, 85), (-3, 35), ((20, 64), (-24, 62)))
CASTING = Pose((3, 89), hands=((26, 94), (-20, 94)))
BRACED = Pose((1, 80), (-4, 32), ((21, 80), (19, 66)), LUNGE)
REACHING = Pose((15, 83), (3, 34), ((48, 68), (46, 52)), LUNGE)
BY_KIND = {
    "strike": Pose((16, 84), (4, 35), ((-6, 58), (52, 60)), LUNGE),
    "grab": REACHING,
    "shot": REACHING,
    "guard": BRACED,
    "counter": BRACED,
    "dash": Pose((26, 74), (0, 34), ((-14, 62), (-18, 50)), ((20, 6), (-32, 10))),
}


def pose_of(fighter: Record, move: Move | None, ticks: float) -> Pose:
    if fighter.down or not fighter.health:
        return FALLEN
    if fighter.stun:
        return REELING
    if move and fighter.age < move.startup:
        return WINDING_UP
    if move and fighter.age <= move.startup + move.active:
        return BY_KIND.get(move.kind, CASTING)
    if fighter.shift_x or fighter.shift_y:
        stride, lift = 19 * math.cos(1.2 * ticks), 7 * math.sin(1.2 * ticks)
        return Pose(head=(8, 88), feet=((stride, max(-lift, 0)), (-stride, max(lift, 0))))
    return Pose()


def draw_figure(sketch: Sketch, at: Offset, facing: int, pose: Pose, colour: str, band: str) -> None:
    def place(offset: Offset) -> Offset:
        return at[0] + facing * offset[0], at[1] - offset[1]

    def limb(root: Offset, end: Offset, bend: Offset, colour: str, width: float) -> None:
        joint = (root[0] + end[0]) / 2 + bend[0], (root[1] + end[1]) / 2 + bend[1]
        sketch.limb([place(root), place(joint), place(end)], colour, width)

    (x, y), (hip_x, hip_y) = pose.head, pose.hip
    shoulder = x + 0.42 * (hip_x - x), y + 0.42 * (hip_y - y)
    for hand, foot, shade in zip(pose.hands, pose.feet, (_darker(colour), colour), strict=True):
        limb(pose.hip, foot, (6, 1), shade, 10)
        if shade == colour:
            sketch.limb([place(pose.hip), place(shoulder)], colour, 19)
        limb(shoulder, hand, (-1, -8), shade, 8)
        sketch.oval(place(hand), 6, 6, band)
    sketch.oval(place(pose.head), 12, 12, colour)
    sketch.limb([place((x + 10, y + 5)), place((x - 11, y + 5)), place((x - 21, y - 1))], band, 4)
    sketch.oval(place((x + 6, y - 1)), 2, 2, NIGHT)


def _darker(colour: str) -> str:
    return "#" + bytes(level * 2 // 3 for level in bytes.fromhex(colour[1:7])).hex()

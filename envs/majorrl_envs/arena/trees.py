"""Behaviour trees, and how one is flattened into a table that compiled code can walk."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from majorrl_envs.arena.records import record

DONE = -1  # in place of a next leaf


class Sense(IntEnum):
    """What a tree may ask. It knows no more than a policy observes, and the other fighter just as late."""

    CHANCE = 0  # from 0 to 99, anew for each leaf and tick
    GAP = 1
    HEALTH = 2  # percent
    ROOM = 3  # behind the fighter
    LANDED = 4
    GUARDED = 5
    COMBO = 6  # hits taken
    FOE_SAFE = 7  # ticks for which the other cannot be hit
    FOE_OPEN = 8  # ticks for which it cannot answer
    FOE_WINDUP = 9  # ticks until its move is active
    FOE_GUARDS = 10
    MISSILE = 11  # ticks until one in its lane arrives, or 99


class Deed(IntEnum):
    """What a leaf does. One that is not legal now fails."""

    TEST = 0
    PRESS = 1
    AIM = 2  # press, if the move would reach
    APPROACH = 3
    RETREAT = 4
    SIDESTEP = 5


@dataclass(frozen=True)
class Leaf:
    deed: Deed
    subject: int = 0  # a sense or a button
    low: int = 0
    high: int = 0


@dataclass(frozen=True)
class Branch:
    children: tuple["Node", ...]
    needs_all: bool


Node = Leaf | Branch
LEAF = record("deed subject low high on_success on_failure")


def selector(*children: Node) -> Branch:
    """Tries its children until one succeeds."""
    return Branch(children, needs_all=False)


def sequence(*children: Node) -> Branch:
    """Goes through its children until one fails."""
    return Branch(children, needs_all=True)


def when(sense: Sense, at_least: int = 0, at_most: int = 10_000) -> Leaf:
    return Leaf(Deed.TEST, sense, at_least, at_most)


def chance(percent: int) -> Leaf:
    return when(Sense.CHANCE, at_most=percent - 1)


def press(button: int) -> Leaf:
    return Leaf(Deed.PRESS, button)


def aim(button: int) -> Leaf:
    return Leaf(Deed.AIM, button)


def flatten(trees: list[Node]) -> tuple[Any, Any]:
    """The leaves, each with the next one to visit on success and on failure, and each tree's first leaf."""
    leaves: list[tuple[int, ...]] = []

    def add(node: Node, on_success: int, on_failure: int) -> int:
        if isinstance(node, Leaf):
            leaves.append((node.deed, node.subject, node.low, node.high, on_success, on_failure))
            return len(leaves) - 1
        following = on_success if node.needs_all else on_failure
        for child in reversed(node.children):
            following = (
                add(child, following, on_failure) if node.needs_all else add(child, on_success, following)
            )
        return following

    roots = [add(tree, DONE, DONE) for tree in trees]
    return np.array(leaves, LEAF), np.array(roots, np.int32)

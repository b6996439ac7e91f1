"""Walks a flattened behaviour tree to an action."""

from typing import Any

import numpy as np

from majorrl_envs.arena import terms as t
from majorrl_envs.arena.fighters import is_legal
from majorrl_envs.arena.match import health_share
from majorrl_envs.arena.records import Record, Tables
from majorrl_envs.arena.senses import nearest_missile, seen, would_reach
from majorrl_envs.arena.trees import DONE, Deed, Sense
from majorrl_envs.chance import mix
from majorrl_envs.jit import jitable

IN_LANE = 20  # nearer than this, a fighter walks straight
NEVER = 99


@jitable
def missile_arrival(fighter: Record, other: Record, tables: Tables) -> int:
    slot = nearest_missile(other, fighter)
    if slot < 0:
        return NEVER
    missile = other.missiles[slot]
    move = tables.moves[missile.move]
    if abs(missile.y - fighter.y) > move.lane:
        return NEVER
    return int(abs(missile.x - fighter.x) // move.speed if move.speed else missile.fuse)


@jitable
def sense(which: int, fighter: Record, other: Record, dice: int, tables: Tables) -> int:
    foe = seen(other)
    move = tables.moves[foe.move]
    if which == Sense.MISSILE:
        return missile_arrival(fighter, other, tables)
    readings = (  # in the order of `Sense`
        np.int64(dice % 100),
        np.int64(abs(foe.x - fighter.x)),
        np.int64(100 * health_share(fighter, tables)),
        np.int64(t.HALF_LENGTH + fighter.x * fighter.facing),
        np.int64(fighter.landed),
        np.int64(fighter.guarded),
        np.int64(fighter.combo),
        np.int64(foe.safe),
        np.int64(foe.stun + (move.ticks - foe.age if foe.age >= move.startup + move.active - 1 else 0)),
        np.int64(max(0, move.startup - foe.age)),
        np.int64(move.kind in (t.GUARDS, t.COUNTERS)),
    )
    return int(readings[which])


@jitable
def wish(leaf: Record, fighter: Record, foe: Record, tables: Tables) -> int:
    """The action of a leaf that is no test, or DONE if it has none."""
    aside = foe.y - fighter.y
    if leaf.deed == Deed.APPROACH:
        if abs(aside) < IN_LANE:
            return t.FORWARD
        if abs(foe.x - fighter.x) < 2 * t.BODY:
            return t.UP if aside > 0 else t.DOWN
        return t.FORWARD_UP if aside > 0 else t.FORWARD_DOWN
    if leaf.deed == Deed.RETREAT:
        return t.BACK
    if leaf.deed == Deed.SIDESTEP:
        return t.UP if aside < 0 or (aside == 0 and fighter.y < 0) else t.DOWN
    if leaf.deed == Deed.PRESS or would_reach(fighter, leaf.subject, foe, tables):
        return int(t.FIRST_BUTTON + leaf.subject)
    return DONE


@jitable
def choose(match: Record, seat: int, root: int, leaves: Any, tables: Tables) -> int:
    """The first action that succeeds ends the walk. A tree that finds none idles."""
    fighter, other = match.sides[seat].fighter, match.sides[1 - seat]
    dice, at = mix(match.dice, 2 * match.tick + seat), root
    while at != DONE and fighter.legal != 1:
        leaf = leaves[at]
        if leaf.deed == Deed.TEST:
            passes = (
                leaf.low <= sense(leaf.subject, fighter, other, mix(dice, root - at), tables) <= leaf.high
            )
            at = leaf.on_success if passes else leaf.on_failure
            continue
        action = wish(leaf, fighter, seen(other), tables)
        if action != DONE and is_legal(fighter, action):
            return action
        at = leaf.on_failure
    return t.IDLE

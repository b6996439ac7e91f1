"""A match's whole state as one record of integers, and the roster as tables."""

from typing import Any, NamedTuple

import numpy as np

from majorrl_envs.arena.roster import Move, Roster
from majorrl_envs.arena.terms import (
    BUTTON_COUNT,
    BUTTONS,
    COMPANIONS,
    DELAY,
    KINDS,
    MISSILES,
    STATUS_COUNT,
    STATUSES,
    SUMMON,
)

Record = Any  # one element of an array of the types below


def record(integers: str, **others: Any) -> np.dtype[Any]:
    return np.dtype([*((name, np.int32) for name in integers.split()), *others.items()], align=True)


FIGHTER = record(
    "character summon scroll health mana "
    "x y facing shift_x shift_y "  # facing is 1 or -1, and the shift is the last tick's
    "heading_x heading_y "  # of the last walk, which a dash follows
    "move button link age "  # the move under way, its place in the attack chain, and its ticks so far
    "spent landed guarded "  # whether the last move met the other fighter, hit it, or stopped a strike
    "stun down safe combo "  # ticks left of each, and the hits taken since it could last act
    "legal",  # a bit for each action
    cooldowns=(np.int32, BUTTON_COUNT),
    statuses=(np.int32, STATUS_COUNT),  # ticks left
)
MISSILE = record("move x y facing fuse life")  # a shot or a blast
COMPANION = record("move x y facing life hits age cooldown")  # its move is its attack
# What a fighter has coming to it in this tick. Nothing here depends on the order of the blows.
BLOWS = record("damage stun push knockdown hits stagger", statuses=(np.int32, STATUS_COUNT))
SIDE = record(
    "dealt combo_damage earned",  # in this tick: damage by its hits, by those that went on a combo, and mana
    fighter=FIGHTER,
    past=(FIGHTER, (DELAY,)),  # newest first
    missiles=(MISSILE, (MISSILES,)),
    companions=(COMPANION, (COMPANIONS,)),
    blows=BLOWS,
)
MATCH = record("tick dice style", sides=(SIDE, (2,)))  # `dice` seeds the trees' chances

PLAIN_FIELDS = (
    "startup active recovery cooldown mana damage reach width stun push knockdown lunge speed homing fuse "
    "armour escape heal"
)
MOVE = record(
    f"kind {PLAIN_FIELDS} ticks "
    "threat lane "  # how far ahead and aside it can hit from where it begins
    "companion_move companion_hits companion_speed companion_life",
    grants=(np.int32, STATUS_COUNT),
    inflicts=(np.int32, STATUS_COUNT),
)
CHARACTER = record("health speed chain", moves=(np.int32, SUMMON))


class Tables(NamedTuple):
    moves: Any
    characters: Any
    summons: Any  # each one's move
    scrolls: Any


def move_labels(roster: Roster) -> tuple[str, ...]:
    """For each row of the moves' table."""
    return ("none", *roster.moves())


def tabulate(roster: Roster) -> Tables:
    rows = {label: row for row, label in enumerate(move_labels(roster))}
    moves = np.zeros(len(rows), MOVE)
    for label, move in roster.moves().items():
        _fill(moves[rows[label]], move)
        if companion := move.companion:
            moves[rows[label]]["companion_move"] = attack = rows[f"companion of {label}"]
            moves[attack]["companion_hits"], moves[attack]["companion_life"] = (
                companion.hits,
                companion.lifetime,
            )
            moves[attack]["companion_speed"] = companion.speed
    places = ("attack.1", *BUTTONS[1:SUMMON])
    characters = [
        (one.health, one.speed, len(one.attack), [rows[f"characters.{name}.{place}"] for place in places])
        for name, one in roster.characters.items()
    ]
    return Tables(
        moves,
        np.array(characters, CHARACTER),
        np.array([rows[f"summons.{name}"] for name in roster.summons], np.int32),
        np.array([rows[f"scrolls.{name}"] for name in roster.scrolls], np.int32),
    )


def _fill(row: Record, move: Move) -> None:
    for field in PLAIN_FIELDS.split():
        row[field] = getattr(move, field)
    row["kind"] = KINDS.index(move.kind)
    moving = move.startup + move.active - 1
    row["ticks"] = moving + move.recovery
    row["threat"] = move.reach + max(move.lunge, 0) * moving if move.reach else np.iinfo(np.int32).max
    aimed = move.kind in ("strike", "grab", "shot")
    row["lane"] = move.width + 4 * move.homing if aimed else np.iinfo(np.int32).max
    row["grants"] = [dict[str, int](move.grants.items()).get(status, 0) for status in STATUSES]
    row["inflicts"] = [dict[str, int](move.inflicts.items()).get(status, 0) for status in STATUSES]

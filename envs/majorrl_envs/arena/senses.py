"""What a fighter observes: a row for itself, and one for the other as it was a moment ago.

Forward is the way that the observer faces, so a policy plays alike from either seat and either end.
"""

from typing import Any

from majorrl_envs.arena import terms as t
from majorrl_envs.arena.fighters import move_of
from majorrl_envs.arena.match import health_share
from majorrl_envs.arena.records import Record, Tables
from majorrl_envs.jit import jitable

FAR, NEAR, STRIDE = 500, 100, 40  # distances that count as one
COOLDOWNS, REACHES, MISSILE, COMPANIONS = 23, 32, 41, 48  # where each group of columns begins


@jitable
def seen(side: Record) -> Record:
    """Its fighter, to the other one."""
    return side.past[t.DELAY - 1]


@jitable
def would_reach(fighter: Record, button: int, target: Record, tables: Tables) -> bool:
    """If the target stood still. A move that hits nobody always does."""
    move = tables.moves[move_of(fighter, button, tables)]
    return bool(abs(target.x - fighter.x) <= move.threat and abs(target.y - fighter.y) <= move.lane)


@jitable
def nearest_missile(side: Record, target: Record) -> int:
    """Of those that have not flown past the target; -1 if there is none."""
    nearest, least = -1, 4 * t.HALF_LENGTH
    for slot in range(t.MISSILES):
        missile = side.missiles[slot]
        ahead = (target.x - missile.x) * missile.facing
        if missile.life and (missile.fuse or ahead >= -t.BODY) and abs(ahead) < least:
            nearest, least = slot, abs(ahead)
    return nearest


@jitable
def put(row: Any, first: int, values: Any) -> None:
    for place in range(len(values)):
        row[first + place] = values[place]


@jitable
def describe(row: Any, fighter: Record, target: Record, forward: int, tick: int, tables: Tables) -> None:
    move, gap, aside = tables.moves[fighter.move], abs(target.x - fighter.x), target.y - fighter.y
    place = (
        fighter.x * forward / t.HALF_LENGTH,
        fighter.y / t.HALF_DEPTH,
        gap / FAR,
        min(gap / NEAR, 3.0) - 1.5,
        aside / NEAR,
        abs(aside) / NEAR,
        1.0 * ((target.x - fighter.x) * fighter.facing < 0),
        min(max(fighter.shift_x * forward / STRIDE, -3.0), 3.0),
        fighter.shift_y / STRIDE,
    )
    condition = (
        2 * health_share(fighter, tables) - 1,
        min(fighter.health / 1000, 3.0),
        fighter.mana / t.FULL_MANA,
        fighter.stun / 4,
        fighter.down / 4,
        min(fighter.safe / 4, 1.0),
        fighter.combo / 2,
        max(0, move.startup - fighter.age) / 2,
        (move.ticks - fighter.age) / 4,
        1.0 * (fighter.move == t.NO_MOVE and not fighter.stun and not fighter.down),
        1.0 * (fighter.landed > 0),
        1.0 * (fighter.guarded > 0),
        fighter.heading_x * forward / 100,
        tick / t.MATCH_TICKS,
    )
    put(row, 0, place + condition)
    for button in range(t.BUTTON_COUNT):
        wait = fighter.cooldowns[button]
        row[COOLDOWNS + button] = min(0.5 + wait / 100, 1.5) if wait else 0.0
        row[REACHES + button] = would_reach(fighter, button, target, tables)


@jitable
def describe_spawns(row: Any, side: Record, target: Record, forward: int, tables: Tables) -> None:
    """Each is placed from the fighter whom it threatens."""
    for column in range(MISSILE, t.BASIC_FEATURES):
        row[column] = 0
    slot = nearest_missile(side, target)
    if slot >= 0:
        missile = side.missiles[slot]
        move, ahead, aside = tables.moves[missile.move], missile.x - target.x, missile.y - target.y
        arrival = missile.fuse + (abs(ahead) / move.speed if move.speed else 0.0)
        threat = (max(0.0, 2 - arrival / 3), 1.0 * (abs(aside) <= move.width), min(move.damage / 100, 3.0))
        put(row, MISSILE, (1.0, ahead * forward / FAR, aside / NEAR, 1.0 * (move.kind == t.BLASTS), *threat))
    for slot in range(t.COMPANIONS):
        companion = side.companions[slot]
        if companion.life:
            startup = tables.moves[companion.move].startup
            windup = 2 * companion.age / startup if companion.age < startup else 0.0
            ahead, aside = (companion.x - target.x) * forward, companion.y - target.y
            put(row, COMPANIONS + 4 * slot, (1.0, ahead / FAR, aside / NEAR, windup))


@jitable
def observe(match: Record, seat: int, basic: Any, buff: Any, element: Any, tables: Tables) -> None:
    pair = (match.sides[seat].fighter, seen(match.sides[1 - seat]))
    forward = pair[0].facing
    for row in range(2):
        fighter, target = pair[row], pair[1 - row]
        describe(basic[row], fighter, target, forward, match.tick, tables)
        describe_spawns(basic[row], match.sides[seat ^ row], target, forward, tables)
        for status in range(t.STATUS_COUNT):
            left = fighter.statuses[status]
            buff[row, status] = min(0.5 + left / 50, 2.0) if left else 0.0
        put(element[row], 0, (fighter.character, fighter.summon, fighter.scroll, fighter.move))

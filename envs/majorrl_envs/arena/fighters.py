"""One fighter by itself: what it may do, starting a move, walking, and the passing of time."""

from majorrl_envs.arena import terms as t
from majorrl_envs.arena.records import Record, Tables
from majorrl_envs.jit import jitable

# Percent of a fighter's speed, by action. Backing away is slow, or nobody could be caught.
AHEAD = (0, 100, 85, 0, -55, -65, -55, 0, 85)
ASIDE = (0, 0, 40, 50, 35, 0, -35, -50, -40)


@jitable
def percent(value: int, share: int) -> int:
    """Rounded toward zero, so that left and right are alike."""
    return int(value * share / 100)


@jitable
def clamp(value: int, bound: int) -> int:
    return max(-bound, min(bound, value))


@jitable
def shift(thing: Record, x: int, y: int) -> None:
    thing.x, thing.y = clamp(thing.x + x, t.HALF_LENGTH), clamp(thing.y + y, t.HALF_DEPTH)


@jitable
def face(thing: Record, target: Record) -> None:
    if target.x != thing.x:
        thing.facing = 1 if target.x > thing.x else -1


@jitable
def boosted(fighter: Record, buff: int, debuff: int) -> int:
    """In percent."""
    return 100 + t.STATUS_PERCENT * (int(fighter.statuses[buff] > 0) - int(fighter.statuses[debuff] > 0))


@jitable
def is_active(fighter: Record, move: Record) -> bool:
    return bool(move.startup <= fighter.age < move.startup + move.active)


@jitable
def can_cancel(fighter: Record) -> bool:
    """An attack that has hit gives way to the next in its chain, or to a skill."""
    return bool(fighter.move != t.NO_MOVE and fighter.button == t.ATTACK and fighter.landed)


@jitable
def next_link(fighter: Record, tables: Tables) -> int:
    follows = can_cancel(fighter) and fighter.link + 1 < tables.characters[fighter.character].chain
    return int(fighter.link + 1) if follows else 0


@jitable
def move_of(fighter: Record, button: int, tables: Tables) -> int:
    """The row of the move that a button would start now."""
    if button == t.SUMMON:
        return int(tables.summons[fighter.summon])
    if button == t.SCROLL:
        return int(tables.scrolls[fighter.scroll])
    first = int(tables.characters[fighter.character].moves[button])
    return first + next_link(fighter, tables) if button == t.ATTACK else first


@jitable
def legal_actions(fighter: Record, tables: Tables) -> int:
    """A bit for each action. Idling is always legal."""
    free = fighter.move == t.NO_MOVE and not fighter.stun and not fighter.down
    legal = (1 << t.FIRST_BUTTON) - 1 if free else 1
    for button in range(t.BUTTON_COUNT):
        move = tables.moves[move_of(fighter, button, tables)]
        is_skill = t.SKILL_1 <= button <= t.ULTIMATE
        silenced = fighter.statuses[t.SILENCE] > 0 and t.SKILL_1 <= button <= t.SUMMON
        cancels = (is_skill and can_cancel(fighter)) or (
            button == t.ATTACK and next_link(fighter, tables) > 0
        )
        ready = fighter.cooldowns[button] == 0 and fighter.mana >= move.mana and not silenced
        if ready and (free or cancels or (move.escape and fighter.stun > 0)):
            legal |= 1 << (t.FIRST_BUTTON + button)
    return legal


@jitable
def is_legal(fighter: Record, action: int) -> bool:
    return bool(fighter.legal >> action & 1)


@jitable
def stop(fighter: Record) -> None:
    fighter.move = fighter.age = fighter.link = 0


@jitable
def press(fighter: Record, button: int, tables: Tables) -> None:
    row = move_of(fighter, button, tables)
    move = tables.moves[row]
    fighter.link = next_link(fighter, tables) if button == t.ATTACK else 0
    fighter.move, fighter.button = row, button
    fighter.age = fighter.spent = fighter.landed = fighter.guarded = fighter.stun = 0
    fighter.mana -= move.mana
    fighter.cooldowns[button] = move.cooldown
    if move.escape:
        fighter.combo, fighter.safe = 0, move.startup + move.active - 1


@jitable
def act(fighter: Record, other: Record, action: int, tables: Tables) -> None:
    """`other` is the other fighter before this tick. A held action that is no longer legal is idling."""
    if action >= t.FIRST_BUTTON and is_legal(fighter, action):
        press(fighter, action - t.FIRST_BUTTON, tables)
    if fighter.move != t.NO_MOVE:
        fighter.age += 1
        lunge(fighter, other, tables.moves[fighter.move])
        return
    walk = action if action < t.FIRST_BUTTON and is_legal(fighter, action) else t.IDLE
    speed = percent(tables.characters[fighter.character].speed, boosted(fighter, t.HASTE, t.SLOW))
    fighter.heading_x, fighter.heading_y = fighter.facing * AHEAD[walk], ASIDE[walk]
    shift(fighter, percent(speed, fighter.heading_x), percent(speed, fighter.heading_y))
    if walk != t.IDLE:
        fighter.landed = fighter.guarded = 0


@jitable
def lunge(fighter: Record, other: Record, move: Record) -> None:
    if fighter.age >= move.startup + move.active or fighter.spent:
        return
    if move.kind == t.DASHES and move.lunge > 0 and (fighter.heading_x or fighter.heading_y):
        shift(fighter, percent(move.lunge, fighter.heading_x), percent(move.lunge, fighter.heading_y))
    elif move.kind == t.DASHES or move.lunge < 0:
        shift(fighter, fighter.facing * move.lunge, 0)
    else:  # it stops short of the other, and never carries past
        room = max(0, (other.x - fighter.x) * fighter.facing - 2 * t.BODY)
        shift(fighter, fighter.facing * min(move.lunge, room), 0)


@jitable
def heal(fighter: Record, points: int, tables: Tables) -> None:
    fighter.health = min(fighter.health + points, tables.characters[fighter.character].health)


@jitable
def lengthen(statuses: Record, ticks: Record) -> None:
    """Statuses do not stack: the longer time stands."""
    for status in range(t.STATUS_COUNT):
        statuses[status] = max(statuses[status], ticks[status])


@jitable
def pass_time(fighter: Record, tick: int, tables: Tables) -> None:
    if fighter.statuses[t.REGROWTH]:
        heal(fighter, t.STATUS_HEALTH, tables)
    if fighter.statuses[t.POISON]:
        fighter.health = max(0, fighter.health - t.STATUS_HEALTH)
    if tick % t.MANA_TICKS == 0:
        fighter.mana = min(t.FULL_MANA, fighter.mana + 1)
    for status in range(t.STATUS_COUNT):
        fighter.statuses[status] = max(0, fighter.statuses[status] - 1)
    for button in range(t.BUTTON_COUNT):
        fighter.cooldowns[button] = max(0, fighter.cooldowns[button] - 1)
    fighter.stun, fighter.down = max(0, fighter.stun - 1), max(0, fighter.down - 1)
    fighter.safe = max(0, fighter.safe - 1)
    if fighter.age >= tables.moves[fighter.move].ticks:
        stop(fighter)

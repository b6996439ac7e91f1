"""A match from its start to its result."""

from typing import Any

from majorrl_envs.arena import terms as t
from majorrl_envs.arena.blows import forget_blows, suffer, swing
from majorrl_envs.arena.fighters import act, face, legal_actions, pass_time
from majorrl_envs.arena.records import Record, Tables
from majorrl_envs.arena.spawns import advance_spawns, age_companions, release
from majorrl_envs.chance import mix
from majorrl_envs.jit import jitable

NEAREST_START, FARTHEST_START = 150, 350  # from the middle
# What each draw at the start is for.
DICE, STYLE, DISTANCE, LANE, CHARACTER, SUMMON, SCROLL = range(7)
OWN_HEALTH, OPPONENT_HEALTH, RESULT, COMBO, MANA = range(5)  # the rewards' weights

jitable(mix)


@jitable
def pick(wanted: int, key: int, count: int) -> int:
    return key % count if wanted == t.ANY else wanted


@jitable
def begin(match: Record, key: int, wanted: Any, styles: Any, tables: Tables) -> None:
    """`match` is all zeros. `wanted` has each seat's character, summon and scroll."""
    match.dice, match.style = mix(key, DICE) >> 32, styles[mix(key, STYLE) % len(styles)]
    distance = NEAREST_START + mix(key, DISTANCE) % (FARTHEST_START - NEAREST_START + 1)
    for seat in range(2):
        side = match.sides[seat]
        fighter = side.fighter
        fighter.character = pick(wanted[seat, 0], mix(mix(key, CHARACTER), seat), len(tables.characters))
        # By character and not by seat, so that exchanging the characters mirrors the match.
        fighter.summon = pick(wanted[seat, 1], mix(mix(key, SUMMON), fighter.character), len(tables.summons))
        fighter.scroll = pick(wanted[seat, 2], mix(mix(key, SCROLL), fighter.character), len(tables.scrolls))
        fighter.facing = 1 - 2 * seat
        fighter.x, fighter.y = -fighter.facing * distance, mix(key, LANE) % t.HALF_DEPTH - t.HALF_DEPTH // 2
        fighter.health, fighter.mana = tables.characters[fighter.character].health, t.FIRST_MANA
        fighter.legal = legal_actions(fighter, tables)
        for age in range(t.DELAY):
            side.past[age] = fighter


@jitable
def tick(match: Record, actions: tuple[int, int], tables: Tables) -> None:
    """Each phase ends for both seats before the next begins."""
    sides = match.sides
    match.tick += 1
    for side in sides:
        for age in range(t.DELAY - 1, 0, -1):
            side.past[age] = side.past[age - 1]
        side.past[0] = side.fighter
        forget_blows(side)
    for seat in range(2):
        act(sides[seat].fighter, sides[1 - seat].past[0], actions[seat], tables)
    for seat in range(2):
        release(sides[seat], sides[1 - seat].fighter, tables)
    for seat in range(2):
        swing(sides[seat], sides[1 - seat], tables)
    for seat in range(2):
        advance_spawns(sides[seat], sides[1 - seat], tables)
    for seat in range(2):
        pass_time(sides[seat].fighter, match.tick, tables)
        age_companions(sides[seat])
        suffer(sides[seat], sides[1 - seat])
    for seat in range(2):
        fighter, before = sides[seat].fighter, sides[seat].past[0]
        if fighter.move == t.NO_MOVE:
            face(fighter, sides[1 - seat].fighter)
        fighter.shift_x, fighter.shift_y = fighter.x - before.x, fighter.y - before.y
        fighter.legal = legal_actions(fighter, tables)


@jitable
def is_over(match: Record) -> bool:
    return bool(
        match.tick >= t.MATCH_TICKS or min(match.sides[0].fighter.health, match.sides[1].fighter.health) == 0
    )


@jitable
def health_share(fighter: Record, tables: Tables) -> float:
    return float(fighter.health / tables.characters[fighter.character].health)


@jitable
def result(match: Record, seat: int, tables: Tables) -> int:
    """1 for a win, -1 for a loss, and 0 for a draw or a match that goes on."""
    lead = health_share(match.sides[seat].fighter, tables) - health_share(
        match.sides[1 - seat].fighter, tables
    )
    return int(lead > 0) - int(lead < 0) if is_over(match) else 0


@jitable
def reward(match: Record, seat: int, weights: Any, tables: Tables) -> float:
    """For the tick just played. Health and combos count in shares of a life, and mana in shares of a bar."""
    own, other = match.sides[seat], match.sides[1 - seat]
    own_life, other_life = (
        tables.characters[own.fighter.character],
        tables.characters[other.fighter.character],
    )
    return float(
        weights[OWN_HEALTH] * (own.fighter.health - own.past[0].health) / own_life.health
        - weights[OPPONENT_HEALTH] * (other.fighter.health - other.past[0].health) / other_life.health
        + weights[RESULT] * result(match, seat, tables)
        + weights[COMBO] * (own.combo_damage / other_life.health - other.combo_damage / own_life.health)
        + weights[MANA] * (own.earned - other.earned) / t.FULL_MANA
    )

"""Hits. Both sides' are collected before either takes effect, so neither seat goes first."""

from majorrl_envs.arena import terms as t
from majorrl_envs.arena.fighters import boosted, is_active, lengthen, percent, shift, stop
from majorrl_envs.arena.records import Record, Tables
from majorrl_envs.jit import jitable

MISSED, HIT, GUARDED, COUNTERED = range(4)


@jitable
def covers(source: Record, move: Record, target: Record) -> bool:
    ahead = (target.x - source.x) * source.facing
    return bool(-t.BODY <= ahead <= move.reach and abs(target.y - source.y) <= move.width)


@jitable
def stance(fighter: Record, tables: Tables) -> int:
    """The kind of its move, while that is active."""
    move = tables.moves[fighter.move]
    return int(move.kind) if is_active(fighter, move) else t.RESTS


@jitable
def is_armoured(fighter: Record, tables: Tables) -> bool:
    move = tables.moves[fighter.move]
    return bool(move.armour and fighter.age < move.startup + move.active)


@jitable
def meet(own: Record, other: Record, move: Record, facing: int, tables: Tables) -> int:
    """A blow has reached the other's fighter. Returns what came of it."""
    victim, defence = other.fighter, stance(other.fighter, tables)
    is_missile = move.kind in (t.SHOOTS, t.BLASTS)
    if victim.safe or (is_missile and defence == t.DASHES) or (move.kind == t.GRABS and victim.combo):
        return MISSED
    if move.kind != t.GRABS and defence == t.COUNTERS:
        return COUNTERED
    if move.kind != t.GRABS and defence == t.GUARDS:
        other.blows.damage += percent(move.damage, t.CHIP_PERCENT) if is_missile else 0
        return GUARDED
    land(own, other, move, facing, tables)
    return HIT


@jitable
def land(own: Record, other: Record, move: Record, facing: int, tables: Tables) -> None:
    victim, blows = other.fighter, other.blows
    damage = percent(move.damage, boosted(own.fighter, t.POWER, t.WEAKNESS))
    damage = percent(damage, 100 - t.STATUS_PERCENT if victim.statuses[t.SHIELD] else 100)
    damage = percent(damage, 100 - t.COMBO_DECAY * victim.combo)
    blows.damage += damage
    own.dealt += damage
    own.combo_damage += damage if victim.combo else 0
    lengthen(blows.statuses, move.inflicts)
    if move.kind == t.GRABS or not is_armoured(victim, tables):
        blows.hits += int(move.stun > 0 or move.knockdown > 0)
        blows.stun = max(blows.stun, move.stun - victim.combo // 2)
        blows.knockdown |= move.knockdown
        # A pull ends in front of the fighter.
        blows.push += facing * max(move.push, min(0, 2 * t.BODY - abs(victim.x - own.fighter.x)))


@jitable
def swing(own: Record, other: Record, tables: Tables) -> None:
    """The fighter's own strike or grab, which meets the other fighter at most once."""
    fighter, victim = own.fighter, other.fighter
    move, answer = tables.moves[fighter.move], tables.moves[victim.move]
    if stance(fighter, tables) not in (t.STRIKES, t.GRABS):
        return
    if move.kind == t.STRIKES and fighter.age == move.startup:
        for companion in other.companions:
            if companion.life and covers(fighter, move, companion):
                companion.hits = max(0, companion.hits - 1)
    if fighter.spent or not covers(fighter, move, victim):
        return
    is_struck = stance(victim, tables) == t.STRIKES and covers(victim, answer, fighter)
    if move.kind == t.GRABS and is_struck and not is_armoured(fighter, tables):
        return
    result = meet(own, other, move, fighter.facing, tables)
    fighter.spent, fighter.landed = result != MISSED, result == HIT
    if result in (GUARDED, COUNTERED):
        own.blows.stagger = 1
    if result == COUNTERED and abs(victim.x - fighter.x) <= answer.reach and not fighter.safe:
        land(other, own, answer, -fighter.facing, tables)


@jitable
def suffer(own: Record, other: Record) -> None:
    """Take this tick's blows, and the mana for those that were dealt."""
    fighter, blows = own.fighter, own.blows
    own.earned = min(own.dealt // t.DAMAGE_A_MANA, t.FULL_MANA - fighter.mana)
    fighter.mana += own.earned
    fighter.health = max(0, fighter.health - blows.damage)
    lengthen(fighter.statuses, blows.statuses)
    shift(fighter, blows.push, 0)
    if other.blows.stagger:  # its guard drops at once, to punish
        stop(fighter)
        fighter.guarded = 1
    if blows.stagger:
        stop(fighter)
        fighter.stun = t.STAGGER_TICKS
    if blows.hits:
        stop(fighter)
        fighter.landed = fighter.guarded = 0
        fighter.combo = min(fighter.combo + blows.hits, t.LONGEST_COMBO)
        fighter.stun = max(blows.stun, 1)
        if blows.knockdown or fighter.combo == t.LONGEST_COMBO:
            fighter.stun, fighter.down, fighter.safe = 0, t.DOWN_TICKS, t.DOWN_TICKS + t.SAFE_TICKS
    if not fighter.stun:
        fighter.combo = 0


@jitable
def forget_blows(side: Record) -> None:
    blows = side.blows
    side.dealt = side.combo_damage = side.earned = 0
    blows.damage = blows.stun = blows.push = blows.knockdown = blows.hits = blows.stagger = 0
    for status in range(t.STATUS_COUNT):
        blows.statuses[status] = 0

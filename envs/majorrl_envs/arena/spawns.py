"""What moves leave on the floor: shots, blasts and companions."""

from majorrl_envs.arena import terms as t
from majorrl_envs.arena.blows import MISSED, covers, meet
from majorrl_envs.arena.fighters import clamp, face, heal, lengthen, shift
from majorrl_envs.arena.records import Record, Tables
from majorrl_envs.jit import jitable


@jitable
def release(side: Record, target: Record, tables: Tables) -> None:
    """What the fighter's move does as it becomes active, besides hitting."""
    fighter = side.fighter
    move = tables.moves[fighter.move]
    if fighter.move == t.NO_MOVE or fighter.age != move.startup:
        return
    heal(fighter, move.heal, tables)
    lengthen(fighter.statuses, move.grants)
    if move.kind in (t.SHOOTS, t.BLASTS):
        launch(side, fighter, target, tables)
    elif move.kind == t.SUMMONS:
        companion = side.companions[0 if fighter.button == t.SUMMON else 1]
        attack = tables.moves[move.companion_move]
        companion.move, companion.life = move.companion_move, attack.companion_life
        companion.hits, companion.age, companion.cooldown = attack.companion_hits, 0, 0
        companion.x, companion.y, companion.facing = fighter.x, fighter.y, fighter.facing


@jitable
def launch(side: Record, source: Record, target: Record, tables: Tables) -> None:
    """With no room for another, the missile that is nearest its end gives way."""
    missile, move = side.missiles[0], tables.moves[source.move]
    for candidate in side.missiles:
        if candidate.life + candidate.fuse < missile.life + missile.fuse:
            missile = candidate
    missile.move, missile.facing, missile.fuse = source.move, source.facing, move.fuse
    if move.kind == t.SHOOTS:
        missile.x, missile.y, missile.life = source.x, source.y, -(-move.reach // move.speed)
    else:
        missile.x, missile.y = source.x + clamp(target.x - source.x, move.reach), target.y
        missile.life = move.active


@jitable
def fly(missile: Record, own: Record, other: Record, tables: Tables) -> None:
    move, target = tables.moves[missile.move], other.fighter
    if missile.fuse:
        missile.fuse -= 1
        return
    missile.life -= 1
    missile.y += clamp(target.y - missile.y, move.homing)
    ahead = (target.x - missile.x) * missile.facing
    # A shot sweeps its whole path, and allows for a fighter who is coming the other way.
    closing = max(0, (other.past[0].x - target.x) * missile.facing)
    swept = -t.BODY - closing <= ahead <= move.speed
    touches = swept if move.kind == t.SHOOTS else abs(ahead) <= move.width
    missile.x += missile.facing * move.speed
    if touches and abs(target.y - missile.y) <= move.width:  # noqa: SIM102 - meeting has effects
        if meet(own, other, move, missile.facing, tables) != MISSED:
            missile.life = 0


@jitable
def hunt(companion: Record, own: Record, other: Record, tables: Tables) -> None:
    """It closes in until its attack would reach, and attacks whenever it can."""
    move, target = tables.moves[companion.move], other.fighter
    companion.cooldown = max(0, companion.cooldown - 1)
    if companion.age == 0:
        face(companion, target)
        room = max(0, abs(target.x - companion.x) - max(move.reach // 2, t.BODY))
        speed = move.companion_speed
        shift(companion, companion.facing * min(speed, room), clamp(target.y - companion.y, speed // 2))
        if companion.cooldown or target.safe or not covers(companion, move, target):
            return
        companion.cooldown = move.cooldown
    companion.age += 1
    if companion.age == move.startup:
        if move.kind != t.STRIKES:
            launch(own, companion, target, tables)
        elif covers(companion, move, target):
            meet(own, other, move, companion.facing, tables)
    if companion.age >= move.ticks:
        companion.age = 0


@jitable
def advance_spawns(own: Record, other: Record, tables: Tables) -> None:
    for companion in own.companions:
        if companion.life:
            hunt(companion, own, other, tables)
    for missile in own.missiles:
        if missile.life:
            fly(missile, own, other, tables)


@jitable
def age_companions(side: Record) -> None:
    for companion in side.companions:
        companion.life = max(0, companion.life - 1) if companion.hits else 0

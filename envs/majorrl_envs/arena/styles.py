"""The scripted opponents. Each plays any character, as it asks of a move only whether it would reach."""

from majorrl_envs.arena.terms import ATTACK, DASH, GRAB, GUARD, SCROLL, SKILL_1, SKILL_2, SUMMON, ULTIMATE
from majorrl_envs.arena.trees import (
    Deed,
    Leaf,
    Node,
    Sense,
    aim,
    chance,
    flatten,
    press,
    selector,
    sequence,
    when,
)

APPROACH, RETREAT, SIDESTEP = Leaf(Deed.APPROACH), Leaf(Deed.RETREAT), Leaf(Deed.SIDESTEP)

CLOSE, APART = when(Sense.GAP, at_most=260), when(Sense.GAP, at_least=260)
FOE_STANDS = when(Sense.FOE_SAFE, at_most=4)
INCOMING = when(Sense.MISSILE, at_most=2)

SKILLS = sequence(FOE_STANDS, selector(aim(ULTIMATE), aim(SKILL_1), aim(SKILL_2)))
EQUIPMENT = selector(
    sequence(when(Sense.COMBO, at_least=2), press(SCROLL)),
    sequence(
        APART, chance(20), selector(press(SUMMON), sequence(when(Sense.HEALTH, at_most=80), press(SCROLL)))
    ),
)
COMBO = sequence(when(Sense.LANDED, at_least=1), FOE_STANDS, selector(aim(ATTACK), SKILLS))
PUNISH = sequence(when(Sense.GUARDED, at_least=1), selector(aim(ATTACK), SKILLS))
CLOSE_IN = selector(sequence(when(Sense.GAP, at_least=380), chance(30), press(DASH)), APPROACH)
SHIELD = selector(
    sequence(INCOMING, press(GUARD)), sequence(CLOSE, when(Sense.FOE_WINDUP, at_least=3), press(GUARD))
)

STYLES: dict[str, Node] = {
    # The first three beat each other in a cycle, as their buttons do.
    "striker": selector(
        COMBO, EQUIPMENT, sequence(FOE_STANDS, aim(ATTACK)), sequence(chance(30), SKILLS), CLOSE_IN
    ),
    "thrower": selector(
        COMBO, EQUIPMENT, sequence(FOE_STANDS, aim(GRAB)), sequence(APART, chance(10), SKILLS), CLOSE_IN
    ),
    "turtle": selector(
        COMBO,
        PUNISH,
        SHIELD,
        sequence(CLOSE, chance(92), press(GUARD)),
        EQUIPMENT,
        sequence(chance(30), SKILLS),
        sequence(CLOSE, aim(ATTACK)),
        APPROACH,
    ),
    "kiter": selector(
        COMBO,
        sequence(INCOMING, SIDESTEP),
        EQUIPMENT,
        SKILLS,
        sequence(FOE_STANDS, aim(ATTACK)),
        sequence(CLOSE, when(Sense.ROOM, at_most=60), press(DASH)),
        sequence(when(Sense.GAP, at_most=330), when(Sense.ROOM, at_least=60), RETREAT),
        APPROACH,
    ),
    "veteran": selector(
        COMBO,
        PUNISH,
        SHIELD,
        EQUIPMENT,
        sequence(when(Sense.FOE_OPEN, at_least=4), FOE_STANDS, selector(aim(ATTACK), SKILLS)),
        sequence(when(Sense.FOE_GUARDS, at_least=1), chance(70), aim(GRAB)),
        sequence(when(Sense.GAP, at_most=200), FOE_STANDS, chance(30), press(GUARD)),
        sequence(FOE_STANDS, selector(sequence(chance(20), aim(GRAB)), aim(ATTACK))),
        sequence(chance(30), SKILLS),
        CLOSE_IN,
    ),
}
TREES = flatten(list(STYLES.values()))

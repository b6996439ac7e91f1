"""The game's vocabulary and its fixed numbers. Distances are in centimetres, and times in ticks."""

TICK_RATE = 10  # hertz
MATCH_TICKS = 600
DELAY = 2  # by which each fighter sees the other late
HALF_LENGTH, HALF_DEPTH = 500, 110  # of the floor, whose middle is the origin
BODY = 40  # how far a fighter's own body extends

WALKS = ("forward", "forward_up", "up", "back_up", "back", "back_down", "down", "forward_down")
BUTTONS = ("attack", "guard", "grab", "dash", "skill_1", "skill_2", "ultimate", "summon", "scroll")
ACTIONS = ("idle", *WALKS, *BUTTONS)
ACTION_COUNT, BUTTON_COUNT = len(ACTIONS), len(BUTTONS)
IDLE, FORWARD, FORWARD_UP, UP, BACK_UP, BACK, BACK_DOWN, DOWN, FORWARD_DOWN, FIRST_BUTTON = range(10)
ATTACK, GUARD, GRAB, DASH, SKILL_1, SKILL_2, ULTIMATE, SUMMON, SCROLL = range(BUTTON_COUNT)

KINDS = ("rest", "strike", "grab", "shot", "blast", "guard", "counter", "dash", "summon", "boon")
RESTS, STRIKES, GRABS, SHOOTS, BLASTS, GUARDS, COUNTERS, DASHES, SUMMONS, BLESSES = range(len(KINDS))

BUFFS, DEBUFFS = ("haste", "power", "shield", "regrowth"), ("slow", "weakness", "poison", "silence")
STATUSES = (*BUFFS, *DEBUFFS)
STATUS_COUNT = len(STATUSES)
HASTE, POWER, SHIELD, REGROWTH, SLOW, WEAKNESS, POISON, SILENCE = range(STATUS_COUNT)
STATUS_PERCENT = 30  # what a status adds to speed or damage, or takes from it
STATUS_HEALTH = 2  # what regrowth gives and poison takes, each tick

FULL_MANA, FIRST_MANA = 100, 20
MANA_TICKS = 5  # in which a point comes by itself
DAMAGE_A_MANA = 8  # and a point is earned by dealing this much

LONGEST_COMBO = 5  # hits; the last knocks down
COMBO_DECAY = 15  # percent of a hit's damage, lost for each one before it
LONGEST_STUN = 12
STAGGER_TICKS = 6  # after a strike is guarded
DOWN_TICKS, SAFE_TICKS = 8, 3  # a fighter lies still, and then may act before it can be hit again
CHIP_PERCENT = 30  # of a shot's or blast's damage, which passes a guard

MISSILES, COMPANIONS = 4, 2  # that a fighter can have on the floor at once
NO_MOVE = 0  # the row of the moves' table for a fighter who is doing none
ANY = -1  # in place of an id that is left to chance

BASIC_FEATURES = 56

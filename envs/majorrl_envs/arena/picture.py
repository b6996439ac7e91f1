"""A match as a picture: the floor seen from the side and above, under each fighter's gauges."""

import math

import numpy as np

from majorrl_envs.arena import terms as t
from majorrl_envs.arena.figure import draw_figure, pose_of
from majorrl_envs.arena.records import Record
from majorrl_envs.arena.roster import Move, Roster
from majorrl_envs.contract import Picture
from majorrl_envs.sketch import COLOURS, DIM, INK, LINES, NIGHT, PANEL, SHADOW, Sketch

WIDTH, HEIGHT = 800, 448
FLOOR_MIDDLE = 345  # the row of y = 0
ALONG, ACROSS = 0.68, 0.62  # pixels a centimetre
CHEST, HEAD = 58, 88  # pixels above the feet
GAUGE = 340

WALL, PILLAR = "#1b1f2c", "#222738"
HEALTH, MANA, HURT, GOOD, BAD = "#45b058", "#4077dd", "#ff5555", "#2f7d45", "#a83248"


def draw(match: Record, roster: Roster, early: float = 0) -> Picture:
    """`early` is a share of a tick by which to take movement back, for frames between the ticks."""
    sketch, sides = Sketch(WIDTH, HEIGHT), np.array([match]).view(np.recarray)[0].sides.view(np.recarray)
    painters = [Painter(sketch, side, seat, roster, early) for seat, side in enumerate(sides)]
    _hall(sketch)
    for painter in sorted(painters, key=lambda one: -one.fighter.y):  # the farther one first
        painter.companions()
        painter.body(match["tick"] - early)
    for painter in painters:
        painter.missiles()
        painter.gauges()
    sketch.text((WIDTH / 2, 46), str(-((match["tick"] - t.MATCH_TICKS) // t.TICK_RATE)), 30)
    return sketch.picture()


def button_names(fighter: Record, roster: Roster) -> tuple[str, ...]:
    """What each button does for this fighter."""
    character = list(roster.characters.values())[fighter["character"]]
    own = [getattr(character, name).name or name for name in t.BUTTONS[t.GUARD : t.SUMMON]]
    return t.BUTTONS[t.ATTACK], *own, *(roster.choices[name][fighter[name]] for name in t.BUTTONS[t.SUMMON :])


class Painter:
    """Of one side. Its `mark` tells a mirror match's fighters apart."""

    def __init__(self, sketch: Sketch, side: Record, seat: int, roster: Roster, early: float) -> None:
        self.sketch, self.side, self.fighter = sketch, side, side.fighter
        self.seat, self.roster, self.early = seat, roster, early
        self.moves = [Move(kind="boon"), *roster.moves().values()]
        self.name, self.character = list(roster.characters.items())[self.fighter.character]
        self.colour, self.mark = self.character.colour, COLOURS[seat]
        self.buttons = button_names(self.fighter, roster)

    def body(self, ticks: float) -> None:
        fighter, sketch, damage = self.fighter, self.sketch, self.side.blows.damage
        x, y = _place(fighter, self.early * fighter.shift_x, self.early * fighter.shift_y)
        move = None if fighter.move == t.NO_MOVE else self.moves[fighter.move]
        sketch.oval((x, y + 2), 32, 10, SHADOW, INK if fighter.safe else self.mark)
        pose = pose_of(fighter, move, ticks)
        draw_figure(sketch, (x, y), fighter.facing, pose, HURT if damage else self.colour, self.mark)
        caption = f"{fighter.combo} hits" if fighter.combo > 1 else "stunned" if fighter.stun else ""
        if move:
            caption = self.buttons[fighter.button]
            self._effect(fighter, move, x, y - CHEST)
        if damage:
            sketch.polygon(_star(x + 8 * fighter.facing, y - 1.5 * pose.hip[1], 8, 24, 9), "#fff3c4")
        sketch.text((x, y - HEAD - 26 - 15 * self.seat), caption, 14, self.mark)

    def companions(self) -> None:
        for companion in _living(self.side.companions):
            (x, y), size = _place(companion), 12 + 2 * min(companion.hits, 6)
            self.sketch.oval((x, y), size, 5, SHADOW)
            self.sketch.polygon(_star(x, y - size - 4, 5, size, 0.8 * size), self.colour, self.mark)
            self.sketch.oval((x + size / 2 * companion.facing, y - size - 7), 2.5, 2.5, NIGHT)
            if companion.age:
                self._effect(companion, self.moves[companion.move], x, y - size)

    def missiles(self) -> None:
        for missile in _living(self.side.missiles):
            move = self.moves[missile.move]
            if move.kind == "blast":  # it fills as its fuse burns
                burnt, radii = 1 - missile.fuse / (move.fuse + 1), np.array([ALONG, ACROSS]) * move.width
                self.sketch.oval(_place(missile), radii[0], radii[1], None, self.mark)
                self.sketch.oval(_place(missile), burnt * radii[0], burnt * radii[1], self.colour + "88")
            else:
                x, y = _place(missile, self.early * missile.facing * move.speed)
                tail, size = x - missile.facing * move.speed * ALONG, 6 + min(move.damage / 15, 12)
                self.sketch.oval((x, y), size, 3, SHADOW)
                y -= CHEST
                self.sketch.polygon([(tail, y), (x, y - size), (x, y + size)], self.colour + "66")
                self.sketch.oval((x, y), size, size, self.colour, self.mark)

    def gauges(self) -> None:
        fighter, sketch, left = self.fighter, self.sketch, (16, WIDTH - 16 - GAUGE)[self.seat]
        sketch.text((left, 16), self.name, 18, self.mark, align=0)
        for row, half, value, full, colour in (
            (40, 10, fighter.health, self.character.health, HEALTH),
            (60, 6.5, fighter.mana, t.FULL_MANA, MANA),
        ):
            sketch.bar((left + GAUGE / 2, row), GAUGE / 2, half, value / full, colour)
            sketch.text((left + GAUGE / 2, row), str(value), 12)
        for place, button in enumerate(range(t.DASH, t.BUTTON_COUNT)):
            wait, name = fighter.cooldowns[button], self.buttons[button][:13]
            text = f"{name} {math.ceil(wait / t.TICK_RATE)}s" if wait else name
            at = (left + place % 3 * GAUGE / 3, 80 + place // 3 * 16)
            sketch.text(at, text, 13, DIM if wait else INK, align=0)
        for place, status in enumerate(fighter.statuses.nonzero()[0]):
            name, at = t.STATUSES[status], (left + 41 + place % 4 * 86, 119 + place // 4 * 21)
            sketch.box(at, 41, 9, GOOD if name in t.BUFFS else BAD, radius=5)
            sketch.text(at, f"{name} {math.ceil(fighter.statuses[status] / t.TICK_RATE)}s", 12)

    def _effect(self, source: Record, move: Move, x: float, y: float) -> None:
        """Faint while the move winds up, and bright while it is active."""
        if source.age >= move.startup + move.active:
            return
        sketch, colour = self.sketch, INK + ("cc" if source.age >= move.startup else "22")
        reach = source.facing * move.reach * ALONG
        if move.kind == "strike":
            swipe = [(0.3, -20), (0.8, -13), (1, 0), (0.8, 13), (0.3, 20), (0.68, 8), (0.76, 0), (0.68, -8)]
            sketch.polygon([(x + share * reach, y + down) for share, down in swipe], colour)
        elif move.kind == "grab":
            for side in (-1, 1):
                claw = [(0.4, 10), (0.75, 18), (1, 6)]
                sketch.line([(x + share * reach, y + side * down) for share, down in claw], colour, 4)
        elif move.kind in ("guard", "counter"):
            sketch.oval((x, y + 8), 40, 58, MANA + "33", MANA if move.kind == "guard" else HURT, 3)
        elif move.kind == "dash":
            for row in (-14, 6, 26):
                sketch.line([(x - source.shift_x * ALONG, y + row), (x, y + row)], colour, 2)
        else:
            sketch.oval((x + 36 * source.facing, y), 10, 10, colour)


def _hall(sketch: Sketch) -> None:
    half_depth = t.HALF_DEPTH * ACROSS + 16
    back, front = FLOOR_MIDDLE - half_depth, FLOOR_MIDDLE + half_depth
    sketch.box((WIDTH / 2, back - 50), WIDTH / 2, 50, WALL)
    sketch.box((WIDTH / 2, FLOOR_MIDDLE), WIDTH / 2, half_depth, PANEL)
    for x in WIDTH / 2 + ALONG * np.arange(-t.HALF_LENGTH, t.HALF_LENGTH + 1, 200):
        sketch.box((x, back - 50), 12, 50, PILLAR)
        sketch.line([(x, back), (WIDTH / 2 + 1.1 * (x - WIDTH / 2), front)], LINES)
    for y in (back, front):
        sketch.line([(0, y), (WIDTH, y)], LINES, 3)
    sketch.oval((WIDTH / 2, FLOOR_MIDDLE), 150, 52, None, LINES)


def _living(things: Record) -> Record:
    return things[things["life"] > 0].view(np.recarray)


def _place(thing: Record, back_x: float = 0, back_y: float = 0) -> tuple[float, float]:
    return WIDTH / 2 + ALONG * (thing.x - back_x), FLOOR_MIDDLE - ACROSS * (thing.y - back_y)


def _star(x: float, y: float, points: int, outer: float, inner: float) -> np.ndarray:
    angles, radii = np.arange(2 * points) * np.pi / points, np.tile([outer, inner], points)
    return np.stack([x + radii * np.sin(angles), y - radii * np.cos(angles)], axis=1)

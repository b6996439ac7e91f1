"""A match as a picture: the floor seen from the side and above, under each fighter's gauges."""

from functools import cache

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageDraw, ImageFont

from majorrl_envs.arena import terms as t
from majorrl_envs.arena.records import Record
from majorrl_envs.arena.roster import Move, Roster

WIDTH, HEIGHT = 800, 448
FLOOR_MIDDLE = 345  # the row of y = 0
ALONG, ACROSS = 0.72, 0.62  # pixels a centimetre
CHEST, HEAD = 52, 88  # pixels above the feet
GAUGE = 340

SKY, FLOOR, LINES, INK, DIM = "#171a24", "#2c3142", "#3c4358", "#f4f4f4", "#7d8498"
SEAT_COLOURS = ("#ffe066", "#5ee6e6")  # of rings and outlines, which tell a mirror match's fighters apart
HEALTH, MANA, HURT, GOOD, BAD = "#58d36b", "#4d8dff", "#ff5555", "#2f7d45", "#a83248"

Point = tuple[float, float]


def draw(match: Record, roster: Roster) -> UInt8[np.ndarray, "row column 3"]:
    image = Image.new("RGB", (WIDTH, HEIGHT), SKY)
    canvas = ImageDraw.Draw(image, "RGBA")
    painters = [
        Painter(canvas, side, seat, roster) for seat, side in enumerate(match.sides.view(np.recarray))
    ]
    _floor(canvas)
    for painter in sorted(painters, key=lambda one: -one.fighter.y):  # the farther one first
        painter.companions()
        painter.body()
    for painter in painters:
        painter.missiles()
        painter.gauges()
    _write(canvas, (WIDTH / 2, 42), str(-((match.tick - t.MATCH_TICKS) // t.TICK_RATE)), 28)
    return np.array(image)


class Painter:
    """Of one side."""

    def __init__(self, canvas: ImageDraw.ImageDraw, side: Record, seat: int, roster: Roster) -> None:
        self.canvas, self.side, self.fighter, self.seat, self.roster = (
            canvas,
            side,
            side.fighter,
            seat,
            roster,
        )
        self.moves = [Move(kind="boon"), *roster.moves().values()]
        self.name, self.character = list(roster.characters.items())[self.fighter.character]
        self.colour, self.mark = self.character.colour, SEAT_COLOURS[seat]

    def body(self) -> None:
        fighter, canvas = self.fighter, self.canvas
        (x, y), forward = _place(fighter), fighter.facing
        canvas.ellipse(_box((x, y), 28, 9), "#00000066", self.mark, 2)
        colour = HURT if self.side.blows.damage else self.colour + ("88" if fighter.safe else "")
        if fighter.down or not fighter.health:
            canvas.rounded_rectangle(_box((x, y - 12), 30, 11), 10, colour)
            canvas.ellipse(_box((x - 42 * forward, y - 13), 12, 12), colour)
            return
        lean = -10 * forward if fighter.stun else 0
        stride = 16 if fighter.shift_x or fighter.shift_y else 9
        canvas.line([(x - stride, y), (x, y - 36), (x + stride, y)], colour, 8)
        canvas.line([(x, y - 32), (x + lean, y - HEAD + 14)], colour, 22)
        canvas.ellipse(_box((x + lean, y - HEAD), 13, 13), colour)
        canvas.ellipse(_box((x + lean + 7 * forward, y - HEAD - 2), 2.5, 2.5), SKY)
        caption = f"{fighter.combo} hits" if fighter.combo > 1 else "stunned" if fighter.stun else ""
        if fighter.move != t.NO_MOVE:
            caption = self._button_name(fighter.button)
            self._effect(fighter, self.moves[fighter.move], CHEST)
        _write(canvas, (x, y - HEAD - 26 - 15 * self.seat), caption, 14, self.mark)

    def companions(self) -> None:
        for companion in _living(self.side.companions):
            (x, y), size = _place(companion), 12 + 2 * min(companion.hits, 6)
            self.canvas.ellipse(_box((x, y), size, 5), "#00000066")
            self.canvas.regular_polygon((x, y - size - 4, int(size)), 5, 0, self.colour, self.mark, 2)
            self.canvas.ellipse(_box((x + size / 2 * companion.facing, y - size - 7), 2.5, 2.5), SKY)
            if companion.age:
                self._effect(companion, self.moves[companion.move], size)

    def missiles(self) -> None:
        for missile in _living(self.side.missiles):
            (x, y), move = _place(missile), self.moves[missile.move]
            if move.kind == "blast":  # it fills as its fuse burns
                burnt, radii = 1 - missile.fuse / (move.fuse + 1), np.array([ALONG, ACROSS]) * move.width
                self.canvas.ellipse(_box((x, y), *radii), None, self.mark, 2)
                self.canvas.ellipse(_box((x, y), *radii * burnt), self.colour + "88")
            else:
                tail, size = x - missile.facing * move.speed * ALONG, 6 + min(move.damage / 15, 12)
                self.canvas.ellipse(_box((x, y), size, 3), "#00000066")
                self.canvas.line([(tail, y - CHEST), (x, y - CHEST)], self.colour + "66", 6)
                self.canvas.ellipse(_box((x, y - CHEST), size, size), self.colour, self.mark, 2)

    def gauges(self) -> None:
        fighter, left = self.fighter, (16, WIDTH - 16 - GAUGE)[self.seat]
        _write(self.canvas, (left, 16), self.name, 18, self.mark, "lm")
        self._bar(left, 30, 20, fighter.health, self.character.health, HEALTH)
        self._bar(left, 54, 13, fighter.mana, t.FULL_MANA, MANA)
        for place, button in enumerate(range(t.DASH, t.BUTTON_COUNT)):
            wait, name = fighter.cooldowns[button], self._button_name(button)[:13]
            text = f"{name} {wait / t.TICK_RATE:.0f}s" if wait else name
            at = (left + place % 3 * GAUGE / 3, 80 + place // 3 * 16)
            _write(self.canvas, at, text, 13, DIM if wait else INK, "lm")
        for place, status in enumerate(fighter.statuses.nonzero()[0]):
            name, at = t.STATUSES[status], (left + 41 + place % 4 * 86, 119 + place // 4 * 21)
            self.canvas.rounded_rectangle(_box(at, 41, 9), 5, GOOD if name in t.BUFFS else BAD)
            _write(self.canvas, at, f"{name} {fighter.statuses[status] / t.TICK_RATE:.0f}s", 12)

    def _bar(self, left: float, top: float, height: float, value: int, full: int, colour: str) -> None:
        self.canvas.rectangle((left, top, left + GAUGE, top + height), FLOOR)
        if value:
            self.canvas.rectangle((left, top, left + GAUGE * value / full, top + height), colour + "bb")
        _write(self.canvas, (left + GAUGE / 2, top + height / 2), str(value), 12)

    def _effect(self, source: Record, move: Move, height: float) -> None:
        """Faint while the move winds up, and bright while it is active."""
        if source.age >= move.startup + move.active:
            return
        (x, y), colour = _place(source), INK + ("dd" if source.age >= move.startup else "33")
        tip, y = x + source.facing * move.reach * ALONG, y - height
        if move.kind == "strike":
            self.canvas.polygon([(x, y - 12), (tip, y), (x, y + 12)], colour)
        elif move.kind == "grab":
            for side in (-1, 1):
                self.canvas.line([(x, y), ((x + tip) / 2, y + 18 * side), (tip, y + 6 * side)], colour, 5)
        elif move.kind in ("guard", "counter"):
            self.canvas.ellipse(_box((x, y), 36, 58), MANA + "33", MANA if move.kind == "guard" else HURT, 3)
        elif move.kind == "dash":
            for row in (-20, 0, 20):
                self.canvas.line([(x - source.shift_x * ALONG, y + row), (x, y + row)], colour, 2)
        else:
            self.canvas.ellipse(_box((x + 24 * source.facing, y), 10, 10), colour)

    def _button_name(self, button: int) -> str:
        name = t.BUTTONS[button]
        if button >= t.SUMMON:
            return self.roster.choices[name][int(self.fighter[name])]
        return name if button == t.ATTACK else getattr(self.character, name).name or name


def _floor(canvas: ImageDraw.ImageDraw) -> None:
    half_length, half_depth = t.HALF_LENGTH * ALONG + 30, t.HALF_DEPTH * ACROSS + 16
    canvas.rounded_rectangle(_box((WIDTH / 2, FLOOR_MIDDLE), half_length, half_depth), 10, FLOOR, LINES, 3)
    for x in WIDTH / 2 + ALONG * np.arange(-t.HALF_LENGTH, t.HALF_LENGTH + 1, 100):
        canvas.line([(x, FLOOR_MIDDLE - half_depth), (x, FLOOR_MIDDLE + half_depth)], LINES)


def _living(things: Record) -> Record:
    return things[things["life"] > 0].view(np.recarray)


def _place(thing: Record) -> Point:
    return WIDTH / 2 + ALONG * thing.x, FLOOR_MIDDLE - ACROSS * thing.y


def _box(middle: Point, half_width: float, half_height: float) -> tuple[float, float, float, float]:
    return middle[0] - half_width, middle[1] - half_height, middle[0] + half_width, middle[1] + half_height


def _write(
    canvas: ImageDraw.ImageDraw, at: Point, text: str, size: int, colour: str = INK, anchor: str = "mm"
) -> None:
    canvas.text(at, text, colour, _font(size), anchor)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)

"""The smooth shapes and text that the built-in pictures are made of."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from majorrl_envs.contract import Picture

Point = Sequence[float] | np.ndarray

FINE = 2  # Pillow does not smooth edges, so all is drawn this much larger and then shrunk
NIGHT, PANEL, LINES, DIM, INK = "#171a24", "#2c3142", "#3c4358", "#8b92a8", "#f4f4f4"
SHADOW = "#00000055"
COLOURS = ("#ffe066", "#5ee6e6", "#ff7b72", "#8be07a", "#c79bff", "#ffa94d", "#74a9ff", "#ff9ed2")


class Sketch:
    """Colours are "#rrggbb" or "#rrggbbaa". A shape is placed by its middle, and sized by its halves."""

    def __init__(self, width: int, height: int, ground: str = NIGHT) -> None:
        self._image = Image.new("RGB", (FINE * width, FINE * height), ground)
        self._canvas = ImageDraw.Draw(self._image, "RGBA")

    def picture(self) -> Picture:
        return np.array(self._image.reduce(FINE))

    def line(self, points: Iterable[Point], colour: str, width: float = 1) -> None:
        self._canvas.line(_fine(points), colour, round(FINE * width))

    def limb(self, points: Sequence[Point], colour: str, width: float) -> None:
        """A line with round ends and joints."""
        self.line(points, colour, width)
        for point in points:
            self.oval(point, width / 2 - 0.3, width / 2 - 0.3, colour)

    def polygon(self, points: Iterable[Point], fill: str | None, edge: str | None = None) -> None:
        corners = _fine(points)
        if fill:
            self._canvas.polygon(corners, fill)
        if edge:
            self._canvas.line([*corners, corners[0]], edge, FINE + 1)

    def oval(
        self, at: Point, across: float, down: float, fill: str | None, edge: str | None = None, width: int = 2
    ) -> None:
        self._canvas.ellipse(_bounds(at, across, down), fill, edge, FINE * width)

    def box(
        self,
        at: Point,
        across: float,
        down: float,
        fill: str | None,
        edge: str | None = None,
        radius: float = 0,
    ) -> None:
        self._canvas.rounded_rectangle(_bounds(at, across, down), FINE * radius, fill, edge, 2 * FINE)

    def bar(self, at: Point, across: float, down: float, share: float, colour: str) -> None:
        """A gauge that fills from the left."""
        self.box(at, across, down, PANEL, radius=3)
        if share > 0:
            self.box((at[0] - across * (1 - share), at[1]), across * share, down, colour, radius=3)

    def text(self, at: Point, text: str, size: int, colour: str = INK, align: float = 0.5) -> None:
        """On one line. `align` is the share of it that lies to the left of `at`."""
        mask = lettering(text, FINE * size)
        corner = round(FINE * at[0] - align * mask.width), round(FINE * at[1] - mask.height / 2)
        self._canvas.bitmap(corner, mask, colour)

    def paste(self, at: Point, across: float, down: float, picture: Picture) -> None:
        """With its pixels kept square-edged."""
        left, top, right, bottom = map(round, _bounds(at, across, down))
        image = Image.fromarray(picture).resize((right - left, bottom - top), Image.Resampling.NEAREST)
        self._image.paste(image, (left, top))


@lru_cache(maxsize=1024)
def lettering(text: str, size: int) -> Image.Image:
    """Setting type takes longer than all the shapes, and most words stay from one frame to the next."""
    font, text = _font(size), " ".join(text.split())
    mask = Image.new("L", (int(font.getlength(text)) + 2, size * 3 // 2))
    ImageDraw.Draw(mask).text((0, mask.height / 2), text, 255, font, "lm")
    return mask


@lru_cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _fine(points: Iterable[Point]) -> list[tuple[float, float]]:
    return [(FINE * float(point[0]), FINE * float(point[1])) for point in points]


def _bounds(at: Point, across: float, down: float) -> tuple[float, float, float, float]:
    first, last = _fine([(at[0] - across, at[1] - down), (at[0] + across, at[1] + down)])
    return *first, *last

"""The geometry of charts, which the templates draw as SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from majorrl.reports.metrics import POINTS, Column
from majorrl.reports.statistics import estimate

Along = Literal["steps", "seconds"]
Line = tuple[Column, Column]

TICKS = 6  # on an axis, roughly
UNITS = ((1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "k"), (0, 1, ""))  # each from the size that it suits


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    low: float
    high: float
    is_share: bool = False

    @classmethod
    def over(cls, columns: Iterable[Sequence[float] | Column], is_share: bool = False) -> Self:
        values = np.concatenate(list(columns))
        low, high = float(values.min()), float(values.max())
        if high - low <= 1e-6 * max(abs(low), abs(high)):
            low, high = low - (abs(low) / 10 or 0), high + (abs(high) / 10 or 1)
        power = 10.0 ** math.floor(math.log10((high - low) / TICKS))
        step = next(power * times for times in (1, 2, 2.5, 5, 10) if (high - low) / (power * times) <= TICKS)
        first, last = math.floor(low / step + 1e-6), math.ceil(high / step - 1e-6)
        return cls([step * at for at in range(first, last + 1)], step * first, step * last, is_share)

    def place(self, values: Column | float) -> Column | float:
        """From 0 to 1."""
        return (values - self.low) / (self.high - self.low)

    def spell(self, tick: float) -> str:
        if self.is_share:
            return f"{100 * tick:.4g}%"
        unit, suffix = next(
            (unit, suffix) for least, unit, suffix in UNITS if max(-self.low, self.high) >= least
        )
        return f"{tick / unit:.7g}{suffix}" if tick else "0"


@dataclass(frozen=True)
class Curve:
    label: str
    colour: int
    x: Column
    y: Column
    band: tuple[Column, Column] | None = None
    alone: list[Line] = field(default_factory=list)  # single seeds, where another has no values

    @classmethod
    def over_seeds(cls, label: str, colour: int, lines: Sequence[Line], holds: Sequence[bool]) -> Self:
        """Only where all have values, so that it never jumps as one drops out. Some may hold their last."""
        if len(lines) == 1:
            return cls(label, colour, *lines[0])
        ends = [x[-1] for x, _ in lines]
        first = max(x[0] for x, _ in lines)
        last = min((end for end, held in zip(ends, holds, strict=True) if not held), default=max(ends))
        marks = np.unique(np.concatenate([x[(first <= x) & (x <= last)] for x, _ in lines]))
        grid = marks if len(marks) <= POINTS else np.linspace(first, last, POINTS)
        middle, low, high = estimate(np.array([np.interp(grid, *line) for line in lines]))
        strays = [_part(line, *span) for line in lines for span in ((-np.inf, first), (last, np.inf))]
        alone = [(x, y) for x, y in strays if np.ptp(x) > max(ends) / 50] if len(grid) else list(lines)
        return cls(label, colour, grid, middle, (low, high), alone)


@dataclass(frozen=True)
class Chart:
    title: str
    along: Along
    curves: list[Curve]
    note: str = ""
    is_share: bool = False
    has_legend: bool = False  # as its colours are not those of the groups

    def axes(self) -> tuple[Axis, Axis]:
        lines = [line for curve in self.curves for line in ((curve.x, curve.y), *curve.alone)]
        bands = [edge for curve in self.curves for edge in curve.band or ()]
        end = max(x.max(initial=0) for x, _ in lines) or 1
        ticks = [tick for tick in Axis.over([[0, end]]).ticks if tick <= 1.02 * end]
        return Axis(ticks, 0, max(end, *ticks)), Axis.over([*(y for _, y in lines), *bands], self.is_share)


def path(x: Column, y: Column) -> str:
    """A last step of no length makes a lone point show as a dot."""
    points = np.stack([x, y], axis=1).ravel().tolist()
    return "M" + "%.1f,%.1f " * len(x) % tuple(points) + "h0" if points else ""


def _part(line: Line, first: float, last: float) -> Line:
    x = np.unique(line[0].clip(first, last))
    return x, np.interp(x, *line)

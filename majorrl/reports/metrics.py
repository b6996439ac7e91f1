"""metrics.jsonl as columns, and as the short series that are drawn."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int
from pydantic_core import from_json

POINTS = 100  # of a curve, at most
OF_EPISODES = ("return", "clipped_return", "win_rate", "league/specialist/")  # means over a row's episodes

Column = Float[np.ndarray, "row"]
Columns = dict[str, Column]  # NaN where a row has no value


@dataclass(frozen=True)
class Series:
    steps: Column
    seconds: Column
    values: Column


def read_columns(file: Path) -> Columns:
    """A line that is half written or damaged is left out."""
    # Rows come in a few shapes, and all those of one shape become an array at once.
    shapes: dict[tuple[str, ...], list[tuple[Any, ...]]] = defaultdict(list)
    count = 0
    with suppress(FileNotFoundError), file.open("rb") as lines:
        for line in lines:
            try:
                row = from_json(line)
            except ValueError:
                continue
            if isinstance(row, dict):
                shapes[tuple(row)].append((count, *row.values()))
                count += 1
    columns: Columns = defaultdict(lambda: np.full(count, np.nan))
    for keys, rows in shapes.items():
        table = _numbers(rows)
        for key, column in zip(keys, table.T[1:], strict=True):
            columns[key][table[:, 0].astype(int)] = column
    whole = np.isfinite(columns["steps"] + columns["seconds"])
    return {key: column[whole] for key, column in columns.items()}


def thin(columns: Columns, key: str, points: int = POINTS) -> Series | None:
    """The means of stretches of successive rows. None if no row has a value."""
    if not len(known := _known(columns, key)):
        return None
    weights = _weights(columns, key)[known]
    starts = np.linspace(0, len(weights), min(points, len(weights)), endpoint=False).astype(int)
    totals = np.add.reduceat(weights, starts)
    return Series(
        *(
            np.add.reduceat(weights * columns[one][known], starts) / totals
            for one in ("steps", "seconds", key)
        )
    )


def last(columns: Columns, key: str) -> float | None:
    known = _known(columns, key)
    return float(columns[key][known[-1]]) if len(known) else None


def late_mean(columns: Columns, key: str) -> float | None:
    """Over the last tenth of the steps. Failing a value there, the last that there is."""
    known, steps = _known(columns, key), columns["steps"]
    rows = known[steps[known] > 0.9 * steps.max(initial=0)]
    if not len(rows):
        return last(columns, key)
    return float(np.average(columns[key][rows], weights=_weights(columns, key)[rows]))


def curve_mean(columns: Columns, key: str) -> float | None:
    """Each step counts alike, or a run's many short first episodes would outweigh the rest."""
    if not len(rows := _known(columns, key)):
        return None
    return float(np.average(columns[key][rows], weights=np.diff(columns["steps"][rows], prepend=0).clip(1)))


def _known(columns: Columns, key: str) -> Int[np.ndarray, "row"]:
    return np.flatnonzero(np.isfinite(columns.get(key, [])))


def _weights(columns: Columns, key: str) -> Column:
    if key.startswith(OF_EPISODES) and "episodes" in columns:
        return np.fmax(columns["episodes"], 1)
    return np.ones(len(columns[key]))


def _numbers(rows: list[tuple[Any, ...]]) -> Float[np.ndarray, "row column"]:
    try:
        return np.array(rows, float)
    except TypeError, ValueError:
        return np.array([[x if isinstance(x, int | float) else np.nan for x in row] for row in rows], float)

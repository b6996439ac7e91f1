"""Each group's scores, in a task and over all tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from majorrl.reports.charts import Axis
from majorrl.reports.groups import Group
from majorrl.reports.reading import EVALUATED, LATE, MEASURES, RATES, THROUGHOUT
from majorrl.reports.statistics import estimate_over_tasks


@dataclass(frozen=True)
class Score:
    middle: float
    low: float
    high: float
    seeds: list[float]
    has_interval: bool


@dataclass(frozen=True)
class Measure:
    """A column of a table."""

    title: str
    scores: list[Score | None]  # for each row
    axis: Axis


@dataclass(frozen=True)
class Scoreboard:
    labels: list[str]
    counts: list[str]  # of the runs behind each row
    measures: list[Measure]


def in_a_task(groups: Sequence[Group]) -> Scoreboard:
    measures = (_measure(title, [[_scores(group, title)] for group in groups]) for title in MEASURES)
    counts = [(sum(run.state == "finished" for run in group.runs), len(group.runs)) for group in groups]
    return Scoreboard(
        [group.label for group in groups],
        [f"{count} ({count - done} unfinished)" if done < count else f"{count}" for done, count in counts],
        list(filter(None, measures)),
    )


def over_tasks(tasks: Mapping[str, Sequence[Group]]) -> Scoreboard | None:
    """Of the groups that every task has, if two do. In each task, their worst run is 0 and their best 1."""
    named = [
        {group.label: group for group in groups if any(run.scores for run in group.runs)}
        for groups in tasks.values()
    ]
    labels = [label for own in named[:1] for label in own if all(label in other for other in named)]
    if len(named) < 2 or len(labels) < 2:
        return None
    measures = []
    for title in (EVALUATED, LATE, THROUGHOUT):
        table = [[_scores(own[label], title) for label in labels] for own in named]
        if all(len(scores) for task in table for scores in task):
            measures.append(_measure(title, list(zip(*map(_normalised, table), strict=True))))
    counts = [str(sum(len(own[label].runs) for own in named)) for label in labels]
    return Scoreboard(labels, counts, list(filter(None, measures))) if measures else None


def _scores(group: Group, measure: str) -> np.ndarray:
    return np.array([run.scores[measure] for run in group.runs if measure in run.scores])


def _normalised(groups: list[np.ndarray]) -> list[np.ndarray]:
    pooled = np.concatenate(groups)
    return [(own - pooled.min()) / np.ptp(pooled) if np.ptp(pooled) else 0 * own + 0.5 for own in groups]


def _measure(title: str, rows: Sequence[Sequence[np.ndarray]]) -> Measure | None:
    """Each row has its scores in each task."""
    scores = [_score(tasks) if all(map(len, tasks)) else None for tasks in rows]
    if not any(scores):
        return None
    axis = Axis.over((score.seeds for score in scores if score), title in RATES)
    return Measure(title, scores, axis)


def _score(tasks: Sequence[np.ndarray]) -> Score:
    middle, low, high = estimate_over_tasks(tasks).tolist()
    return Score(middle, low, high, np.concatenate(tasks).tolist(), min(map(len, tasks)) > 1)

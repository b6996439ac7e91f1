"""results.json: a row for each trial of a sweep."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from majorrl.errors import InputError
from majorrl.reports.statistics import estimate
from majorrl.runs.places import read_file, write_file

FILE, FORMAT = "results.json", 1


class Result(BaseModel):
    name: str  # of its folder, within the sweep's
    task: str
    group: str
    method: str
    grid: dict[str, Any]
    seed: int
    state: str = "waiting"
    steps: int = 0
    seconds: float = 0.0
    weights_sha256: str | None = None
    evaluation: dict[str, Any] | None = None  # of those weights
    exploitability: float | None = None
    error: str | None = None


class Stored(BaseModel):
    format: int
    trials: list[Result]


def read_results(sweep: str) -> list[Result] | None:
    """None if the folder holds no sweep."""
    if (content := read_file(f"{sweep}/{FILE}")) is None:
        return None
    try:
        stored = Stored.model_validate_json(content)
    except ValidationError:
        raise InputError(f"{sweep}/{FILE} is damaged, or was not written by majorrl. Move it away.") from None
    if stored.format > FORMAT:
        raise InputError(f"{sweep} has format {stored.format}, from a later majorrl. Upgrade it.")
    return stored.trials


def write_results(sweep: str, results: Sequence[Result]) -> None:
    write_file(f"{sweep}/{FILE}", json.dumps(tabulate(results), indent=1).encode() + b"\n")


def tabulate(results: Sequence[Result]) -> dict[str, Any]:
    """With a summary of each group's closing evaluations."""
    groups: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for result in results:
        evaluations = groups.setdefault((result.task, result.group), [])
        if result.state == "finished" and result.evaluation:
            evaluations.append(result.evaluation)
    return {
        "format": FORMAT,
        "groups": [{"task": task, "group": group, **_summary(own)} for (task, group), own in groups.items()],
        "trials": [result.model_dump(mode="json") for result in results],
    }


def _summary(evaluations: list[dict[str, Any]]) -> dict[str, Any]:
    summary: dict[str, Any] = {"seeds": len(evaluations)}
    for key in ("return", "win_rate"):
        if scores := [evaluation[key] for evaluation in evaluations if key in evaluation]:
            middle, low, high = estimate(np.array(scores)).tolist()
            summary[key] = {"iqm": middle, "ci95": [low, high] if len(scores) > 1 else None}
    return summary

"""All that a report takes from the folders."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from majorrl.config.schema import Config
from majorrl.errors import InputError
from majorrl.league.stored import StoredLeague
from majorrl.reports.leagues import SPECIALIST, LeagueView, view_league
from majorrl.reports.metrics import Series, curve_mean, last, late_mean, read_columns, thin
from majorrl.runs.bucket import absolute
from majorrl.runs.folder import RunFolder
from majorrl.sweeps.results import Result, read_results

# The measures of a whole run.
EVALUATED, LATE, THROUGHOUT = "Evaluated return", "Return, last tenth", "Return, whole run"
EVALUATED_WINS, LATE_WINS = "Evaluated win rate", "Win rate, last tenth"
AGAINST_BOTS, EXPLOITABILITY = "Last score against the bots", "Exploitability"
RATES = (EVALUATED_WINS, LATE_WINS, AGAINST_BOTS)
MEASURES = (EVALUATED, LATE, THROUGHOUT, *RATES, EXPLOITABILITY)


@dataclass(frozen=True)
class Run:
    name: str
    location: str
    config: Config
    state: str
    error: str | None
    steps: int
    seconds: float
    series: dict[str, Series]
    scores: dict[str, float]  # by measure
    league: LeagueView | None
    trial: Result | None  # if it came with a sweep


def read_all(paths: Sequence[str | os.PathLike[str]]) -> tuple[list[Run], list[Result]]:
    """The runs, and the trials of sweeps that have no run to read."""
    runs: dict[str, Run] = {}
    absent = []
    for location in dict.fromkeys(map(absolute, paths)):
        try:
            runs.setdefault(location, read_run(location))
            continue
        except InputError:
            if (trials := read_results(location)) is None:
                raise
        for trial in trials:
            try:
                runs[f"{location}/{trial.name}"] = read_run(f"{location}/{trial.name}", trial)
            except InputError as error:
                is_lost = trial.weights_sha256 and not trial.error
                absent.append(trial.model_copy(update={"error": str(error)}) if is_lost else trial)
    return list(runs.values()), absent


def read_run(location: str, trial: Result | None = None) -> Run:
    folder = RunFolder(location)
    config, columns = folder.config(), read_columns(folder.metrics_file)
    status: dict[str, Any]
    try:
        status, checkpoint = folder.status()
    except InputError as error:  # its curves can still be drawn
        status, checkpoint = {"state": "damaged", "error": str(error)}, None
    # What a sweep noted is out of date if the run has gone on since.
    noted = trial if trial and trial.weights_sha256 == status.get("weights_sha256") else None
    if noted and noted.state == "failed" and status["state"] != "running":
        status |= {"state": "failed", "error": noted.error}  # a process that dies cannot say so itself
    evaluation = (noted and noted.evaluation) or {}
    scores = {EVALUATED: evaluation.get("return"), EVALUATED_WINS: evaluation.get("win_rate")}
    if config.league:  # whose returns in training are against opponents that grow with it
        scores[AGAINST_BOTS] = last(columns, "league/against_bots")
        scores[EXPLOITABILITY] = last(columns, "league/exploitability")
    else:
        scores[LATE], scores[THROUGHOUT] = late_mean(columns, "return"), curve_mean(columns, "return")
        scores[LATE_WINS] = late_mean(columns, "win_rate")
    drawn = (key for key in columns if key not in ("steps", "seconds") and not key.startswith(SPECIALIST))
    return Run(
        name=folder.location.rpartition("/")[2],
        location=folder.location,
        config=config,
        state=status["state"],
        error=status["error"],
        steps=int(columns["steps"].max(initial=0)),
        seconds=float(columns["seconds"].max(initial=0)),
        series={key: series for key in drawn if (series := thin(columns, key))},
        scores={measure: score for measure, score in scores.items() if score is not None},
        league=view_league(StoredLeague(folder, checkpoint), columns)
        if config.league and checkpoint
        else None,
        trial=trial,
    )

"""The commands that compare runs: `report` and `sweep`."""

import json
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from majorrl import reports, sweeps
from majorrl.cli.words import AsJson, Steps, Workers, parse
from majorrl.errors import InputError, RunError


def report(
    folders: Annotated[list[str], typer.Argument(metavar="DIR ...", help="Folders of runs or sweeps.")],
    to: Annotated[str, typer.Option(metavar="FILE.html", help="The page to write.")],
) -> None:
    """Write one HTML page with the curves and scores of some runs."""
    print(f"Wrote {reports.report(*folders, to=to)}")


def sweep(
    file: Annotated[str, typer.Argument(metavar="FILE.yaml", help="Tasks, methods, seeds and settings.")],
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE ...]", help="Settings for every trial.")
    ] = None,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="The sweep's folder.")] = None,
    steps: Steps = None,
    workers: Workers = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check the trials and list them.")] = False,
    as_json: AsJson = False,
) -> None:
    """Train many runs and report on them. Repeating the command goes on with what is not finished."""
    settings = parse(words, steps=steps, workers=workers)
    for key in settings.keys() & {"file", "out", "dry_run", "quiet"}:
        raise InputError(f"{key} is not a setting of a run. See `majorrl sweep --help`.")
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        results = sweeps.sweep(file, out=out, dry_run=dry_run, **settings)
    print(json.dumps(results) if as_json else _listing(results) if dry_run else _summary(results))
    failed = [trial["name"] for trial in results["trials"] if trial["state"] != "finished"]
    if failed and not dry_run:
        raise RunError(
            f"{len(failed)} of {len(results['trials'])} trials did not finish, first {failed[0]}. "
            "The same command tries them again."
        )


def _listing(results: Mapping[str, Any]) -> str:
    lines = [f"{trial['state']:12}{trial['steps']:>12,}  {trial['name']}" for trial in results["trials"]]
    return "\n".join([*lines, f"{len(lines)} trials in {results['out']}"])


def _summary(results: Mapping[str, Any]) -> str:
    groups = [group for group in results["groups"] if "return" in group]
    names = [f"{group['task']}  {group['group']}" for group in groups]
    lines = ["", "Evaluated return: the interquartile mean over seeds, with its 95% interval"] * bool(groups)
    for name, group in zip(names, groups, strict=True):
        score = group["return"]
        interval = "{:.4g} to {:.4g}".format(*score["ci95"]) if score["ci95"] else "one seed"
        lines.append(f"  {name:{max(map(len, names))}}  {score['iqm']:9.4g}  ({interval})")
    lines.append(f"Results: {results['out']}/results.json")
    return "\n".join(lines + [f"Report: {results['report']}"] * bool(results["report"]))

"""A sweep from its file to its report, however it ends."""

import logging
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from majorrl.config.resolve import JOB_FOLDER, conflicts
from majorrl.errors import InputError
from majorrl.league.stored import StoredLeague
from majorrl.plan import Plan, assemble
from majorrl.reports import report
from majorrl.runs.bucket import absolute
from majorrl.runs.data_files import compare_copies
from majorrl.runs.folder import RunFolder, home
from majorrl.runs.signals import Signals
from majorrl.runs.training import check_start
from majorrl.runs.wording import describe_evaluation
from majorrl.sweeps.design import Design, Trial
from majorrl.sweeps.job import Ending, Job
from majorrl.sweeps.results import Result, read_results, tabulate, write_results

REPORT = "report.html"

log = logging.getLogger("majorrl")


def conduct(
    file: str | os.PathLike[str],
    out: str | os.PathLike[str] | None,
    overrides: Mapping[str, Any],
    dry_run: bool,
    quiet: bool,
) -> dict[str, Any]:
    design = Design.read(Path(file).expanduser())
    place = absolute(out or design.out or home() / Path(file).stem)
    if JOB_FOLDER in place:
        raise InputError(f"{place} is in Ray's temporary job folder and would be lost. Make `out` absolute.")
    sweep = Sweep(place, design.trials(overrides), (lambda _: None) if quiet else _print)
    if not dry_run:
        sweep.train(design.parallel)
    results = list(sweep.results.values())
    has_runs = not dry_run and any(result.weights_sha256 for result in results)
    page = report(place, to=f"{place}/{REPORT}") if has_runs else None
    return {"out": place, "report": page, **tabulate(results)}


class Sweep:
    """The run folders say how far it has come. Only the closing evaluations are kept apart from them."""

    def __init__(self, place: str, trials: list[Trial], say: Callable[[str], None]) -> None:
        self.place, self.say = place, say
        self.results: dict[str, Result] = {}
        self.jobs: list[Job] = []
        earlier = {result.name: result for result in read_results(place) or ()}
        for trial in trials:
            try:
                self._admit(trial, earlier.get(trial.name))
            except InputError as error:
                raise InputError(f"{trial.name}: {error}") from None

    def train(self, parallel: int | None) -> None:
        for name in self._running():
            raise InputError(f"Another process is training {name}. Stop it, or wait until its lease ends.")
        self._write()
        self.say(f"{self._tally()} in {self.place}. If the sweep stops, the same command goes on with it.")
        if not self.jobs:
            return
        with ExitStack() as cleanup:
            signals = Signals(cleanup)
            from majorrl.runtime.tuning import run_jobs  # slow to import

            run_jobs(self.jobs, parallel, signals, self._begin, self._end)
            if signals.received:
                for name in self._running():
                    self._look_again(name, "interrupted")
                self._write()
                self.say(f"Interrupted. {self._tally()}. The same command goes on with the rest.")
            signals.check()

    def _admit(self, trial: Trial, earlier: Result | None) -> None:
        # Trials side by side use the CPUs better than workers within one do.
        plan = assemble({"workers": 0}, trial.settings)
        if plan.config.workers is None:
            raise InputError("A trial cannot have all the CPUs. Give `workers` a number, or leave it out.")
        facts = {key: getattr(trial, key) for key in ("name", "task", "group", "method", "seed")}
        folder = RunFolder(f"{self.place}/{trial.name}")
        result = _as_it_stands(Result(**facts, grid=trial.point), folder)
        if result.state != "waiting":
            _check_same_run(folder, plan)
        if earlier and earlier.weights_sha256 == result.weights_sha256:
            result.evaluation = earlier.evaluation
        if result.state == "finished" and not _is_done(result, folder, plan):
            result.state = "interrupted"
        if result.state != "finished":
            # With a worker, it is checked against the machines that will run it and not against this one.
            on_ray = plan.config.model_copy(update={"workers": plan.config.workers or 1})
            check_start(replace(plan, config=on_ray), folder)
            self.jobs.append(Job(plan, self.place, trial.name))
        self.results[trial.name] = result

    def _begin(self, job: Job) -> None:
        steps, self.results[job.name].state = self.results[job.name].steps, "running"
        self.say(f"{job.name} goes on from step {steps:,}." if steps else f"{job.name} begins.")

    def _end(self, job: Job, ending: Ending) -> None:
        result = self._look_again(job.name, ending.state)
        result.evaluation, result.error = ending.evaluation, ending.error
        self._write()
        if ending.state == "failed":
            log.warning("%s failed: %s", job.name, ending.traceback or ending.error)
        elif ending.state == "finished":
            score = describe_evaluation(ending.evaluation).splitlines()[0] if ending.evaluation else ""
            self.say(f"{job.name} finished ({self._finished()}/{len(self.results)}). {score}".strip())

    def _look_again(self, name: str, state: str) -> Result:
        result = self.results[name] = _as_it_stands(self.results[name], RunFolder(f"{self.place}/{name}"))
        result.state, result.evaluation = state, None
        return result

    def _running(self) -> list[str]:
        return [name for name, result in self.results.items() if result.state == "running"]

    def _write(self) -> None:
        write_results(self.place, list(self.results.values()))

    def _finished(self) -> int:
        return sum(result.state == "finished" for result in self.results.values())

    def _tally(self) -> str:
        return f"{self._finished()} of {len(self.results)} trials are finished"


def _as_it_stands(result: Result, folder: RunFolder) -> Result:
    """A folder that cannot be read has not begun, or is damaged, which its trial will say."""
    with suppress(InputError):
        status, checkpoint = folder.status()
        facts = {key: status[key] for key in ("state", "steps", "seconds", "weights_sha256", "error")}
        if checkpoint and "league" in checkpoint.snapshot.state:
            facts["exploitability"] = StoredLeague(folder, checkpoint).league.standing.exploitability
        return result.model_copy(update=facts)
    return result


def _check_same_run(folder: RunFolder, plan: Plan) -> None:
    if differences := conflicts(folder.config(), plan.config, plan.task.data_files()):
        raise InputError(
            f"Its folder holds another run, whose {'; '.join(differences[:5])}. "
            "Give the changed task or method a new name, or choose another `out`."
        )
    compare_copies(folder, plan)


def _is_done(result: Result, folder: RunFolder, plan: Plan) -> bool:
    """A league may have come to its own end short of its steps."""
    is_trained = plan.config.steps <= max(result.steps, folder.config().steps)
    return is_trained and bool(result.evaluation or not plan.config.eval_episodes)


def _print(line: str) -> None:
    print(line, flush=True)

"""A run from its config to its score, however it ends."""

import logging
import shlex
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from majorrl.errors import InputError, RunError, came_from_the_folder, no_exit, summary
from majorrl.league.director import Director
from majorrl.league.founding import found
from majorrl.league.task import LeagueTask
from majorrl.plan import Plan
from majorrl.runs.bucket import BucketError
from majorrl.runs.display import Display
from majorrl.runs.folder import RunFolder
from majorrl.runs.loop import run_loop
from majorrl.runs.reopening import remember
from majorrl.runs.signals import Signals
from majorrl.runs.warm_start import warmed
from majorrl.runs.wording import describe_evaluation
from majorrl.runs.writer import RunWriter, claim
from majorrl.runtime.base import Identity, Runtime
from majorrl.runtime.launch import check_machine, launch

log = logging.getLogger("majorrl")


@dataclass(frozen=True)
class Run:
    path: Path | str  # a string for s3://
    steps: int
    evaluation: dict[str, Any] | None  # as `majorrl.eval` gives it; None with eval_episodes=0


def check_start(plan: Plan, folder: RunFolder) -> Plan:
    """Refuse what cannot be trained, before anything is written. Returns the plan with any first weights."""
    config = plan.config
    check_machine(plan)
    is_new = not any(folder.checkpoints.path.glob("*.json"))
    if config.source and is_new:
        plan = warmed(plan, config.source)
    if plan.has_own_networks:
        from majorrl.learning.learner import try_networks

        try_networks(plan)
    if isinstance(plan.task, LeagueTask) and is_new:
        found(plan.task)  # refuses a source that does not fit
    return plan


def run(plan: Plan, folder: RunFolder, began: float, quiet: bool) -> Run:
    """Start the run, or go on with it."""
    config, plan = plan.config, check_start(plan, folder)
    display = Display(config, quiet)
    with ExitStack() as cleanup:
        signals = Signals(cleanup)
        try:
            with signals.interruptible():
                lease = cleanup.enter_context(closing(claim(folder)))
            writer = RunWriter(folder, plan, lease, cleanup)
        except OSError as error:
            raise InputError(f"Cannot write to {folder.location}: {error.strerror}.") from error
        remember(writer.record.id, plan)
        resume = f"majorrl resume {shlex.quote(folder.location)}"
        resume = f"the same call, with out={folder.location!r}" if plan.callables() else resume
        what = "a league" if config.league else config.algo
        try:
            display.say(f"Training {what} on {config.short_task}. If it stops, go on with: {resume}")
            if writer.changed_code:
                log.warning(
                    "Your code has changed since this run last trained: %s.", ", ".join(writer.changed_code)
                )
            if config.replays and not config.q.updates_by(config.iterations * config.batch):
                log.warning("The run ends within q.warmup=%d, so it will make no update.", config.q.warmup)
            _train(plan, writer, signals, began, display)
        except KeyboardInterrupt, SystemExit:
            writer.end("interrupted")
            display.say(f"Interrupted and saved at step {writer.steps:,}. Go on with: {resume}")
            raise
        except Exception as error:
            writer.end("failed", summary(error))
            if isinstance(error, OSError) and error.errno and came_from_the_folder(error):
                where = error.filename or folder.path
                raise RunError(f"{error.strerror}: {where}. Mend that, then run: {resume}") from error
            if isinstance(error, BucketError):
                raise RunError(f"{error} Mend that, then run: {resume}") from error
            raise
        writer.end("finished")
        signals.check()
    display.say(f"Finished at step {writer.steps:,}.")
    path = folder.location if folder.copy else folder.path
    if not config.eval_episodes:
        return Run(path, writer.steps, None)

    from majorrl.runs.evaluation import evaluate

    evaluation = evaluate(plan, folder)
    display.say(describe_evaluation(evaluation))
    return Run(path, writer.steps, evaluation)


@no_exit()
def _train(plan: Plan, writer: RunWriter, signals: Signals, began: float, display: Display) -> None:
    """The last finished iteration is saved whatever happens, and before the slower work of ending Ray."""
    config = plan.config
    if writer.steps:
        display.say(f"Going on from step {writer.steps:,} of {config.steps:,}.")
    if writer.steps >= config.steps or (writer.saved and writer.saved.progress.finished_for == config.steps):
        return
    with ExitStack() as cleanup:
        with signals.interruptible():
            actors = launch(plan, cleanup, Identity(writer.record.id, writer.folder.name), writer.replay)
        runtime: Runtime = actors
        if isinstance(plan.task, LeagueTask):
            runtime = Director(actors, plan.task, display.say)
        try:
            with display.progress(writer.steps) as show:
                run_loop(config, runtime, writer, signals, began, show)
        finally:
            writer.checkpoint()

"""A run from its config to its score, however it ends."""

import shlex
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from majorrl.config.schema import Config
from majorrl.errors import InputError, RunError
from majorrl.runs.display import Display, describe_evaluation
from majorrl.runs.folder import RunFolder
from majorrl.runs.loop import run_loop
from majorrl.runs.signals import Signals
from majorrl.runs.writer import RunWriter
from majorrl.runtime.launch import check_machine, launch
from majorrl_envs.registry import find
from majorrl_envs.task import Task


@dataclass(frozen=True)
class Run:
    path: Path
    steps: int
    evaluation: dict[str, Any] | None  # as `majorrl.eval` gives it; None with eval_episodes=0


def run(config: Config, folder: RunFolder, began: float, quiet: bool) -> Run:
    """Start the run, or go on with it."""
    task = find(config.task, config.env)
    check_machine(task, config)
    display = Display(config, quiet)
    with ExitStack() as cleanup:
        signals = Signals(cleanup)
        try:
            writer = RunWriter(folder, config, task.spec(), cleanup)
        except OSError as error:
            raise InputError(f"Cannot write to {folder.path}: {error.strerror}.") from error
        resume = f"majorrl resume {shlex.quote(str(folder.path))}"
        try:
            display.say(f"Training {config.algo} on {config.task}. If it stops, go on with: {resume}")
            _train(task, config, writer, signals, began, display)
        except (KeyboardInterrupt, SystemExit):
            writer.end("interrupted")
            display.say(f"Interrupted and saved at step {writer.steps:,}. Go on with: {resume}")
            raise
        except Exception as error:
            writer.end("failed", str(error))
            if isinstance(error, OSError) and error.errno:
                where = error.filename or folder.path
                raise RunError(f"{error.strerror}: {where}. Mend that, then run: {resume}") from error
            raise
        writer.end("finished")
        signals.check()
    display.say(f"Finished at step {writer.steps:,}.")
    if not config.eval_episodes:
        return Run(folder.path, writer.steps, None)

    from majorrl.runs.evaluation import evaluate

    evaluation = evaluate(folder)
    display.say(describe_evaluation(evaluation))
    return Run(folder.path, writer.steps, evaluation)


def _train(
    task: Task, config: Config, writer: RunWriter, signals: Signals, began: float, display: Display
) -> None:
    """The last finished iteration is saved whatever happens, and before the slower work of ending Ray."""
    if writer.steps:
        display.say(f"Going on from step {writer.steps:,} of {config.steps:,}.")
    if writer.steps >= config.steps:
        return
    with ExitStack() as cleanup:
        with signals.interruptible():
            runtime = launch(task, config, cleanup)
        try:
            with display.progress(writer.steps) as show:
                run_loop(config, runtime, writer, signals, began, show)
        finally:
            writer.checkpoint()

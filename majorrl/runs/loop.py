"""The run loop."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from majorrl.config.schema import Config
from majorrl.runs.signals import Signals
from majorrl.runs.validation import validate_if_due
from majorrl.runs.writer import RunWriter
from majorrl.runtime.base import Runtime
from majorrl.snapshot import Metrics, Progress, Snapshot

RECENT_EPISODES = 100  # a checkpoint's score is their mean return


def run_loop(
    config: Config,
    runtime: Runtime,
    writer: RunWriter,
    signals: Signals,
    began: float,
    show: Callable[[Progress, Metrics], None],
) -> None:
    """Train until `config.steps`. `began` is when the command began, by `time.monotonic`."""
    progress = writer.latest.progress if writer.latest else Progress()
    began -= progress.seconds
    with signals.interruptible():
        state = runtime.start(writer.latest.state if writer.latest else None, progress.iteration)
    if writer.latest is None:
        writer.latest = Snapshot(progress, state)
        writer.checkpoint()

    mark, saving = time.monotonic(), 0.0
    runtime.collect(state.get("lagged", state["policy"]), progress.iteration)
    for iteration in range(progress.iteration, config.iterations):
        more = iteration + 1 < config.iterations
        with signals.interruptible():
            if more and config.lag == 1:
                runtime.collect(state["policy"], iteration + 1)
            outcome = runtime.learn(iteration)
            returns, wins = outcome.episodes.returns.tolist(), outcome.episodes.wins
            progress = replace(
                progress,
                iteration=iteration + 1,
                steps=progress.steps + config.batch,
                recent_returns=(*progress.recent_returns, *returns)[-RECENT_EPISODES:],
                recent_wins=(*progress.recent_wins, *wins[np.isfinite(wins)].tolist())[-RECENT_EPISODES:],
                finished_for=config.steps if outcome.is_last else None,
            )
            progress, validation = validate_if_due(config, runtime, progress, outcome.state["policy"])
            if more and config.lag != 1:
                runtime.collect(outcome.state["policy"], iteration + 1)
        state = outcome.state | ({"lagged": state["policy"]} if config.lag == 1 else {})

        now = time.monotonic()
        progress = replace(progress, seconds=now - began)
        row: Metrics = {
            "steps": progress.steps,
            "seconds": progress.seconds,
            "return": float(np.mean(returns)) if returns else None,
            "episodes": len(returns),
            **outcome.episodes.clipped_return,
            **outcome.episodes.win_rate,
            "steps_per_second": config.batch / (now - mark),
            **outcome.metrics,
            **validation,
            "time/save": saving,
        }
        writer.append(progress, state, outcome.entry, row)
        if validation and progress.validated == progress.best_validated:
            writer.checkpoint()
        writer.checkpoint_if_due()
        mark, saving = now, time.monotonic() - now
        show(progress, row)
        runtime.publish(row)
        if outcome.is_last:
            return

"""Evaluation during training, which finds the best checkpoint."""

import time
from dataclasses import replace

from majorrl.config.schema import Config
from majorrl.runtime.base import Runtime
from majorrl.snapshot import Arrays, Metrics, Progress

FEWEST_ITERATIONS = 10  # between two validations
TRAINING_STEPS_EACH = 10  # for each step that a validation took


def validate_if_due(
    config: Config, runtime: Runtime, progress: Progress, weights: Arrays
) -> tuple[Progress, Metrics]:
    """The schedule counts steps and not seconds, so that a run repeats. The last weights always take part."""
    settings, steps = config.validation, progress.steps
    if settings.every:
        due = steps // settings.every > (steps - config.batch) // settings.every
    else:
        due = steps >= max(progress.next_validation, FEWEST_ITERATIONS * config.batch)
    is_last = progress.iteration == config.iterations and progress.best_validated is not None
    # Until training has seen an episode end, there may be no ends to wait for.
    if not (settings.episodes and (due or is_last) and (settings.every or progress.recent_returns)):
        return replace(progress, validated=None), {}

    started = time.monotonic()
    episodes = runtime.validate(weights)
    pause = max(TRAINING_STEPS_EACH * settings.episodes * episodes.longest, FEWEST_ITERATIONS * config.batch)
    best = episodes.mean if progress.best_validated is None else max(episodes.mean, progress.best_validated)
    return replace(progress, validated=episodes.mean, best_validated=best, next_validation=steps + pause), {
        "validation/return": episodes.mean,
        "validation/return_ci95": episodes.half_width,
        **{f"validation/{key}": rate for key, rate in episodes.win_rate.items()},
        "time/validate": time.monotonic() - started,
    }

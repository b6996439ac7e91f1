"""A function for each command. Each imports what it needs when called, which keeps `--help` quick."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from majorrl.runs.training import Run
    from majorrl.trained import Policy

PathLike = str | os.PathLike[str]


def train(
    task: str | None = None,
    *,
    config: PathLike | None = None,
    out: PathLike | None = None,
    quiet: bool = False,
    **settings: Any,
) -> "Run":
    """Train on a task, or go on with the same run in `out`.

    `settings` are config fields, such as `algo="mat"`, `steps=200_000` or `env={"start": "random"}`.
    They override the YAML file `config`, which overrides the preset.
    """
    return start(task, config, out, settings, time.monotonic(), quiet)


def resume(path: PathLike, *, quiet: bool = False, **settings: Any) -> "Run":
    """Go on with a run. `steps`, `workers`, `device` and `tracking` may be set anew."""
    return go_on(path, settings, time.monotonic(), quiet)


def status(path: PathLike) -> dict[str, Any]:
    """A run's state, and the steps and the weights' hash of its newest checkpoint."""
    from majorrl.runs.folder import RunFolder

    return RunFolder(path).status()


def evaluate(
    path: PathLike,
    *,
    episodes: int | None = None,
    seed: int = 0,
    greedy: bool = False,
    best: bool = False,
    env: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """The mean return of a run's newest checkpoint, or its best. `env` overrides the task's options."""
    from majorrl.errors import InputError
    from majorrl.runs.folder import RunFolder

    if episodes is not None and not 1 <= episodes <= 1_000_000:
        raise InputError(f"episodes={episodes}: must be from 1 to 1,000,000.")
    if seed < 0:
        raise InputError(f"seed={seed}: must not be negative.")
    folder = RunFolder(path)
    folder.record()  # a wrong path is named before torch loads

    from majorrl.runs import evaluation

    return evaluation.evaluate(folder, episodes, seed, greedy, best, env)


def load(path: PathLike, *, best: bool = False) -> "Policy":
    """The policy of a run's newest checkpoint, or its best."""
    from majorrl.runs.folder import RunFolder
    from majorrl.trained import Policy

    folder = RunFolder(path)
    return Policy(folder.config(), folder.checkpoint(best))


def catalogue() -> dict[str, Any]:
    """The tasks with their options' defaults, the algorithms and the presets."""
    from typing import get_args

    from majorrl.config.schema import Algorithm, Preset
    from majorrl_envs.registry import TASKS

    tasks = {name: {"summary": task.summary, "options": task().model_dump()} for name, task in TASKS.items()}
    return {"tasks": tasks, "algorithms": [*get_args(Algorithm)], "presets": [*get_args(Preset)]}


def start(
    task: str | None,
    file: PathLike | None,
    out: PathLike | None,
    settings: Mapping[str, Any],
    began: float,
    quiet: bool = False,
) -> "Run":
    """`train`, for a command that began at `began` by `time.monotonic`."""
    from majorrl.config.resolve import resolve
    from majorrl.config.text import read_settings
    from majorrl.runs.folder import RunFolder, fresh_path
    from majorrl.runs.training import run

    written = {} if file is None else read_settings(Path(file).expanduser())
    config = resolve(written, settings, {} if task is None else {"task": task})
    return run(config, RunFolder(fresh_path(config) if out is None else out), began, quiet)


def go_on(path: PathLike, settings: Mapping[str, Any], began: float, quiet: bool = False) -> "Run":
    """`resume`, for a command that began at `began` by `time.monotonic`."""
    from majorrl.config.resolve import resolve
    from majorrl.runs.folder import RunFolder
    from majorrl.runs.training import run

    folder = RunFolder(path)
    return run(resolve(folder.config().model_dump(), settings), folder, began, quiet)

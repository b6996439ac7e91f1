"""A function for each command. Each imports what it needs when called, which keeps `--help` quick."""

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from majorrl.league.trained import MemberPolicy
    from majorrl.runs.folder import RunFolder
    from majorrl.runs.training import Run
    from majorrl.trained import Policy

PathLike = str | os.PathLike[str]
Code = str | Callable[..., Any]  # a name, file.py:factory, module:factory, or the factory itself


def train(
    task: Code | None = None,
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


def league(
    game: Code | None = None,
    *,
    source: PathLike | None = None,
    config: PathLike | None = None,
    out: PathLike | None = None,
    quiet: bool = False,
    **settings: Any,
) -> "Run":
    """Run a league on a two-player game, or go on with the same one in `out`.

    `source` is another league, whose members this one begins with. The rest is as for `train`.
    """
    return start(
        game, config, out, settings, time.monotonic(), quiet, {"league.source": source} if source else {}
    )


def resume(path: PathLike, *, quiet: bool = False, **settings: Any) -> "Run":
    """Go on with a run. Only settings such as `steps`, `workers` and `device` may change."""
    return go_on(path, settings, time.monotonic(), quiet)


def status(path: PathLike) -> dict[str, Any]:
    """A run's state, and the steps and the weights' hash of its newest checkpoint; a league's members too."""
    from majorrl.league.stored import StoredLeague
    from majorrl.runs.folder import RunFolder

    folder = RunFolder(path)
    state, checkpoint = folder.status()
    return state | (
        StoredLeague(folder, checkpoint).report() if checkpoint and folder.config().league else {}
    )


def evaluate(
    path: PathLike,
    *,
    episodes: int | None = None,
    seed: int = 0,
    greedy: bool = False,
    best: bool = False,
    env: Mapping[str, Any] | None = None,
    task: Code | None = None,
    encoder: Code | None = None,
    member: str | None = None,
    against: str | None = None,
    exploit: int | None = None,
) -> dict[str, Any]:
    """The mean return of a run's newest checkpoint, or its best. This runs the code that the run names.

    `env` overrides the task's options. `task` and `encoder` stand in for code that cannot be found again.
    In a league, `member` plays `against` others, or a fresh best response to it trains for `exploit` steps.
    """
    from majorrl.errors import InputError
    from majorrl.plan import check_fit
    from majorrl.runs.folder import RunFolder
    from majorrl.runs.reopening import reopen

    if episodes is not None and not 1 <= episodes <= 1_000_000:
        raise InputError(f"episodes={episodes}: must be from 1 to 1,000,000.")
    if seed < 0:
        raise InputError(f"seed={seed}: must not be negative.")
    folder = RunFolder(path)
    asked = {"member": member, "against": against, "exploit": exploit}
    asked = {key: given for key, given in asked.items() if given is not None}
    check_league_options(folder, best, asked)
    if exploit is not None and (exploit < 1 or against):
        raise InputError(
            "exploit takes a positive number of steps, and no `against`: its opponent is the member."
        )
    code = {key: given for key, given in {"task": task, "encoder": encoder}.items() if given is not None}
    plan = reopen(folder, {"env": env, **code})
    changes = " ".join(f"env.{key}={value}" for key, value in (env or {}).items())
    check_fit(plan.spec, folder.checkpoint(best).manifest.spec, f"With {changes or plan.config.short_task}")

    from majorrl.runs import evaluation  # only now, as torch is slow to import

    return evaluation.evaluate(plan, folder, episodes, seed, greedy, best, **asked)


def load(
    path: PathLike,
    member: str | None = None,
    *,
    best: bool = False,
    trust_code: bool = False,
    encoder: Code | None = None,
) -> "Policy | MemberPolicy":
    """The policy of a run's newest checkpoint, or its best. No code that the run names is imported unasked.

    A run with its own encoder needs `trust_code=True`, to import the file that it names, or the `encoder`.
    Of a league it is the `member` so named, "nash" for their mixture, or else the newest generalist.
    """
    from majorrl.runs.folder import RunFolder
    from majorrl.runs.reopening import stored_encoder
    from majorrl.trained import Policy

    folder = RunFolder(path)
    check_league_options(folder, best, {} if member is None else {"member": member})
    config, checkpoint, own = (
        folder.config(),
        folder.checkpoint(best),
        stored_encoder(folder, encoder, trust_code),
    )
    if config.league:
        from majorrl.league.stored import StoredLeague
        from majorrl.league.trained import MemberPolicy

        return MemberPolicy(StoredLeague(folder, checkpoint), member, own)
    return Policy(config, checkpoint, own)


def check(
    task: Code, *, env: Mapping[str, Any] | None = None, steps: int = 1000, seed: int = 0
) -> dict[str, Any]:
    """Play a task at random. Reports its agents, spaces and speed, and any `problems` for training."""
    from majorrl.config.resolve import merge
    from majorrl.errors import InputError
    from majorrl.plan import task_source
    from majorrl_envs.inspection import inspect
    from majorrl_envs.registry import find

    if steps < 1 or seed < 0:
        raise InputError(f"steps={steps} must be positive, and seed={seed} not negative.")
    options = merge({"env": env}).get("env", {})
    return inspect(find(task_source(task) or str(task), options).for_training(), steps=steps, seed=seed)


def catalogue() -> dict[str, Any]:
    """The tasks with their options' defaults, the algorithms and the presets."""
    from typing import get_args

    from majorrl.config.schema import Algorithm, Preset
    from majorrl_envs.registry import FAMILIES, TASKS, benchmark

    tasks = {name: {"summary": task.summary, "options": task().model_dump()} for name, task in TASKS.items()}
    for name in FAMILIES:
        family = benchmark(name)
        options = family(scenario=family.example).model_dump()
        tasks[f"{name}/{family.example}"] = {"summary": family.summary, "options": options}
    return {"tasks": tasks, "algorithms": [*get_args(Algorithm)], "presets": [*get_args(Preset)]}


def start(
    task: Code | None,
    file: PathLike | None,
    out: PathLike | None,
    settings: Mapping[str, Any],
    began: float,
    quiet: bool = False,
    league: Mapping[str, Any] | None = None,
) -> "Run":
    """`train` or `league`, for a command that began at `began` by `time.monotonic`."""
    from majorrl.plan import assemble
    from majorrl.runs.folder import RunFolder, fresh_path
    from majorrl.runs.training import run
    from majorrl_envs.yaml_text import read_settings

    written = {} if file is None else read_settings(Path(file).expanduser())
    marker = (
        {} if league is None else {"league.method": "generations"}
    )  # any key of its section makes a league
    plan = assemble(marker, written, settings, league or {}, {} if task is None else {"task": task})
    return run(plan, RunFolder(fresh_path(plan.config) if out is None else out), began, quiet)


def go_on(path: PathLike, settings: Mapping[str, Any], began: float, quiet: bool = False) -> "Run":
    """`resume`, for a command that began at `began` by `time.monotonic`."""
    from majorrl.runs.folder import RunFolder
    from majorrl.runs.reopening import reopen
    from majorrl.runs.training import run

    folder = RunFolder(path)
    return run(reopen(folder, settings, to_train=True), folder, began, quiet)


def check_league_options(folder: "RunFolder", best: bool, asked: Mapping[str, Any]) -> None:
    from majorrl.errors import InputError

    is_league = folder.config().league is not None
    if best and is_league:
        raise InputError("A league has no best checkpoint. Name a member instead.")
    if asked and not is_league:
        raise InputError(f"{next(iter(asked))} is for leagues, and {folder.location} is not one.")

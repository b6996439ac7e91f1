"""The commands. Each reads its words, calls its Python function and prints the result."""

import gc
import json
import logging
import sys
import time
from contextlib import redirect_stdout
from typing import Annotated

import typer

from majorrl import api
from majorrl.cli import comparing, export, viewing
from majorrl.cli.words import AsJson, File, Folder, Out, Preset, Seed, Steps, Workers, env_options, parse
from majorrl.errors import InputError, RemoteTraceback, RunError, came_from_the_folder

BEGAN = time.monotonic()

app = typer.Typer(
    help="Train teams and leagues of agents on Ray.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command()
def train(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="TASK [KEY=VALUE ...]", help="Such as drones/flock, gym/ID or file.py:factory."
        ),
    ] = None,
    algo: Annotated[
        str | None, typer.Option(metavar="A", help="mat+major, mappo, happo and more: see `list`.")
    ] = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="DIR", help="Begin with another run's weights.")
    ] = None,
    preset: Preset = None,
    config: File = None,
    out: Out = None,
    seed: Seed = None,
    steps: Steps = None,
    workers: Workers = None,
) -> None:
    """Train on a task. Repeating the command with the same --out goes on with its run."""
    words = words or []
    task = words.pop(0) if words and "=" not in words[0] else None
    settings = parse(words, algo=algo, preset=preset, seed=seed, steps=steps, workers=workers)
    api.start(task, config, out, settings | ({"source": source} if source else {}), BEGAN)


@app.command()
def league(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="GAME [KEY=VALUE ...]", help="arena, openspiel/NAME or file.py:factory."),
    ] = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="DIR", help="Begin with another league's members.")
    ] = None,
    algo: Annotated[str | None, typer.Option(hidden=True)] = None,
    preset: Preset = None,
    config: File = None,
    out: Out = None,
    seed: Seed = None,
    steps: Steps = None,
    workers: Workers = None,
) -> None:
    """Train generalists by self-play on a two-player game, and then a specialist for each character."""
    words = words or []
    game = words.pop(0) if words and "=" not in words[0] else None
    settings = parse(words, algo=algo, preset=preset, seed=seed, steps=steps, workers=workers)
    api.start(game, config, out, settings, BEGAN, league={"league.source": source} if source else {})


@app.command()
def resume(
    folder: Folder,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE ...]", help="device, tracking, hang_seconds or compile_after."),
    ] = None,
    steps: Steps = None,
    workers: Workers = None,
) -> None:
    """Go on with a run, or extend a finished one."""
    api.go_on(folder, parse(words, steps=steps, workers=workers), BEGAN)


@app.command()
def status(folder: Folder, as_json: AsJson = False) -> None:
    """Show a run's state and its newest checkpoint."""
    from majorrl.runs.wording import describe_status

    result = api.status(folder)
    print(json.dumps(result) if as_json else describe_status(result))


@app.command("eval")
def evaluate(
    folder: Folder,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[env.KEY=VALUE ...]", help="Changes to the task.")
    ] = None,
    episodes: Annotated[int | None, typer.Option(metavar="N", help="Episodes to play.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the episodes and the actions.")] = 0,
    greedy: Annotated[bool, typer.Option("--greedy", help="Take the likeliest actions.")] = False,
    best: Annotated[bool, typer.Option("--best", help="Use the best checkpoint, not the newest.")] = False,
    member: Annotated[str | None, typer.Option(metavar="NAME", help="A league's member, or nash.")] = None,
    against: Annotated[
        str | None, typer.Option(metavar="NAME", help="A member, nash, bots (the default) or held-out.")
    ] = None,
    exploit: Annotated[
        int | None, typer.Option(metavar="STEPS", help="Train a best response to the member, and score that.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score a run's policy."""
    from majorrl.runs.wording import describe_evaluation

    settings = parse(words)
    code = {key: settings.pop(key, None) for key in ("task", "encoder")}
    options = {"episodes": episodes, "seed": seed, "greedy": greedy, "best": best, **code}
    options |= {"member": member, "against": against, "exploit": exploit}
    with redirect_stdout(sys.stderr):  # where the user's code prints
        result = api.evaluate(folder, env=env_options("eval", settings), **options)
    print(json.dumps(result) if as_json else describe_evaluation(result))


for command in (export.export, viewing.render, viewing.play, comparing.report, comparing.sweep):
    app.command()(command)


@app.command()
def check(
    task: Annotated[str, typer.Argument(metavar="TASK", help="Such as file.py:factory.")],
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[env.KEY=VALUE ...]", help="The task's options.")
    ] = None,
    steps: Annotated[int, typer.Option(metavar="N", help="Steps to play.")] = 1000,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the episodes and the actions.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Play a task at random, describe it, and name whatever would break training."""
    from majorrl_envs.inspection import describe

    with redirect_stdout(sys.stderr):
        report = api.check(task, env=env_options("check", parse(words)), steps=steps, seed=seed)
    print(json.dumps(report) if as_json else describe(report))
    if report["problems"]:
        raise InputError(f"This task cannot be trained on yet. {report['problems'][0]}")


@app.command("list")
def catalogue(as_json: AsJson = False) -> None:
    """List the tasks, algorithms and presets."""
    result = api.catalogue()
    if as_json:
        print(json.dumps(result))
        return
    print("Tasks, with their options' defaults:")
    for name, task in result["tasks"].items():
        options = " ".join(f"env.{key}={value}" for key, value in task["options"].items())
        print(f"  {name:23} {task['summary']}\n  {'':24}{options}")
    print(f"  {'gym/ID':24}Any registered Gymnasium environment.")
    print(f"  {'file.py:factory':24}Your own, for PettingZoo, Gymnasium or RLlib. Also module:factory.")
    print(f"Algorithms: {', '.join(result['algorithms'])}\nPresets: {', '.join(result['presets'])}")


def main() -> None:
    logging.getLogger("majorrl").addHandler(logging.StreamHandler())
    try:
        app(prog_name="majorrl")
    except Exception as error:
        if isinstance(error.__cause__, RemoteTraceback):
            sys.exit(str(error.__cause__).rstrip())
        is_denied = isinstance(error, PermissionError) and came_from_the_folder(error)
        if not (is_denied or isinstance(error, InputError | RunError)):
            raise
        print(f"majorrl: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, RunError) else 2)
    finally:
        gc.collect()
        if "triton" not in sys.modules:  # which would list all its objects as leaks
            gc.freeze()  # or Python spends most of a second at exit, taking torch apart

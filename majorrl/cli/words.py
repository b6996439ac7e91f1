"""The arguments that commands share, and the reading of KEY=VALUE words."""

from typing import Annotated, Any

import typer

from majorrl.errors import InputError

Folder = Annotated[str, typer.Argument(metavar="DIR", help="A run folder.")]
Steps = Annotated[str | None, typer.Option(metavar="N", help="Team decisions to train for, in all.")]
Workers = Annotated[str | None, typer.Option(metavar="N", help="Rollout actors; 0 runs without Ray.")]
Preset = Annotated[str | None, typer.Option(metavar="P", help="fast (the default) or paper.")]
File = Annotated[str | None, typer.Option(metavar="FILE", help="Settings in YAML.")]
Out = Annotated[str | None, typer.Option(metavar="DIR", help="The run folder.")]
Seed = Annotated[str | None, typer.Option(metavar="N", help="The random seed.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def env_options(command: str, settings: dict[str, Any]) -> dict[str, Any]:
    if other := next((key for key in settings if not key.startswith("env.")), None):
        raise InputError(f"{command} takes only env.KEY=VALUE settings, not {other!r}.")
    return {key.removeprefix("env."): value for key, value in settings.items()}


def parse(words: list[str] | None, **options: str | None) -> dict[str, Any]:
    from majorrl.config.text import parse_words

    return parse_words(
        [*(words or []), *(f"{key}={text}" for key, text in options.items() if text is not None)]
    )

"""From the layers of settings to one checked config."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from majorrl.config.schema import CHANGEABLE, Config
from majorrl.config.text import Settings, read_settings
from majorrl.errors import InputError
from majorrl_envs.errors import explain
from majorrl_envs.registry import find

PRESETS = Path(__file__).parent / "presets"
SECTIONS = ("env", "model", "major")


def resolve(*layers: Mapping[str, Any]) -> Config:
    """Defaults, then the preset, then each layer in turn. Keys may be nested or dotted."""
    given = merge(*layers)
    if "task" not in given:
        raise InputError("Name a task, such as drones/flock. `majorrl list` shows them all.")
    chosen = validate({key: given[key] for key in ("task", "preset") if key in given})
    preset = read_settings(PRESETS / f"{chosen.preset}.yaml")
    family = chosen.task.partition("/")[0]
    config = validate(merge(preset.get(family, {}), given))
    # The task's defaults are written out, so that a stored run never depends on a later default.
    return config.model_copy(update={"env": find(config.task, config.env).model_dump(mode="json")})


def validate(settings: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        raise explain(error, Config) from None


def merge(*layers: Mapping[str, Any]) -> Settings:
    merged: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            name, dot, rest = str(key).partition(".")
            if dot:
                value = {rest: value}
            if value is None and name in SECTIONS:  # a heading whose lines are commented out
                value = {}
            if isinstance(value, Mapping):
                below = merged.get(name)
                value = merge(below if isinstance(below, Mapping) else {}, value)
            merged[name] = value
    return merged


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Settings:
    flat: Settings = {}
    for key, value in settings.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def conflicts(stored: Config, asked: Config) -> list[str]:
    """The differences that forbid going on with a run."""
    old, new = flatten(stored.model_dump()), flatten(asked.model_dump())
    keys = [key for key in old | new if key not in CHANGEABLE and old.get(key) != new.get(key)]
    return [f"{key} is {old.get(key)}, not {new.get(key)}" for key in keys]

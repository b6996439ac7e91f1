"""From the layers of settings to one checked config."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from majorrl.config.schema import CHANGEABLE, Config
from majorrl.config.text import storable
from majorrl.errors import InputError
from majorrl_envs.errors import explain
from majorrl_envs.registry import find, is_outside
from majorrl_envs.yaml_text import Settings, read_settings

PRESETS = Path(__file__).parent / "presets"
SECTIONS = ("env", "model", "major", "q", "mvdan", "validation", "league")
CODE = (
    "task",
    "encoder",
    "losses",
    "league.bots",
    "league.held_out",
)  # the keys that may name the user's code
JOB_FOLDER = "/runtime_resources/"  # in the path of a Ray job's temporary working folder
UNSET = "unset"

_read_preset = cache(read_settings)  # a sweep resolves thousands of configs


def resolve(*layers: Mapping[str, Any]) -> Config:
    """Defaults, then the preset, then each layer in turn. Keys may be nested or dotted."""
    given = merge(*layers)
    if "task" not in given:
        raise InputError("Name a task, such as drones/flock. `majorrl list` shows them all.")
    chosen = validate({key: given[key] for key in ("task", "algo", "preset") if key in given})
    outside = is_outside(chosen.task)
    family = "outside" if outside else chosen.task.partition("/")[0]
    is_league = "league" in given
    if is_league and family == "openspiel" and find(chosen.task, _env_of(given)).outline().solvable:
        family = "solvable"
    preset = dict(_read_preset(PRESETS / f"{'league-' * is_league}{chosen.preset}.yaml").get(family, {}))
    preset |= {"algo": "ppo"} if is_league else {}
    preset = merge(preset, preset.pop("scenarios", {}).get(chosen.task.partition("/")[2], {}))
    method = chosen.method if "algo" in given else preset.get("algo", chosen.method)
    config = validate(merge(preset, preset.pop("methods", {}).get(method, {}), given))
    if outside:
        return config.model_copy(
            update={"env": {key: storable(f"env.{key}", x) for key, x in config.env.items()}}
        )
    # The task's defaults are written out, so that a stored run never depends on a later default.
    task = find(config.task, config.env)
    task = task if is_league else task.for_training()
    return config.model_copy(update={"env": task.model_dump(mode="json")})


def _env_of(given: Settings) -> Settings:
    return validate({key: given[key] for key in ("task", "env") if key in given}).env


def validate(settings: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        raise explain(error, Config) from None


def merge(*layers: Mapping[str, Any]) -> Settings:
    merged: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            if key in SECTIONS and isinstance(value, Mapping | None):  # None: its lines are commented out
                merged = merge(merged, {f"{key}.{inner}": given for inner, given in (value or {}).items()})
                continue
            for name in reversed(str(key).split(".")):
                value = {name: value}
            merged = _overlay(merged, value)
    return merged


def _overlay(below: Any, above: Any) -> Any:
    if not (isinstance(below, Mapping) and isinstance(above, Mapping)):
        return above
    return {**below, **{key: _overlay(below.get(key), value) for key, value in above.items()}}


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Settings:
    flat: Settings = {}
    for key, value in settings.items():
        name = f"{prefix}{key}"
        flat |= flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def conflicts(stored: Config, asked: Config, files: Iterable[str] = ()) -> list[str]:
    """The differences that forbid going on with a run. The options `files` go by content instead."""
    old, new = flatten(stored.model_dump()), flatten(asked.model_dump())
    free = {*CHANGEABLE, *(f"env.{option}" for option in files)}
    keys = [key for key in old | new if key not in free and old.get(key, UNSET) != new.get(key, UNSET)]
    keys = [key for key in keys if not (key in CODE and _has_moved(old.get(key), new.get(key)))]
    return [f"{key} is {old.get(key, UNSET)}, not {new.get(key, UNSET)}" for key in keys]


def _has_moved(old: Any, new: Any) -> bool:
    """Whether two references name the same code, whose old folder is gone or was a Ray job's copy."""
    if isinstance(old, list):
        return isinstance(new, list) and len(old) == len(new) and all(map(_has_moved, old, new, strict=True))
    before, after = Path(old or ""), Path(str(new or ""))
    if not (before.is_absolute() and before.name == after.name):
        return bool(old == new)
    return old == new or JOB_FOLDER in old or not Path(old.rpartition(":")[0]).exists()

"""The sweep file, and the trials that it asks for."""

import json
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import Field, ValidationError, field_validator

from majorrl.config.resolve import flatten, merge
from majorrl.config.schema import Algorithm, Config, Section
from majorrl.errors import InputError
from majorrl_envs.errors import explain, unknown
from majorrl_envs.yaml_text import Settings, read_settings

LEAGUE = "league"  # the method that is no algorithm
MOST_TRIALS = 10_000
LONGEST_NAME = 120


@dataclass(frozen=True)
class Trial:
    task: str  # as the file names it
    method: str  # likewise; empty if it names none
    point: Settings  # its values of the grid's keys
    seed: int
    settings: Settings

    @property
    def group(self) -> str:
        """What it shares with the same trial of other seeds and tasks."""
        values = (f"{key}={spelled(value)}" for key, value in self.point.items())
        return ", ".join(filter(None, [self.method, *values]))

    @property
    def name(self) -> str:
        """Of its folder. It does not depend on the other trials, so that a sweep may grow."""
        parts = filter(None, [self.task, *self.group.split(", ")])
        name = "_".join(re.sub(r"[^\w.+=-]+", "-", part, flags=re.ASCII).strip("-.") for part in parts)
        if len(name) > LONGEST_NAME or not (self.task + self.group).isascii():
            name = f"{name[:LONGEST_NAME]}-{sha256(ascii(self.task + self.group).encode()).hexdigest()[:8]}"
        return f"{name}_seed{self.seed}".lstrip("-")


class Design(Section):
    tasks: dict[str, Settings] = Field(min_length=1)
    methods: dict[str, Settings] = Field({})
    seeds: list[int] = Field([0], min_length=1)
    grid: dict[str, list[Any]] = Field({})
    settings: Settings = Field({})
    out: str | None = Field(None, min_length=1)
    parallel: int | None = Field(None, ge=1)

    @classmethod
    def read(cls, path: Path) -> Self:
        written = {key: value for key, value in read_settings(path).items() if value is not None}
        for key in written:
            if key not in cls.model_fields:
                raise InputError(f"{path}: {_misplaced(str(key))}")
        if "tasks" not in written:
            raise InputError(f"{path} names no tasks. Add a line such as `tasks: [drones/flock]`.")
        try:
            return cls.model_validate(written)
        except ValidationError as error:
            raise InputError(f"{path}: {explain(error, cls)}") from None

    def trials(self, overrides: Mapping[str, Any]) -> list[Trial]:
        """Seed by seed, so that a sweep that stops early can already compare its methods."""
        methods = self.methods or {"": {}}
        axes: tuple[Collection[Any], ...] = (self.seeds, self.tasks, methods, *self.grid.values())
        if (count := math.prod(map(len, axes))) > MOST_TRIALS:
            raise InputError(f"This sweep has {count:,} trials, and the limit is {MOST_TRIALS:,}. Split it.")
        trials: dict[str, Trial] = {}
        for seed, task, method, *values in product(*axes):
            point = dict(zip(self.grid, values, strict=True))
            marker = {"league.method": "generations"} if method == LEAGUE else {}
            algo = {"algo": method} if method in get_args(Algorithm) else {}
            layers = [marker, self.settings, {"task": task}, self.tasks[task], algo, methods[method]]
            given = merge(*layers, point, overrides)
            self._check(given, method, overrides)
            trial = Trial(task, method, point, seed, _with_seed(given, seed) | {"seed": seed})
            if trials.setdefault(trial.name.lower(), trial) is not trial:  # macOS ignores case
                raise InputError(f"Two trials would share the folder {trial.name}. Name each of them once.")
        return list(trials.values())

    def _check(self, given: Settings, method: str, overrides: Mapping[str, Any]) -> None:
        if "seed" in given:
            raise InputError("A sweep has no `seed`. Give `seeds` a list of them, or their number.")
        for key in flatten(overrides).keys() & {"task", *self.grid, *(["algo"] if method else [])}:
            raise InputError(f"The file already varies {key}. Change it there.")
        if method and not {"algo", LEAGUE} & given.keys():
            fault = unknown("method", method, [*get_args(Algorithm), LEAGUE])
            raise InputError(f"{fault} A name of your own needs an `algo` or a `league.` key under it.")

    @field_validator("tasks", "methods", mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> dict[str, Any]:
        """A name, names with their settings, or a list of either."""
        entries = given if isinstance(given, list) else [given]
        if not all(isinstance(entry, str | dict) for entry in entries):
            raise ValueError("give a list of names, or `name: {key: value}` lines")
        pairs = [pair for one in entries for pair in ({one: None} if isinstance(one, str) else one).items()]
        named: dict[str, Any] = {str(name): {} if own is None else own for name, own in pairs}
        if len(named) < len(pairs):
            raise ValueError("name each of them once")
        return named

    @field_validator("seeds", mode="before")
    @classmethod
    def _counted(cls, given: Any) -> Any:
        seeds = list(range(min(given, MOST_TRIALS + 1))) if type(given) is int else given
        if not (seeds and isinstance(seeds, list) and all(type(seed) is int for seed in seeds)):
            raise ValueError("give their number, such as 5, or a list, such as [0, 1, 2]")
        return seeds

    @field_validator("grid", mode="before")
    @classmethod
    def _dotted(cls, given: Any) -> Any:
        grid = flatten(given) if isinstance(given, dict) else {"KEY": None}
        for key, values in grid.items():
            if not (values and isinstance(values, list)):
                raise ValueError(f"give {key} a list of values, or move it under `settings`")
        return grid


def spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str, separators=(",", ":"))


def _with_seed(value: Any, seed: int) -> Any:
    """So that each seed may begin from a run of its own."""
    if isinstance(value, dict):
        return {key: _with_seed(inner, seed) for key, inner in value.items()}
    return value.replace("{seed}", str(seed)) if isinstance(value, str) else value


def _misplaced(key: str) -> str:
    if key in ("algo", "algos"):
        return f"A sweep has no `{key}`. List them as `methods`."
    if key.partition(".")[0] in Config.model_fields and f"{key}s" not in Design.model_fields:
        return f"`{key}` is a setting of a run. Put it under `settings`, or its values under `grid`."
    return str(unknown("key", key, Design.model_fields))

"""Runs that differ only in seed, and what to call them."""

from collections.abc import Sequence
from dataclasses import dataclass

from majorrl.config.resolve import flatten
from majorrl.reports.reading import Run
from majorrl.sweeps.design import spelled

IGNORED = ("seed", "tracking", "checkpoint_seconds")
SELF_EXPLAINING = ("algo", "preset")  # their values need no key


@dataclass(frozen=True)
class Group:
    label: str
    settings: dict[str, str]
    runs: list[Run]


def by_task(runs: Sequence[Run]) -> dict[str, list[Group]]:
    """A sweep's tasks and groups are those of its file."""
    tasks: dict[str, dict[str, list[Run]]] = {}
    for run in runs:
        task = run.trial.task if run.trial else run.config.short_task
        # A sweep's seeds may be at different `steps`, or begin from runs of their own.
        sweep = run.trial and (run.location.removesuffix(run.trial.name), run.trial.group)
        kin = repr(sweep or sorted(_settings(run).items()))
        tasks.setdefault(f"{task}, league" if run.config.league else task, {}).setdefault(kin, []).append(run)
    return {task: _labelled(list(groups.values())) for task, groups in tasks.items()}


def differing(settings: Sequence[dict[str, str]]) -> list[str]:
    keys = dict.fromkeys(key for own in settings for key in own)
    return [key for key in keys if len({own.get(key) for own in settings}) > 1]


def _labelled(groups: list[list[Run]]) -> list[Group]:
    """By as few keys as tell them apart: a method brings many settings of its own, which need no naming."""
    settings = [_settings(runs[0]) for runs in groups]
    words = [[_first_word(runs[0], own)] for runs, own in zip(groups, settings, strict=True)]
    for key in sorted(differing(settings), key=lambda key: key not in SELF_EXPLAINING):
        for label in {tuple(own) for own in words}:
            alike = [at for at, own in enumerate(words) if tuple(own) == label]
            if len({settings[at].get(key) for at in alike}) > 1:
                for at in alike:
                    value = settings[at].get(key, "unset")
                    words[at].append(value if key in SELF_EXPLAINING else f"{key}={value}")
    return list(map(Group, map(", ".join, words), settings, groups))


def _first_word(run: Run, settings: dict[str, str]) -> str:
    method = "league" if run.config.league else settings["algo"]
    return (run.trial and run.trial.group) or method


def _settings(run: Run) -> dict[str, str]:
    flat = flatten(run.config.model_dump())
    return {key: spelled(value) for key, value in flat.items() if key not in IGNORED}

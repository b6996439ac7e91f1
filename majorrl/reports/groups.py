"""Runs that differ only in seed, and what to call them."""

from collections.abc import Sequence
from dataclasses import dataclass

from majorrl.config.resolve import UNSET, flatten
from majorrl.config.schema import CHANGEABLE
from majorrl.reports.reading import Run
from majorrl.sweeps.design import spelled

IGNORED = ("seed", "tracking", "checkpoint_seconds")
FEW_KEYS = 3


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
    """A method and a preset bring many settings of their own, which need no naming."""
    settings = [_settings(runs[0]) for runs in groups]
    has_presets = "preset" in differing(settings)
    heads = [
        [_method(runs[0]), *[own["preset"]] * has_presets] for runs, own in zip(groups, settings, strict=True)
    ]

    def label(head: list[str], own: dict[str, str]) -> str:
        words = _telling(own, [other for other, its in zip(settings, heads, strict=True) if its == head])
        return ", ".join(words if words and heads.count(head) == len(heads) else head + words)

    return list(map(Group, map(label, heads, settings, strict=True), settings, groups, strict=True))


def _telling(own: dict[str, str], alike: list[dict[str, str]]) -> list[str]:
    """All the keys that differ, if they are few. Otherwise those that it takes to tell this group apart."""
    keys = sorted(differing(alike), key=CHANGEABLE.__contains__)
    named = keys if len(keys) <= FEW_KEYS else []
    while confusable := [one for one in alike if one != own and all(one.get(k) == own.get(k) for k in named)]:
        matches = [sum(one.get(key) == own.get(key) for one in confusable) for key in keys]
        named.append(keys[matches.index(min(matches))])
    return [f"{key}={own.get(key, UNSET)}" for key in named] + ["…"] * (len(named) < len(keys))


def _method(run: Run) -> str:
    return (run.trial and run.trial.group) or ("league" if run.config.league else run.config.algo)


def _settings(run: Run) -> dict[str, str]:
    flat = flatten(run.config.model_dump()) | ({"sweep": run.location.split("/")[-2]} if run.trial else {})
    return {key: spelled(value) for key, value in flat.items() if key not in IGNORED}

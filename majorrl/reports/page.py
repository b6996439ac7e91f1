"""From the runs to the page. The templates escape every value, so a name can only ever be text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from majorrl.reports.charts import path
from majorrl.reports.groups import Group, by_task, differing
from majorrl.reports.panels import Panels, panels
from majorrl.reports.reading import Run
from majorrl.reports.scoreboard import Scoreboard, in_a_task, over_tasks
from majorrl.sweeps.results import Result


@dataclass(frozen=True)
class Section:
    """All about one task."""

    title: str
    groups: list[Group]
    scoreboard: Scoreboard
    panels: Panels
    differing: list[str]  # keys


def render(runs: Sequence[Run], absent: Sequence[Result]) -> str:
    tasks = by_task(runs)
    sections = [
        Section(task, groups, in_a_task(groups), panels(groups), differing([one.settings for one in groups]))
        for task, groups in tasks.items()
    ]
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"path": path, "join": np.concatenate}
    environment.filters |= {"number": number, "duration": lambda seconds: timedelta(seconds=round(seconds))}
    page = environment.get_template("page.html")
    return page.render(runs=runs, absent=absent, sections=sections, overall=over_tasks(tasks))


def number(value: float, is_share: bool = False) -> str:
    """Three figures or more, and never an exponent."""
    if is_share:
        return f"{value:.1%}"
    places = 2 - math.floor(math.log10(abs(value))) if abs(value) > 1e-9 else 0
    return f"{value:z,.{min(max(places, int(10 <= abs(value) < 1000)), 6)}f}"

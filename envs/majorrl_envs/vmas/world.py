"""Builds a scenario's environment, and refuses options that it cannot use."""

import io
import re
from collections.abc import Mapping
from contextlib import redirect_stderr
from functools import partial
from inspect import unwrap
from pathlib import Path
from typing import Any
from unittest.mock import patch

from majorrl_envs.errors import InputError, unknown
from majorrl_envs.vmas.tasks import Vmas

with redirect_stderr(io.StringIO()):  # gym, whose spaces VMAS uses, announces its own retirement
    from vmas.scenarios import load
    from vmas.simulator.environment import Environment
    from vmas.simulator.utils import ScenarioUtils


class World(Environment):  # type: ignore[misc]
    """Without the decorator that makes every environment in a process share one random state."""

    __init__ = unwrap(Environment.__init__)
    step = unwrap(Environment.step)
    reset = unwrap(Environment.reset)
    reset_at = unwrap(Environment.reset_at)
    render = unwrap(Environment.render)
    get_from_scenario = unwrap(Environment.get_from_scenario)


def make_world(task: Vmas, source: Path, count: int) -> World:
    options = task.model_extra or {}

    def refuse(unused: Mapping[str, Any], warn: bool = True) -> None:
        if unused:
            own = re.findall(r'kwargs\.pop\(\s*"(\w+)"', source.read_text())
            known = dict.fromkeys([*own, *task.model_dump(exclude=set(options))])
            key = next(iter(unused))
            if key in known:
                raise InputError(f"vmas/{task.scenario} makes no use of env.{key} with these options.")
            raise unknown("key", f"env.{key}", map("env.{}".format, known))

    try:
        scenario = load(source.name).Scenario()
    except ModuleNotFoundError as error:
        raise InputError(f"vmas/{task.scenario} needs {error.name}, which is not installed.") from None
    scenario.make_world = partial(scenario.make_world, **options)  # so none can be taken for VMAS's own
    scenario.info = lambda agent: {}  # never read, and costly
    try:
        with patch.object(ScenarioUtils, "check_kwargs_consumed", refuse):  # which only warns
            world: World = World(
                scenario,
                count,
                max_steps=task.max_steps,
                continuous_actions=task.continuous_actions,
                terminated_truncated=True,
            )
    except (AssertionError, ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
        if isinstance(error, InputError) or not options:
            raise
        given = " ".join(f"env.{key}={value!r:.40}" for key, value in options.items())
        reason = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise InputError(f"vmas/{task.scenario} cannot be built with {given}: {reason:.200}.") from None
    return world

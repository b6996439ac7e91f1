"""`majorrl check`: what a task is, how fast it runs, and what would break training."""

from contextlib import closing
from statistics import fmean
from typing import Any

import numpy as np

from majorrl_envs.adapters.actions import action_space
from majorrl_envs.adapters.outside import OutsideTask
from majorrl_envs.contract import BatchedEnv, View
from majorrl_envs.errors import RunError, UnfitError
from majorrl_envs.random_play import RandomPlay, random_actions
from majorrl_envs.shapes import check_shapes, check_step_shapes
from majorrl_envs.spec import Agent, Bounds, Part, Space, Spec
from majorrl_envs.task import Task

TWIN_STEPS = 50
UNREPEATABLE = (
    "The same seed gives different play, so runs will not repeat. "
    "Seed the environment's own generator in reset, and share nothing between copies."
)


def inspect(task: Task, steps: int = 1000, seconds: float = 10.0, seed: int = 0) -> dict[str, Any]:
    """Play one copy at random for `steps` or `seconds`, whichever is shorter. The report is plain data."""
    report: dict[str, Any] = {"agents": [], "parts": {}, "state_size": 0, "state_note": None}
    report |= {"steps": 0, "episodes": 0, "steps_per_second": None, "return": None}
    try:
        spec = task.spec()
    except UnfitError as error:
        return report | {"problems": list(error.args), "warnings": []}

    play = RandomPlay(spec)
    with closing(task.build(1)) as env:
        play.run(env, steps, seconds, seed)
    problems, warnings = list(play.problems), list(play.warnings())
    if not problems:
        try:
            with closing(task.build(2)) as twins:
                if not _play_alike(twins, min(TWIN_STEPS, len(play.durations)), seed):
                    warnings.append(UNREPEATABLE)
        except RunError as error:
            problems.append(str(error))
    durations = play.durations[1:] or play.durations  # the first step may compile
    return report | {
        "agents": [
            _agent(agent, spec, masked) for agent, masked in zip(spec.agents, play.masked, strict=True)
        ],
        "parts": {name: _part_text(part) for name, part in spec.observations.items()},
        "state_size": spec.state_size,
        "state_note": task.findings().state_note if isinstance(task, OutsideTask) else None,
        "steps": len(play.durations),
        "episodes": len(play.returns),
        "steps_per_second": 1 / fmean(durations) if durations else None,
        "return": fmean(play.returns) if play.returns else None,
        "problems": problems,
        "warnings": warnings,
    }


def describe(report: dict[str, Any]) -> str:
    """The report as text, with alike agents together."""
    groups: dict[tuple[str, str, str], list[str]] = {}
    for agent in report["agents"]:
        groups.setdefault((agent["observation"], agent["action"], agent["mask"]), []).append(agent["name"])
    lines = []
    for (observation, action, mask), names in groups.items():
        lines += [", ".join(names), f"  observation  {observation}", f"  action       {action}"]
        lines += [f"  mask         in the {mask}"] if mask else []
    if report["agents"]:
        state = f"{report['state_size']:,} values" if report["state_size"] else "none"
        lines.append("Parts: " + ", ".join(f"{name} {part}" for name, part in report["parts"].items()))
        lines.append(f"State: {state}" + (f", since {note}" if (note := report["state_note"]) else ""))
    if report["steps"]:
        played = f"Random play: {report['steps']:,} steps, {report['episodes']:,} episodes"
        lines.append(played if report["return"] is None else f"{played}, mean return {report['return']:.4g}")
        lines.append(f"Speed of one copy: {report['steps_per_second']:,.0f} steps/s")
    lines += [f"Warning: {warning}" for warning in report["warnings"]]
    lines += [f"Problem: {problem}" for problem in report["problems"]] or ["No problems found."]
    return "\n".join(lines)


def _play_alike(twins: BatchedEnv, steps: int, seed: int) -> bool:
    """Whether two copies with one seed answer the same actions in the same way."""
    spec, random = twins.spec, np.random.default_rng(seed)
    view = twins.reset(random.integers(2**63, size=1).repeat(2))
    check_shapes(view, spec, 2)
    for _ in range(steps):
        if not _rows_alike(view):
            return False
        step = twins.step(random_actions(spec, view, random)[[0, 0]])
        check_step_shapes(step, spec, 2)
        if not np.array_equal(*step.rewards):
            return False
        view = step.view
    return True


def _rows_alike(view: View) -> bool:
    arrays = [*view.observations.values(), view.present, view.action_mask, view.state]
    return all(np.array_equal(array[0], array[1]) for array in arrays)


def _agent(agent: Agent, spec: Spec, masked: bool) -> dict[str, Any]:
    mask: str | None
    if agent.native:  # masks in info may begin after the reset that the spec was read from
        observation, mask = _text(agent.native.observation), agent.native.mask or ("info" if masked else None)
    else:
        observation, mask = ", ".join(spec.observations), "view" if masked else None
    return {
        "name": agent.name,
        "observation": observation,
        "action": _text(action_space(agent)),
        "mask": mask,
    }


def _part_text(part: Part) -> str:
    return f"{part.dtype}{list(part.shape)}"


def _text(space: Space) -> str:
    """Much as Gymnasium prints it, but on one line."""
    start = f", start={_span(space.low)}" if any(space.low) else ""
    match space.kind:
        case "Dict":
            inside = ", ".join(f"{key}: {_text(item)}" for key, item in space.items)
        case "Tuple":
            inside = ", ".join(_text(item) for _, item in space.items)
        case "Discrete":
            inside = f"{space.options[0]}{start}"
        case "MultiDiscrete":
            listed = len(space.options) <= 12 and len(space.shape) == 1
            inside = (
                str(list(space.options)) if listed else f"{_span(space.options)}, {space.shape}"
            ) + start
        case "MultiBinary":
            inside = ", ".join(map(str, space.shape))
        case "Box":
            inside = f"{_span(space.low, -np.inf)}, {_span(space.high)}, {space.shape}, {space.dtype}"
    return f"{space.kind}({inside})"


def _span(bounds: Bounds, endless: float = np.inf) -> str:
    numbers = [endless if bound is None else bound for bound in bounds] or [0]
    return "..".join(dict.fromkeys(f"{number:.4g}" for number in (min(numbers), max(numbers))))

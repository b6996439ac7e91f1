"""Tasks by name."""

import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

from majorrl_envs.adapters import gym
from majorrl_envs.adapters.outside import OutsideTask
from majorrl_envs.arena.task import Arena
from majorrl_envs.benchmark import Benchmark
from majorrl_envs.code import LIVE, Factory, is_reference
from majorrl_envs.contract import BatchedEnv
from majorrl_envs.drones.tasks import Flock, LeaderFollower, Meetup
from majorrl_envs.errors import InputError, unknown
from majorrl_envs.task import Task

TaskLike = str | Factory | Callable[..., Any]

TASKS: dict[str, type[Task]] = {
    "drones/flock": Flock,
    "drones/leader-follower": LeaderFollower,
    "drones/meetup": Meetup,
    "arena": Arena,
}

# By reference, so that a command imports only the family that it names.
FAMILIES: dict[str, str] = {
    "atari": "majorrl_envs.atari.task:Atari",
    "minatar": "majorrl_envs.minatar.task:MinAtar",
    "football": "majorrl_envs.football.tasks:Football",
    "mujoco": "majorrl_envs.mujoco.task:MultiAgentMujoco",
    "openspiel": "majorrl_envs.openspiel.task:OpenSpiel",
    "smax": "majorrl_envs.smax.tasks:Smax",
    "vmas": "majorrl_envs.vmas.tasks:Vmas",
    "smac": "majorrl_envs.starcraft.tasks:Smac",
    "smacv2": "majorrl_envs.starcraft.tasks:SmacV2",
}


def benchmark(family: str) -> type[Benchmark]:
    found: type[Benchmark] = pkgutil.resolve_name(FAMILIES[family])
    return found


def is_outside(name: str) -> bool:
    """Whether the name is of the user's own code or of Gymnasium's registry. Imports nothing."""
    return name.startswith((gym.PREFIX, LIVE)) or is_reference(name)


def find(task: str | Factory, options: Mapping[str, Any]) -> Task:
    """A built-in task's options are checked now, and an outside one's when it is first asked for its spec."""
    if not isinstance(task, str):
        return OutsideTask(factory=task, options=dict(options))
    if task in TASKS:
        return TASKS[task].with_options(options)
    if not is_outside(task):
        family, _, scenario = task.partition("/")
        if family not in FAMILIES or not scenario:
            raise unknown("task", task, [*TASKS, *(f"{name}/{benchmark(name).example}" for name in FAMILIES)])
        if "scenario" in options:
            raise InputError(f"env.scenario is no option: the name gives it, as in {task}.")
        return benchmark(family).with_options({**options, "scenario": scenario})
    factory = gym.GymFactory(task) if task.startswith(gym.PREFIX) else Factory.of(task)
    return OutsideTask(factory=factory, options=dict(options))


def resolve(task: TaskLike, options: Mapping[str, Any]) -> Task:
    """As `find`, and also for a factory that is passed as itself."""
    return find(task if isinstance(task, str | Factory) else Factory.of(task), options)


def make(name: TaskLike, count: int, **options: Any) -> BatchedEnv:
    """`count` copies of a task, stepped together."""
    return resolve(name, options).build(count)

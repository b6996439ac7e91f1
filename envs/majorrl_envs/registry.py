"""Tasks by name."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from majorrl_envs.contract import BatchedEnv
from majorrl_envs.drones.tasks import Flock, LeaderFollower, Meetup
from majorrl_envs.errors import explain, unknown
from majorrl_envs.task import Task

TASKS: dict[str, type[Task]] = {
    "drones/flock": Flock,
    "drones/leader-follower": LeaderFollower,
    "drones/meetup": Meetup,
}


def find(name: str, options: Mapping[str, Any]) -> Task:
    """The named task, with its options checked."""
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    try:
        return TASKS[name].model_validate(options)
    except ValidationError as error:
        raise explain(error, TASKS[name], prefix="env.") from None


def make(name: str, count: int, **options: Any) -> BatchedEnv:
    """`count` copies of a task, stepped together."""
    return find(name, options).build(count)

"""Families of tasks on outside simulators, named FAMILY/SCENARIO."""

from importlib.util import find_spec
from typing import ClassVar

from pydantic import Field

from majorrl_envs.errors import InputError
from majorrl_envs.task import Task


class Benchmark(Task):
    """Its module imports no simulator, so that it can be listed where none is installed."""

    example: ClassVar[str]  # of a scenario

    scenario: str = Field(exclude=True)  # from the task's name, and not an option


def require(module: str, command: str) -> None:
    """Refuse a task whose simulator is missing, without the cost of importing it."""
    if find_spec(module) is None:
        raise InputError(f"This task needs {module}, which is not installed. Install it with: {command}")

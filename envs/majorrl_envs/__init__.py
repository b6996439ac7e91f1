"""Simulators and adapters behind one batched contract."""

from typing import TYPE_CHECKING, Any

from majorrl_envs.contract import BatchedEnv, Transition, View
from majorrl_envs.errors import InputError
from majorrl_envs.registry import make
from majorrl_envs.spec import Agent, Part, Spec
from majorrl_envs.task import Task

if TYPE_CHECKING:
    from majorrl_envs.parallel import ParallelTask

__all__ = [
    "Agent",
    "BatchedEnv",
    "InputError",
    "Part",
    "Spec",
    "Task",
    "Transition",
    "View",
    "make",
    "parallel_env",
]


def parallel_env(name: str, **options: Any) -> "ParallelTask":
    """One copy of a task, as a PettingZoo `ParallelEnv`."""
    from majorrl_envs.parallel import ParallelTask  # PettingZoo is slow to import

    return ParallelTask(make(name, 1, **options), name)

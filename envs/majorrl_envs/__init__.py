"""Simulators and adapters behind one batched contract."""

from typing import TYPE_CHECKING, Any

from majorrl_envs.contract import BatchedEnv, Transition, View
from majorrl_envs.errors import InputError, RunError
from majorrl_envs.registry import TaskLike, is_outside, make, resolve
from majorrl_envs.spec import Agent, Part, Spec
from majorrl_envs.task import Task

if TYPE_CHECKING:
    from pettingzoo import ParallelEnv

__all__ = [
    "Agent",
    "BatchedEnv",
    "InputError",
    "Part",
    "RunError",
    "Spec",
    "Task",
    "Transition",
    "View",
    "make",
    "parallel_env",
]


def parallel_env(name: TaskLike, **options: Any) -> "ParallelEnv":
    """One copy of a task, as a PettingZoo `ParallelEnv`. An outside environment keeps its own spaces."""
    from majorrl_envs.parallel import as_parallel  # PettingZoo is slow to import

    is_built_in = isinstance(name, str) and not is_outside(name)
    render_mode = options.pop("render_mode", None) if is_built_in else None
    return as_parallel(resolve(name, options), str(name), render_mode)

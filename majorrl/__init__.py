"""Distributed multi-agent reinforcement learning on Ray."""

from majorrl.api import catalogue, evaluate, load, resume, status, train
from majorrl.errors import InputError, RunError

# Every command has a function of its own name. These two stay out of `__all__`, as they would hide builtins.
eval = evaluate
list = catalogue

__all__ = ["InputError", "RunError", "catalogue", "evaluate", "load", "resume", "status", "train"]

"""Distributed multi-agent reinforcement learning on Ray."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from majorrl import api
from majorrl.api import catalogue, check, evaluate, load, resume, status, train
from majorrl.errors import InputError, RunError
from majorrl.reports import report
from majorrl.shipping.exporting import export
from majorrl.sweeps import sweep
from majorrl.viewing.commands import play, render

if TYPE_CHECKING:
    from majorrl.learning.auxiliary import AuxiliaryLoss

# Every command has a function of its own name. These two stay out of `__all__`, as they would hide builtins.
eval = evaluate
list = catalogue
# A subpackage has this name too. It takes the name only when it is first imported, so that must come first.
import_module("majorrl.league")
league = api.league

__all__ = [
    "AuxiliaryLoss",
    "InputError",
    "RunError",
    "catalogue",
    "check",
    "evaluate",
    "export",
    "league",
    "load",
    "play",
    "render",
    "report",
    "resume",
    "status",
    "sweep",
    "train",
]


def __getattr__(name: str) -> Any:
    if name != "AuxiliaryLoss":
        raise AttributeError(f"module 'majorrl' has no attribute {name!r}")
    from majorrl.learning.auxiliary import AuxiliaryLoss  # which needs torch

    return AuxiliaryLoss

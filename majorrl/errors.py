"""The errors that get a short message instead of a traceback."""

import traceback

from majorrl_envs.errors import InputError, RunError

__all__ = ["InputError", "RemoteTraceback", "RunError", "came_from_the_folder", "summary"]

FOLDER_MODULES = ("majorrl.runs.folder", "majorrl.runs.writer")


class RemoteTraceback(Exception):
    """The cause of an error that was raised in another process. Its message is the traceback there."""


def summary(error: Exception) -> str:
    return str(error) if isinstance(error, InputError | RunError) else f"{type(error).__name__}: {error}"


def came_from_the_folder(error: OSError) -> bool:
    """From reading or writing a run, and so not from the user's code, whose traceback must show."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals.get("__name__") in FOLDER_MODULES for frame, _ in frames)

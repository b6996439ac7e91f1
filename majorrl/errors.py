"""The errors that get a short message instead of a traceback."""

import traceback

from majorrl_envs.errors import InputError, RunError

__all__ = ["InputError", "RunError", "came_from_the_folder"]

FOLDER_MODULES = ("majorrl.runs.folder", "majorrl.runs.writer")


def came_from_the_folder(error: OSError) -> bool:
    """From reading or writing a run, and so not from the user's code, whose traceback must show."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals.get("__name__") in FOLDER_MODULES for frame, _ in frames)

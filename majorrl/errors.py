"""The errors that get a short message instead of a traceback."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from majorrl_envs.errors import InputError, RunError

__all__ = ["InputError", "RemoteTraceback", "RunError", "came_from_the_folder", "no_exit", "summary"]

FOLDER_MODULES = ("majorrl.runs.folder", "majorrl.runs.writer")
SIGNAL_HANDLERS = ("majorrl.runs.signals", "ray.")


class RemoteTraceback(Exception):
    """The cause of an error that was raised in another process. Its message is the traceback there."""


def summary(error: Exception) -> str:
    return str(error) if isinstance(error, InputError | RunError) else f"{type(error).__name__}: {error}"


@contextmanager
def no_exit() -> Iterator[None]:
    """`sys.exit` in the user's code is a failure, and must not pass for a finished run."""
    try:
        yield
    except SystemExit as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith(SIGNAL_HANDLERS):
            raise
        raise RuntimeError(f"sys.exit({error.code!r}) was called").with_traceback(
            error.__traceback__
        ) from None


def came_from_the_folder(error: OSError) -> bool:
    """From reading or writing a run, and so not from the user's code, whose traceback must show."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals.get("__name__") in FOLDER_MODULES for frame, _ in frames)

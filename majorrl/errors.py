"""The two kinds of error that get a short message instead of a traceback."""

from majorrl_envs.errors import InputError

__all__ = ["InputError", "RunError"]


class RunError(RuntimeError):
    """A run could not go on. The message names the cause, and the run's checkpoints are whole."""

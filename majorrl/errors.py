"""The two kinds of error that get a short message instead of a traceback."""

from majorrl_envs.errors import InputError, RunError

__all__ = ["InputError", "RunError"]

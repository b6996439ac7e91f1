"""Carries an actor's failure to the driver. Ray would lose the traceback of an error that does not pickle."""

import pickle
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import ray
from ray.exceptions import RayError, RayTaskError

from majorrl.errors import InputError, RemoteTraceback, RunError, no_exit, summary


class LostError(RunError):
    """The platform failed: a process, a node or a stored result is gone."""


class ActorError(Exception):
    """Holds only text and bytes, so that any process can read it."""

    def __init__(self, line: str, text: str, pickled: bytes) -> None:
        super().__init__(line, text, pickled)
        self.line, self.text, self.pickled = line, text, pickled

    def reraise(self) -> NoReturn:
        """As the original if that can be rebuilt here."""
        error: Exception = RunError(self.line)
        with suppress(Exception):
            error = pickle.loads(self.pickled)
        raise error from RemoteTraceback(self.text)


@contextmanager
def reported() -> Iterator[None]:
    try:
        with no_exit():
            yield
    except InputError, RunError, RayError:
        raise
    except Exception as error:
        pickled = b""
        with suppress(Exception):
            pickled = pickle.dumps(error)
        raise ActorError(summary(error), traceback.format_exc(), pickled) from None


def last_line(error: Exception) -> str:
    return str(error).strip().splitlines()[-1][:200]


def result_of(call: "ray.ObjectRef[Any]") -> Any:
    """Or its error, in the form that it would have had without Ray."""
    try:
        return ray.get(call)
    except RayError as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        if isinstance(cause, ActorError):
            cause.reraise()
        if isinstance(cause, InputError | RunError):
            raise cause from None
        if isinstance(cause, RayError):
            raise LostError(f"Ray lost a process ({type(cause).__name__}): {last_line(cause)}") from error
        raise

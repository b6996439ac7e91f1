"""Carries an actor's exception to the driver. Ray would lose the traceback of one that does not pickle."""

import pickle
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from majorrl.errors import InputError, RemoteTraceback, RunError, no_exit, summary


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
    except (InputError, RunError):
        raise
    except Exception as error:
        pickled = b""
        with suppress(Exception):
            pickled = pickle.dumps(error)
        raise ActorError(summary(error), traceback.format_exc(), pickled) from None

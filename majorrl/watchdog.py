"""Ends an actor whose work has stopped moving, and shows where it stood. The run then replaces it."""

import faulthandler
import time
from collections.abc import Iterator
from contextlib import contextmanager

LEEWAY = 10  # times the patience, for work that may compile or launch something; or times the slowest step
STDERR = 2


class Watchdog:
    """Its timer is a thread of C, so code that never lets go of the GIL cannot keep it from firing."""

    def __init__(self) -> None:
        self.patience: float | None = None
        self.last_beat = self.last_set = self.slowest = 0.0

    @contextmanager
    def watching(self, patience: float | None) -> Iterator[None]:
        self.patience, self.last_beat, self.last_set = patience, time.monotonic(), -float("inf")
        self.beat()
        try:
            yield
        finally:
            self.patience = None
            faulthandler.cancel_dump_traceback_later()

    @contextmanager
    def excusing(self) -> Iterator[None]:
        """For a wait that is no hang, and says nothing of how long steps take."""
        if self.patience is not None:
            faulthandler.cancel_dump_traceback_later()
        try:
            yield
        finally:
            self.last_beat, self.last_set = time.monotonic(), -float("inf")
            self.beat()

    def beat(self) -> None:
        """A step or an update is done. Outside an actor this does nothing."""
        if self.patience is None:
            return
        now = time.monotonic()
        self.slowest, self.last_beat = max(self.slowest, now - self.last_beat), now
        slack = self.patience / LEEWAY  # setting the timer at every step would slow a fast simulator
        if now - self.last_set > slack:
            allowed = max(self.patience, LEEWAY * self.slowest) + slack
            faulthandler.dump_traceback_later(allowed, exit=True, file=STDERR)
            self.last_set = now


watchdog = Watchdog()

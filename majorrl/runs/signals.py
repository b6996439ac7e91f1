"""Ctrl-C and SIGTERM stop a run at once, but never in the middle of a write."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


class Signals:
    """Raises KeyboardInterrupt or SystemExit(143), only inside `interruptible` and only once."""

    def __init__(self, cleanup: ExitStack) -> None:
        self.received: int | None = None
        self.open = False
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                cleanup.callback(signal.signal, number, signal.signal(number, self._receive))

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        try:
            self.open = True
            self.check()
            yield
        except BaseException:
            # Libraries rewrap the interruption, and a signal to the whole group kills the actors too.
            self.check()
            raise
        finally:
            self.open = False

    def check(self) -> None:
        if self.received is not None:
            self.open = False
            raise KeyboardInterrupt if self.received == signal.SIGINT else SystemExit(128 + self.received)

    def _receive(self, number: int, _frame: object) -> None:
        self.received = self.received or number
        if self.open:
            self.check()

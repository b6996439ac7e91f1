"""One writer to a run folder.

A file lock settles it on one machine, where the kernel frees the lock the moment its holder dies. An
expiring lease settles it between machines.
"""

import fcntl
import json
import socket
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from majorrl.errors import InputError, RunError
from majorrl.runs.files import write_json

TERM_SECONDS = 30.0
LOCK, LEASE = "writer.lock", "lease.json"


class Lease:
    """Held from construction until `close`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.token = uuid.uuid4().hex
        self.closing = threading.Event()
        self.lock = (folder / LOCK).open("a")
        try:
            # `is_held` takes the lock for an instant, so one refusal proves nothing.
            if not any(_try_lock(self.lock, fcntl.LOCK_EX, pause=0.02) for _ in range(10)):
                raise InputError(f"Another process is writing to {folder}. Stop it, or choose another --out.")
            if other := _foreign_lease(folder):
                raise InputError(
                    f"A process on {other['host']} is writing to {folder}. "
                    f"If it has died, its lease ends in {other['expires'] - time.time():.0f} s."
                )
            self._write()
        except BaseException:
            self.lock.close()
            raise
        self.heartbeat = threading.Thread(target=self._keep, name="lease", daemon=True)
        self.heartbeat.start()

    def check(self) -> None:
        """Call before each write: a writer that slept through its term may have been replaced."""
        if not self.is_ours():
            raise RunError(f"{self.folder} was removed, or another writer has taken it over.")

    def is_ours(self) -> bool:
        return _read(self.folder).get("token") == self.token

    def close(self) -> None:
        self.closing.set()
        self.heartbeat.join()
        with self.lock, suppress(OSError):
            if self.is_ours():
                (self.folder / LEASE).unlink()

    def _keep(self) -> None:
        while not self.closing.wait(TERM_SECONDS / 3) and self.is_ours():
            with suppress(OSError):  # the run's own next write reports a full disk
                self._write()

    def _write(self) -> None:
        lease = {"token": self.token, "host": socket.gethostname(), "expires": time.time() + TERM_SECONDS}
        write_json(self.folder / LEASE, lease)


def is_held(folder: Path) -> bool:
    with suppress(FileNotFoundError), (folder / LOCK).open() as lock:
        if not _try_lock(lock, fcntl.LOCK_SH):
            return True
    return _foreign_lease(folder) is not None


def _try_lock(file: IO[str], kind: int, pause: float = 0.0) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        time.sleep(pause)
        return False
    return True


def _foreign_lease(folder: Path) -> dict[str, Any] | None:
    lease = _read(folder)
    return (
        lease if lease and lease["host"] != socket.gethostname() and lease["expires"] > time.time() else None
    )


def _read(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / LEASE).read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}

"""One writer to a run folder.

A file lock settles it on one machine, where the kernel frees the lock the moment its holder dies. An
expiring lease settles it between machines.
"""

import fcntl
import json
import os
import socket
import threading
import time
import uuid
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psutil

from majorrl.errors import InputError, RunError
from majorrl.runs.bucket import BucketError
from majorrl.runs.files import write_json

TERM_SECONDS, RENEWALS = 30.0, 10
LOCK, LEASE = "writer.lock", "lease.json"

Terms = dict[str, Any]


class BaseLease(ABC):
    """Held from construction until `close`."""

    def __init__(self, location: object) -> None:
        self.location, self.token = location, uuid.uuid4().hex
        self._acquire()
        self.closing = threading.Event()
        self.heartbeat = threading.Thread(target=self._keep, name="lease", daemon=True)
        self.heartbeat.start()

    def check(self) -> None:
        """Call before each write: a writer that slept through its term may have been replaced."""
        if not self.is_ours():
            raise RunError(f"{self.location} was removed, or another writer has taken it over.")

    @abstractmethod
    def is_ours(self) -> bool: ...

    def close(self) -> None:
        self.closing.set()
        self.heartbeat.join()
        with suppress(OSError, BucketError):
            self._release()

    def _keep(self) -> None:
        while not self.closing.wait(TERM_SECONDS / RENEWALS) and self.is_ours():
            with suppress(OSError, BucketError):  # the run's own next write reports the trouble
                self._renew()

    def _terms(self, seconds: float) -> Terms:
        holder = {"token": self.token, "host": socket.gethostname(), "pid": os.getpid()}
        return holder | {"began": psutil.Process().create_time(), "expires": time.time() + seconds}

    @abstractmethod
    def _acquire(self) -> None: ...

    @abstractmethod
    def _renew(self) -> None: ...

    @abstractmethod
    def _release(self) -> None: ...


class Lease(BaseLease):
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        super().__init__(folder)

    def is_ours(self) -> bool:
        return _read(self.folder).get("token") == self.token

    def _acquire(self) -> None:
        self.lock = (self.folder / LOCK).open("a")
        try:
            # `is_held` takes the lock for an instant, so one refusal proves nothing.
            if not any(_try_lock(self.lock, fcntl.LOCK_EX, pause=0.02) for _ in range(10)):
                raise InputError(
                    f"Another process is writing to {self.folder}. Stop it, or choose another --out."
                )
            if other := _foreign_lease(self.folder):
                raise InputError(
                    f"A process on {other['host']} is writing to {self.folder}. "
                    f"If it has died, its lease ends in {other['expires'] - time.time():.0f} s."
                )
            self._renew()
        except BaseException:
            self.lock.close()
            raise

    def _renew(self) -> None:
        write_json(self.folder / LEASE, self._terms(TERM_SECONDS))

    def _release(self) -> None:
        with self.lock:
            if self.is_ours():
                (self.folder / LEASE).unlink()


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


def is_live(terms: Terms) -> bool:
    if terms.get("expires", 0) <= time.time():
        return False
    if terms["host"] != socket.gethostname():
        return True
    with suppress(KeyError, psutil.Error):
        holder = psutil.Process(terms["pid"])
        return bool(holder.create_time() == terms["began"] and holder.status() != psutil.STATUS_ZOMBIE)
    return False


def _foreign_lease(folder: Path) -> Terms | None:
    terms = _read(folder)
    return terms if is_live(terms) and terms["host"] != socket.gethostname() else None


def _read(folder: Path) -> Terms:
    try:
        return dict(json.loads((folder / LEASE).read_bytes()))
    except FileNotFoundError, ValueError:
        return {}

"""One writer to a run in a bucket. Conditional writes fence out one that has been replaced."""

import json
import logging
import socket
import time
from contextlib import suppress

from majorrl.errors import InputError
from majorrl.runs.bucket import Bucket
from majorrl.runs.lease import LEASE, RENEWALS, TERM_SECONDS, BaseLease, Terms, is_live

log = logging.getLogger("majorrl")


class BucketLease(BaseLease):
    PLACEHOLDER_BYTES = 32  # a token

    def __init__(self, bucket: Bucket) -> None:
        self.bucket, self.is_lost = bucket, False
        super().__init__(bucket.url)

    def is_ours(self) -> bool:
        """As last seen. `write` looks again."""
        return not self.is_lost

    def write(self, name: str, data: bytes) -> None:
        """Over the version that was there while the lease was still ours, and so never over a successor's."""
        while True:
            version = self.bucket.version(name)
            self._look()
            self.check()
            if self.bucket.swap(name, data, version):
                return

    def commit(self, name: str, data: bytes) -> None:
        """A new object has no version to fence it by, so it gets a placeholder. A successor deletes those."""
        self.write(name, self.token.encode())
        self.write(name, data)

    def _acquire(self) -> None:
        version = self._wait_for_a_vacancy()
        if not self._put(TERM_SECONDS, version) and self._look() is None:
            raise InputError(f"Another process has just begun writing to {self.location}.")
        if self._put(TERM_SECONDS, None) or self._put(TERM_SECONDS, '"another version"'):
            self._release()
            raise InputError(
                f"The server of {self.location} ignores conditional writes, which keep a run safe."
            )

    def _wait_for_a_vacancy(self) -> str | None:
        """A job that is retried on another machine comes before its last attempt's lease has ended."""
        other, version = first = _fetch(self.bucket)
        deadline = time.monotonic() + TERM_SECONDS  # whatever the other's clock says
        if is_live(other) and other["host"] != socket.gethostname():
            log.warning("A process on %s holds the lease. Waiting to see whether it lives.", other["host"])
        while is_live(other) and time.monotonic() < deadline:
            if (other, version) != first or other["host"] == socket.gethostname():
                raise InputError(
                    f"A process on {other['host']} is writing to {self.location}. "
                    "Stop it, or choose another --out."
                )
            time.sleep(TERM_SECONDS / RENEWALS / 3)
            other, version = _fetch(self.bucket)
        return version

    def _renew(self) -> None:
        if version := self._look():
            self._put(TERM_SECONDS, version)

    def _release(self) -> None:
        if version := self._look():
            self._put(0, version)  # deleting it could hit a successor's

    def _look(self) -> str | None:
        """The lease's version, if it is ours."""
        terms, version = _fetch(self.bucket)
        self.is_lost = self.is_lost or terms.get("token") != self.token
        return None if self.is_lost else version

    def _put(self, seconds: float, version: str | None) -> bool:
        return self.bucket.swap(LEASE, json.dumps(self._terms(seconds)).encode(), version)


def is_leased(bucket: Bucket) -> bool:
    return is_live(_fetch(bucket)[0])


def _fetch(bucket: Bucket) -> tuple[Terms, str | None]:
    data, version = bucket.read(LEASE) or (b"{}", None)
    with suppress(ValueError):
        return dict(json.loads(data)), version
    return {}, version

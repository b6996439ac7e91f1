"""MLflow tracking, as training sees it.

MLflow is slow to import and may block for minutes, so it runs in a child process (`mlflow_mirror.py`)
that can be killed at any moment. Orders go down the child's stdin as JSON lines. Reports come up its
stdout: a line naming the trouble, or an empty line when the store works again.
"""

import json
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Literal

from majorrl.config.schema import CHANGEABLE

logger = logging.getLogger("majorrl")

MIRROR = Path(__file__).with_name("mlflow_mirror.py")
STATUS = {"finished": "FINISHED", "interrupted": "KILLED", "failed": "FAILED"}
TAGS = CHANGEABLE  # as MLflow lets no parameter change
# How long `close` waits for a store that is known to be in trouble.
GRACE_SECONDS = 3.0


class Tracker:
    """Mirrors a run's metrics file into MLflow. Whatever goes wrong costs one warning and nothing more."""

    def __init__(
        self,
        *,
        run_id: str,
        name: str,
        experiment: str,
        params: Mapping[str, object],
        metrics_file: Path,
        home: Path,
        location: str | None = None,
    ) -> None:
        self._folder = location or metrics_file.parent
        self._orders: SimpleQueue[Mapping[str, object] | None] = SimpleQueue()
        self._troubled = False
        self._warned = threading.Lock()
        self._ended = threading.Event()
        self._orders.put(
            {
                "parent": os.getpid(),
                "run_id": run_id,
                "name": _text(name),
                "experiment": _text(experiment),
                "params": {key: _text(value) for key, value in params.items() if key not in TAGS},
                "tags": {key: _text(value) for key, value in params.items() if key in TAGS},
                "metrics_file": str(metrics_file),
                "home": str(home),
            }
        )
        try:
            self._child = subprocess.Popen(
                [sys.executable, "-P", MIRROR],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=_mirror_environment(),
                process_group=0,  # out of reach of the terminal's Ctrl-C
            )
        except OSError as error:
            self._warn(f"its process did not start: {error}")
            self._ended.set()
            return
        threading.Thread(target=self._send_orders, args=[self._child.stdin], daemon=True).start()
        threading.Thread(target=self._read_reports, args=[self._child.stdout], daemon=True).start()

    def publish(self, steps: int) -> None:
        """Let the rows up to `steps` go to MLflow, once a checkpoint covers them. Never blocks."""
        self._orders.put({"steps": int(steps)})

    def close(self, state: Literal["finished", "interrupted", "failed"], wait: float) -> None:
        """Send what is published and set the run's status, waiting at most `wait` seconds."""
        self._orders.put({"status": STATUS[state]})
        now = last_well = time.monotonic()
        deadline = now + wait
        try:
            while now < min(deadline, last_well + GRACE_SECONDS) and not self._ended.wait(0.02):
                now = time.monotonic()
                if not self._troubled:
                    last_well = now
        finally:
            if not self._ended.is_set():
                self._warn(f"it needed more than {wait:g} s to finish")
                self._child.kill()
                self._ended.wait(1)

    def _send_orders(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            for order in iter(self._orders.get, None):
                pipe.write(json.dumps(order).encode() + b"\n")
                pipe.flush()

    def _read_reports(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                trouble = line.decode(errors="replace").strip()
                self._troubled = bool(trouble)
                if trouble:
                    self._warn(trouble)
        if code := self._child.wait():
            self._warn(f"its process ended with status {code}")
        self._orders.put(None)
        self._ended.set()

    def _warn(self, cause: str) -> None:
        if self._warned.acquire(blocking=False):
            logger.warning(
                "MLflow tracking is behind (%s). The run is unaffected, "
                "and `majorrl resume` on %s sends what is missing.",
                cause,
                self._folder,
            )


def _text(value: object) -> str:
    """`value` as valid Unicode, which a file's name need not be."""
    return str(value).encode(errors="replace").decode()


def _mirror_environment() -> dict[str, str]:
    return {
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
        **os.environ,
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # the mirror retries, after asking what arrived
        "OPENBLAS_NUM_THREADS": "1",  # MLflow imports NumPy, which would start a thread a core
    }

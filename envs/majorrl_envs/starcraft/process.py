"""A battle in a child process, which cannot outlive its owner.

So games run side by side, `smac` never meets `smacv2`, and their protobuf setting never meets Ray or MLflow.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from majorrl_envs.starcraft import battle

LAST_LINES = 2  # of the log: the game's last words, then the package's


class GameError(Exception):
    """The game crashed, hung or would not start."""


@dataclass(frozen=True)
class Setup:
    package: str
    settings: str  # the package's keyword arguments, as JSON
    game_folder: Path
    timeout: float


class BattleProcess:
    """Each `ask` calls a method of `Battle`, and `answer` waits for its result."""

    def __init__(self, setup: Setup) -> None:
        self.ready = True  # for a question
        self._timeout = setup.timeout
        self._folder = folder = tempfile.mkdtemp(prefix="majorrl-starcraft-")
        self._log = Path(folder, "log")
        self._connection, theirs = Pipe()
        variables = {
            "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION": "python",  # the game's messages predate protobuf 4
            "PYTHONPATH": os.pathsep.join(sys.path),
            "SC2PATH": str(setup.game_folder),
            "TMPDIR": folder,
            "OPENBLAS_NUM_THREADS": "1",
            "no_proxy": "127.0.0.1",  # where the game listens
        }
        arguments = [str(theirs.fileno()), folder, setup.package, setup.settings]
        with theirs, self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", battle.__file__, *arguments],
                stdin=subprocess.PIPE,  # never written to: the watchdog waits for it to close
                stdout=log,
                stderr=log,
                env=os.environ | variables,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def ask(self, method: str, *arguments: Any) -> None:
        self.ready, self._deadline = False, time.monotonic() + self._timeout
        with suppress(OSError):  # `answer` reports it
            self._connection.send((method, arguments))

    def answer(self) -> Any:
        try:
            if not self._connection.poll(max(self._deadline - time.monotonic(), 0)):
                raise GameError(f"No answer within env.timeout={self._timeout:g} seconds.")
            answer = self._connection.recv()
        except EOFError, OSError:
            lines = self._log.read_text(errors="replace").strip().splitlines()
            raise GameError(" | ".join(lines[-LAST_LINES:]) or "Its process was killed.") from None
        self.ready = True
        return answer

    def close(self) -> None:
        if self._connection.closed:
            return
        self.ready = False
        with suppress(ProcessLookupError, PermissionError):  # the second is macOS's word for a dead group
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self._connection.close()
        shutil.rmtree(self._folder, ignore_errors=True)

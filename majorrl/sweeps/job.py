"""One trial's work, on whichever machine it is given."""

import os
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from majorrl.errors import InputError, RunError, summary
from majorrl.plan import Plan
from majorrl.runs.folder import Ending as State
from majorrl.runs.folder import RunFolder
from majorrl.runs.lease import TERM_SECONDS
from majorrl.runs.places import read_file
from majorrl.runs.training import run
from majorrl.sweeps.results import FILE

PASSED_ON = ("MAJORRL_HOME", "MLFLOW_TRACKING_URI")  # so that a trial is tracked where a run would be


@dataclass(frozen=True)
class Ending:
    state: State
    evaluation: dict[str, Any] | None = None
    error: str | None = None
    traceback: str | None = None  # unless the error says it all


@dataclass(frozen=True)
class Job:
    plan: Plan
    sweep: str
    name: str
    working_folder: Path = field(default_factory=Path.cwd)
    environment: dict[str, str] = field(
        default_factory=lambda: {key: os.environ[key] for key in PASSED_ON if key in os.environ}
    )

    @property
    def location(self) -> str:
        return f"{self.sweep}/{self.name}"

    def __call__(self) -> Ending:
        """In a process of its own. An error is returned, as trying again would only repeat it."""
        os.environ.update(self.environment)
        with suppress(OSError):
            os.chdir(self.working_folder)
        try:
            if read_file(f"{self.sweep}/{FILE}") is None:
                raise RunError(f"Its machine cannot see {self.sweep}. Use a shared folder or a URL as `out`.")
            self._outwait_lease()
            finished = run(self.plan, RunFolder(self.location), time.monotonic(), quiet=True)
        except KeyboardInterrupt, SystemExit:
            return Ending("interrupted")
        except (InputError, RunError) as error:
            return Ending("failed", error=str(error))
        except Exception as error:
            return Ending("failed", error=summary(error), traceback=traceback.format_exc().rstrip())
        return Ending("finished", finished.evaluation)

    def _outwait_lease(self) -> None:
        """Of an earlier attempt, on a machine that has died."""
        deadline = time.monotonic() + TERM_SECONDS
        with suppress(InputError):
            while RunFolder(self.location).status()[0]["state"] == "running" and time.monotonic() < deadline:
                time.sleep(1)

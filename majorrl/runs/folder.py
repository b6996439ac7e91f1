"""The run folder, as any reader sees it."""

import json
import os
import re
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from majorrl.config.resolve import validate
from majorrl.config.schema import Config
from majorrl.errors import InputError
from majorrl.runs.bucket import Bucket, BucketError, absolute, is_url
from majorrl.runs.bucket_lease import is_leased
from majorrl.runs.checkpoints import Checkpoint, Checkpoints
from majorrl.runs.lease import is_held
from majorrl.runs.working_copy import METRICS, WorkingCopy
from majorrl_envs.yaml_text import read_settings

FORMAT = 4  # each only adds keys to the one before, so that all read alike

Ending = Literal["finished", "interrupted", "failed"]


@dataclass(frozen=True)
class Revision:
    """The user's code, as it was from some step on."""

    steps: int
    files: dict[str, str]  # each one's SHA-256


@dataclass(frozen=True)
class Record:
    """run.json. While a writer lives it says "interrupted", which is what the writer's death makes true."""

    format: int
    id: str
    state: Ending = "interrupted"
    error: str | None = None
    code: tuple[Revision, ...] = ()


def home() -> Path:
    return Path(os.environ.get("MAJORRL_HOME") or "~/majorrl_runs").expanduser().absolute()


def fresh_path(config: Config) -> Path:
    task = re.sub(r"[^\w.]+", "-", config.short_task).strip("-")[:80]
    method = "league" if config.league else config.algo
    return home() / f"{task}-{method}-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"


class RunFolder:
    """For a run in a bucket, `path` is a working copy that lasts as long as this object."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.location, self.copy = absolute(location), None
        if is_url(location):
            try:
                self.copy = WorkingCopy(Bucket(self.location), home() / ".copies")
            except BucketError as error:
                raise InputError(f"Cannot open {error}") from None
        self.path = self.copy.path if self.copy else Path(self.location)
        self.name = self.location.rpartition("/")[2]
        self.record_file = self.path / "run.json"
        self.config_file = self.path / "config.yaml"
        self.checkpoints = Checkpoints(self.path / "checkpoints", self.copy)

    @property
    def metrics_file(self) -> Path:
        if self.copy:
            self.copy.fetch(self.path / METRICS)
        return self.path / METRICS

    def record(self) -> Record:
        if not self.record_file.is_file():
            cause = "it has no run.json" if self.path.exists() else "it does not exist"
            raise InputError(f"{self.location} is not a run folder: {cause}.")
        try:
            content = json.loads(self.record_file.read_bytes())
            newer = content["format"] > FORMAT
            record = None if newer else TypeAdapter(Record).validate_python(content)
        except KeyError, TypeError, ValueError:
            raise InputError(f"{self.location}/run.json is damaged, or was not written by majorrl.") from None
        if record is None:
            raise InputError(
                f"{self.location} has format {content['format']}, from a later majorrl. Upgrade it."
            )
        return record

    def config(self) -> Config:
        self.record()
        return validate(read_settings(self.config_file))

    def checkpoint(self, best: bool = False) -> Checkpoint:
        if checkpoint := self.checkpoints.load(best):
            return checkpoint
        raise InputError(f"{self.location} has no checkpoint yet. `majorrl resume` trains it.")

    def status(self) -> tuple[dict[str, Any], Checkpoint | None]:
        """With the checkpoint that it describes."""
        config = self.config()
        # The lease first: a writer records its ending before it lets go.
        running = is_leased(self.copy.bucket) if self.copy else is_held(self.path)
        if self.copy and not running:
            self.copy.pull()
        record, checkpoint = self.record(), self.checkpoints.load()
        progress = checkpoint.manifest.progress if checkpoint else None
        return {
            "state": "running" if running else record.state,
            "task": config.task,
            "algo": config.algo,
            "steps": progress.steps if progress else 0,
            "target_steps": config.steps,
            "seconds": progress.seconds if progress else 0.0,
            "return": progress.score if progress else None,
            "weights_sha256": checkpoint.manifest.blobs["policy"] if checkpoint else None,
            "error": record.error,
        }, checkpoint

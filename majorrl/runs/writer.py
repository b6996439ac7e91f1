"""The one process that may change a run folder."""

import json
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from pathlib import Path

from majorrl.config.resolve import JOB_FOLDER, conflicts, flatten
from majorrl.errors import InputError, RunError
from majorrl.journal import Entry, Journal
from majorrl.plan import Plan, check_fit
from majorrl.runs.data_files import compare_copies, copies, keep_copies
from majorrl.runs.files import write_json, write_whole
from majorrl.runs.folder import FORMAT, Ending, Record, Revision, RunFolder, home
from majorrl.runs.lease import BaseLease, Lease
from majorrl.runs.tracking import Tracker
from majorrl.snapshot import Metrics, Progress, Snapshot, State
from majorrl_envs.yaml_text import to_yaml

CHECKPOINT_SHARE = 0.05  # of the run's time, at most
PENDING_BYTES = 32 << 20  # of a replay. More would slow a checkpoint, and so put off the next
TRACKER_WAIT = {"finished": 30.0, "failed": 10.0, "interrupted": 0.5}


class RunWriter:
    """Of a new or a continued run, until `cleanup`. `latest` is where the run stands."""

    def __init__(self, folder: RunFolder, plan: Plan, lease: BaseLease, cleanup: ExitStack) -> None:
        self.folder, self.config, self.spec = folder, plan.config, plan.spec
        self.lease, config = lease, plan.config
        self.record = folder.record() if folder.record_file.exists() else Record(FORMAT, uuid.uuid4().hex)
        files = plan.task.data_files()
        if folder.config_file.exists() and (differences := conflicts(folder.config(), config, files)):
            listed = "; ".join(differences[:5])
            raise InputError(
                f"{folder.location} holds another run: its {listed}. "
                "Choose another --out, or go on with that one by `majorrl resume`."
            )
        compare_copies(folder, plan)
        checkpoint = folder.checkpoints.load_to_train()
        if checkpoint is None and folder.metrics_file.exists() and self.record.state == "finished":
            raise InputError(
                f"{folder.location} has lost its checkpoints. Restore them, or choose another --out."
            )
        if checkpoint:
            check_fit(plan.spec, checkpoint.manifest.spec, f"In {config.short_task} as it is now")
        self.latest = self.saved = checkpoint.snapshot if checkpoint else None
        self.changed_code = self._note_code(plan.fingerprint())
        self.record = replace(self.record, format=FORMAT)

        write_json(folder.record_file, asdict(replace(self.record, state="interrupted", error=None)))
        keep_copies(folder, plan)
        write_whole(folder.config_file, to_yaml(config.model_dump()).encode())
        self._push(folder.record_file, *copies(folder).values(), folder.config_file)
        self.metrics = cleanup.enter_context(folder.metrics_file.open("a+b", buffering=0))
        self._forget_rows_after(self.steps)
        self.next_checkpoint = time.monotonic() + config.checkpoint_seconds
        self.tracker = self._track() if config.tracking else None

    @property
    def steps(self) -> int:
        """Of the newest checkpoint."""
        return self.saved.progress.steps if self.saved else 0

    def replay(self) -> Iterator[list[Entry]]:
        """What the learner had in its replay, a part at a time."""
        if self.latest:
            yield from map(self.folder.checkpoints.entries, self.latest.journal.stored)
            if self.latest.journal.pending:
                yield list(self.latest.journal.pending)

    def append(self, progress: Progress, state: State, entry: Entry | None, row: Metrics) -> None:
        """Record a finished iteration."""
        self.lease.check()
        line = memoryview(json.dumps(row, allow_nan=False).encode() + b"\n")
        while line:  # a disk that is filling up takes part of a write
            line = line[self.metrics.write(line) :]
        journal = self.latest.journal if self.latest else Journal()
        self.latest = Snapshot(progress, state, journal := journal.then(entry, self.config.q.replay))
        if sum(len(pending.packed) for pending in journal.pending) > PENDING_BYTES:
            self.latest = replace(self.latest, journal=self.folder.checkpoints.store(journal))

    def checkpoint_if_due(self) -> None:
        started = time.monotonic()
        if started >= self.next_checkpoint:
            self.checkpoint()
            affordable = (
                (time.monotonic() - started) / CHECKPOINT_SHARE if self.config.checkpoint_seconds else 0
            )
            self.next_checkpoint = started + max(self.config.checkpoint_seconds, affordable)

    def checkpoint(self) -> None:
        if self.latest is None or self.latest is self.saved:
            return
        self.lease.check()
        os.fsync(self.metrics.fileno())
        self.latest = self.saved = self.folder.checkpoints.save(self.latest, self.spec)
        if self.tracker:
            self.tracker.publish(self.steps)

    def end(self, state: Ending, error: str | None = None) -> None:
        with suppress(
            OSError, RunError
        ):  # on a full disk the record stays "interrupted", and the run resumes
            if self.lease.is_ours():
                write_json(self.folder.record_file, asdict(replace(self.record, state=state, error=error)))
                self._push(self.folder.record_file)
        if self.tracker:
            self.tracker.close(state, TRACKER_WAIT[state])

    def _push(self, *files: Path) -> None:
        if self.folder.copy:
            self.folder.copy.push_files(*files)

    def _note_code(self, files: dict[str, str]) -> list[str]:
        """Record the user's code if it is new, and name the files that have changed."""
        revisions = self.record.code
        before = revisions[-1].files if revisions else {}
        if files != before:
            self.record = replace(self.record, code=(*revisions, Revision(self.steps, files)))
        return sorted({name for name, _ in files.items() ^ before.items()}) if revisions else []

    def _forget_rows_after(self, steps: int) -> None:
        """Rows past the checkpoint will be written again, as will a half-written one."""
        end = length = 0
        with self.folder.metrics_file.open("rb") as lines:
            for line in lines:
                length += len(line)
                with suppress(KeyError, TypeError, ValueError):
                    if line.endswith(b"\n") and json.loads(line)["steps"] <= steps:
                        end = length
        self.metrics.truncate(end)

    def _track(self) -> Tracker:
        tracker = Tracker(
            run_id=self.record.id,
            name=self.folder.name,
            experiment=self.config.short_task,
            params=flatten(self.config.model_dump()),
            metrics_file=self.folder.metrics_file,
            home=home(),
            location=self.folder.location,
        )
        tracker.publish(self.steps)
        return tracker


def claim(folder: RunFolder) -> BaseLease:
    _check_place(folder)
    folder.path.mkdir(parents=True, exist_ok=True)
    return folder.copy.claim() if folder.copy else Lease(folder.path)


def _check_place(folder: RunFolder) -> None:
    if not folder.copy and JOB_FOLDER in str(folder.path.resolve()):
        raise InputError(
            f"{folder.location} is in Ray's temporary job folder and would be lost. Make --out absolute."
        )
    if folder.path.exists() and not folder.path.is_dir():
        raise InputError(f"{folder.location} is a file, not a folder. Choose another --out.")
    if not folder.record_file.exists():
        for path in (
            folder.config_file,
            folder.metrics_file,
            folder.checkpoints.path,
            *copies(folder).values(),
        ):
            if path.exists():
                raise InputError(
                    f"{folder.location} is not a run, yet holds {path.name}. Choose another --out."
                )

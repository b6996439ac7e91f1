"""The process that copies a metrics file into MLflow, started and fed by `tracking.Tracker`.

It keeps no state of its own. After a start or any failure it asks MLflow for the last `steps` that
arrived and goes on from there, which is sound because a batch holds whole rows and is stored atomically.

It runs as a script and imports nothing from majorrl. MLflow is imported late, once the watchdog runs.
"""

import gc
import importlib
import json
import os
import posixpath
import re
import signal
import sqlite3
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn
from urllib.parse import quote, unquote

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

Row = dict[str, float]

RUN_TAG = "majorrl.run_id"
BATCH_METRICS = 1000  # MLflow's limit
SILENCE_SECONDS = 5.0
# Fewer failures in a row are no trouble: two runs creating one experiment cause one.
TROUBLE_FAILURES = 3


@dataclass(frozen=True)
class Job:
    """The first line from the parent."""

    parent: int
    run_id: str
    name: str
    experiment: str
    params: dict[str, str]
    tags: dict[str, str]
    metrics_file: str
    home: str


class Parent:
    """Takes the parent's orders, tells it of trouble, and ends this process when it dies."""

    def __init__(self, job: Job) -> None:
        self.steps = -1
        self.status: str | None = None
        self.news = threading.Event()
        self._job = job
        self._asked_at: float | None = None
        self._reports = os.dup(1)
        os.dup2(2, 1)  # MLflow prints links
        threading.Thread(target=self._read_orders, daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()

    def ask[**P, T](self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call the store under the watchdog's eye: not every kind of store has a time-out."""
        self._asked_at = time.monotonic()
        try:
            return call(*args, **kwargs)
        finally:
            self._asked_at = None

    def report(self, trouble: str | None) -> None:
        line = describe(trouble, self._job.home) if trouble else ""
        with suppress(OSError):
            os.write(self._reports, line.encode(errors="replace") + b"\n")

    def _read_orders(self) -> None:
        for line in sys.stdin:
            order = json.loads(line)
            self.steps = order.get("steps", self.steps)
            self.status = order.get("status", self.status)
            self.news.set()

    def _watch(self) -> None:
        # The end of stdin would not do: a fork of the parent may hold the pipe open.
        while os.getppid() == self._job.parent:
            asked_at = self._asked_at
            if asked_at is not None and time.monotonic() - asked_at > SILENCE_SECONDS:
                self._asked_at = None
                self.report(f"locked or not answering for {SILENCE_SECONDS:g} s")
            time.sleep(0.2)
        os._exit(1)


class Mirror:
    """The MLflow run of a job, from one connection to the next failure."""

    def __init__(self, job: Job, parent: Parent) -> None:
        from mlflow import MlflowClient
        from mlflow.entities import Param, RunTag

        self._job, self._ask = job, parent.ask
        uri, artifacts = prepare_store(Path(job.home))
        self._client: MlflowClient = self._ask(MlflowClient, uri)
        run = self._find_or_create_run(artifacts)
        self._id: str = run.info.run_id
        self._start_time: int = run.info.start_time
        self._sent = steps_of(run)
        self._offset = 0
        params = {valid_key(key): value for key, value in job.params.items()}
        self._ask(
            self._client.log_batch,
            self._id,
            params=[Param(key, value) for key, value in params.items() if key not in run.data.params],
            tags=[RunTag(key, value) for key, value in job.tags.items()],
        )
        self._ask(self._client.update_run, self._id, "RUNNING")

    def send_batch(self, published: int) -> bool:
        """Send the next rows up to `published`, and say whether there were any."""
        from mlflow.entities import Metric

        metrics: list[Metric] = []
        for row, end in read_rows(Path(self._job.metrics_file), self._offset):
            if row["steps"] > published or (metrics and len(metrics) + len(row) > BATCH_METRICS):
                break
            self._offset = end
            if row["steps"] > self._sent:
                self._sent = int(row["steps"])
                # Not the clock: a request that timed out may yet be stored after its retry,
                # and MLflow drops a repeated metric only if the timestamp is the same too.
                timestamp = self._start_time + round(1000 * row.get("seconds", 0))
                # `steps` goes last, so that it vouches even for a row too wide for one batch.
                row["steps"] = row.pop("steps")
                values = {valid_key(key): value for key, value in row.items()}
                metrics += [Metric(key, value, timestamp, self._sent) for key, value in values.items()]
        if metrics:
            self._ask(self._client.log_batch, self._id, metrics)
        return bool(metrics)

    def end(self, status: str) -> None:
        self._ask(self._client.set_terminated, self._id, status)

    def _find_or_create_run(self, artifacts: str | None) -> Run:
        client, job = self._client, self._job
        if found := self._ask(client.get_experiment_by_name, job.experiment):
            experiment = found.experiment_id
        else:
            experiment = self._ask(client.create_experiment, job.experiment, artifacts)
        tag = quote(job.run_id)
        if runs := self._ask(client.search_runs, [experiment], f"tags.`{RUN_TAG}` = '{tag}'"):
            return max(runs, key=steps_of)  # a creation that timed out may have left an empty twin
        return self._ask(client.create_run, experiment, tags={RUN_TAG: tag}, run_name=job.name)


def steps_of(run: Run) -> int:
    return int(run.data.metrics.get("steps", -1))


def valid_key(key: str) -> str:
    """`key` as MLflow accepts it: one bad name would hold up every row."""
    return posixpath.normpath(re.sub(r"[^\w/.\- :]", "_", key)[:250]).lstrip("./") or "_"


def read_rows(path: Path, offset: int) -> Iterator[tuple[Row, int]]:
    """The numbers of each whole row from byte `offset` on, with the offset of the row's end."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(offset)
        for line in file:
            if not line.endswith(b"\n"):
                return
            offset += len(line)
            try:
                row = {k: float(v) for k, v in json.loads(line).items() if isinstance(v, int | float)}
            except ValueError, AttributeError:
                continue  # a damaged line must not hold up the rest
            if "steps" in row:
                yield row, offset


def prepare_store(home: Path) -> tuple[str, str | None]:
    """The tracking URI and, for SQLite, an artifact location: the default is in the current folder."""
    uri = os.environ.get("MLFLOW_TRACKING_URI")
    if uri and not uri.startswith("sqlite"):
        return uri, None
    from sqlalchemy import URL, make_url

    # Slow, and would otherwise be imported inside a call, where it would count as the store's silence.
    importlib.import_module("mlflow.store.tracking.sqlalchemy_store")
    url = make_url(uri) if uri else URL.create("sqlite", database=str(home / "mlflow.db"))
    if not url.database or url.database == ":memory:" or "uri" in url.query:
        return url.render_as_string(), None
    path = Path(url.database).resolve()
    artifacts = path.with_name("mlartifacts").as_uri()
    if not path.exists():
        create_store(path, artifacts)
    return url.set(database=str(path)).render_as_string(), artifacts


def create_store(path: Path, artifacts: str) -> None:
    """Make `path` appear whole: MLflow's migrations survive neither a kill nor a second creator."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    path.parent.mkdir(parents=True, exist_ok=True)
    store = SqlAlchemyStore("sqlite:///:memory:", artifacts)  # type: ignore[no-untyped-call]
    memory: Any = store.engine.raw_connection()
    with closing(memory), tempfile.TemporaryDirectory(prefix=".mlflow-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with closing(sqlite3.connect(draft)) as copy:
            memory.backup(copy)
        try:
            path.hardlink_to(draft)
        except OSError:  # another run came first, or the file system has no links
            if not path.exists():
                draft.rename(path)


def root_cause(error: BaseException) -> str:
    """The error under MLflow's wrappers, such as "database is locked"."""
    while not getattr(error, "errno", None) and (inner := error.__cause__ or error.__context__):
        error = inner
    return str(error).strip() or type(error).__name__


def describe(trouble: str, home: str) -> str:
    """One short line naming the store and its trouble, without the credentials in its URI."""
    store = os.environ.get("MLFLOW_TRACKING_URI") or str(Path(home, "mlflow.db"))
    # Not urlsplit: a password with a stray / or # in it is just when errors quote the URI, or pieces of it.
    if parts := re.fullmatch(r"(?!sqlite)([\w+]+://|(?!/))(?:(.*)@)?([^?]*)(.*)", store, re.DOTALL):
        scheme, login, address, query = parts.groups("")
        store = scheme + address
        for secret in re.findall(r"\w+", f"{login} {query} {unquote(login)} {unquote(query)}"):
            trouble = re.sub(rf"\b{secret}\b", "***", trouble)
    return " ".join(f"{store}: {trouble[:300]}".split())


def main() -> NoReturn:
    # A scheduler signals every process of a job, and the parent has yet to publish its last checkpoint.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    job = Job(**json.loads(sys.stdin.readline()))
    parent = Parent(job)
    gc.disable()  # collecting while MLflow is imported makes the start half as long again
    mirror, failures = None, 0
    while True:
        parent.news.clear()
        status = parent.status  # read before the steps, which are then final
        try:
            mirror = mirror or Mirror(job, parent)
            resume_collecting()
            while mirror.send_batch(parent.steps):
                failures = 0
                parent.report(None)
            if status:
                mirror.end(status)
                os._exit(0)  # an orderly exit would spend time on unloading MLflow
            failures = 0
            parent.report(None)
            parent.news.wait()
        except Exception as error:
            resume_collecting()
            mirror, failures = None, failures + 1
            if failures >= TROUBLE_FAILURES:
                parent.report(root_cause(error))
                if status:
                    os._exit(1)
            parent.news.wait(min(0.1 * failures**2, 30))


def resume_collecting() -> None:
    if not gc.isenabled():
        gc.freeze()
        gc.enable()


if __name__ == "__main__":
    main()

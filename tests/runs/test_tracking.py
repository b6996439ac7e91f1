"""Tracking against real MLflow: SQLite stores, and a server behind a proxy that misbehaves on request."""

import http.client
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
import uuid
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import psutil
import pytest

from majorrl.runs.mlflow_mirror import describe
from majorrl.runs.tracking import Tracker

WAIT = 90


class Run:
    """A run folder with a row every ten steps, and what a store holds of it."""

    def __init__(self, folder, home, rows=3, **extra):
        folder.mkdir()
        self.id, self.home, self.store = uuid.uuid4().hex, home, home / "mlflow.db"
        self.metrics_file = folder / "metrics.jsonl"
        self.write(rows, **extra)

    def write(self, rows, pace=1.0, **extra):
        lines = ({"steps": 10 * i, "seconds": pace * i, "return": -i, **extra} for i in range(1, rows + 1))
        self.metrics_file.write_text("".join(json.dumps(line) + "\n" for line in lines))

    def track(self, experiment="drones/flock", params=None):
        return Tracker(
            run_id=self.id,
            name=self.metrics_file.parent.name,
            experiment=experiment,
            params=params or {},
            metrics_file=self.metrics_file,
            home=self.home,
        )

    def select(self, columns, table, where="1"):
        if not self.store.exists():
            return []
        mine = "SELECT run_uuid FROM tags WHERE key = 'majorrl.run_id' AND value = ?"
        query = f"SELECT {columns} FROM {table} WHERE run_uuid IN ({mine}) AND {where}"
        with closing(sqlite3.connect(self.store, timeout=WAIT)) as store:
            return sorted(store.execute(query, [self.id]))

    def history(self, key):
        return self.select("step, value", "metrics", f"key = '{key}'")

    def statuses(self):
        return [status for (status,) in self.select("status", "runs")]


def returns(rows):
    return [(10 * i, -i) for i in range(1, rows + 1)]


def until(condition):
    deadline = time.monotonic() + WAIT
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def mirrors(parent=None):
    found = []
    for child in psutil.Process(parent).children():
        with suppress(psutil.Error):
            found += [child] if "mlflow_mirror" in " ".join(child.cmdline()) else []
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(autouse=True)
def cwd(tmp_path, monkeypatch):
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")
    for name in [name for name in os.environ if name.startswith("MLFLOW_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield tmp_path / "cwd"
    left = mirrors()
    for mirror in left:
        mirror.kill()
    assert not left


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path / "run", tmp_path / "home")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The home and port of `mlflow ui`, opened on a default store as the manual says."""
    folder = tmp_path_factory.mktemp("server")
    first, port = Run(folder / "first", folder / "home"), free_port()
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        first.track().close("finished", WAIT)
    options = ["--backend-store-uri", f"sqlite:///{quote(str(first.store))}", f"--port={port}", "--workers=1"]
    process = subprocess.Popen(
        [sys.executable, "-m", "mlflow", "ui", *options],
        cwd=folder,
        env=os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        process_group=0,
    )

    def answers():
        with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/api/2.0/mlflow/experiments/get?experiment_id=0")
            return connection.getresponse().status == 200

    try:
        until(answers)
        yield first.home, port
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Proxy(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))

        def deliver():
            with closing(http.client.HTTPConnection("127.0.0.1", self.server.target)) as connection:
                connection.request(self.command, self.path, body, {"Content-Type": "application/json"})
                response = connection.getresponse()
                return response.status, response.read()

        if b'"metrics"' in body and self.server.faults:
            self.server.faults.pop(0)(deliver)
            return  # hang up, leaving the result unknown
        status, answer = deliver()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST = forward


@pytest.fixture
def proxy(server, monkeypatch):
    """Refuses connections until `start()`, then hands a batch of metrics to each of its `faults`."""
    port = free_port()
    with ThreadingHTTPServer(("127.0.0.1", port), Proxy, bind_and_activate=False) as proxy:
        thread = threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True)

        def start():
            proxy.server_bind()
            proxy.server_activate()
            thread.start()

        (proxy.home, proxy.target), proxy.faults, proxy.start = server, [], start
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ada:hunter2@127.0.0.1:{port}")
        yield proxy
        if thread.is_alive():
            proxy.shutdown()


def test_a_short_run_arrives_whole_and_quietly(tmp_path, cwd, caplog, capfd):
    extra = {"loss/value": 0.5, "win@[1]": 1, "none": None, "note": "text"}
    run = Run(tmp_path / "it's 100% é", tmp_path / "a b" / "é's [x]?%20#", **extra)
    (cwd / "mlflow.py").write_text("raise SystemExit(7)")
    task = "my 'env'.py:make\" OR 1=1"
    tracker = run.track(task, {"lr": 5e-4, "env.size[0]": None, "steps": 30})
    tracker.publish(30)
    (mirror,) = until(mirrors)
    assert mirror.environ()["MLFLOW_DISABLE_TELEMETRY"] == "true"
    assert "MLFLOW_DISABLE_TELEMETRY" not in os.environ
    tracker.close("finished", WAIT)

    assert run.history("return") == returns(3)
    keys = run.select("DISTINCT key", "metrics")
    assert keys == [("loss/value",), ("return",), ("seconds",), ("steps",), ("win__1_",)]
    assert run.select("key, value", "params") == [("env.size_0_", "None"), ("lr", "0.0005")]
    names = run.select("runs.name, experiments.name, status", "runs JOIN experiments USING (experiment_id)")
    assert names == [("it's 100% é", task, "FINISHED")]
    assert run.select("artifact_uri", "runs")[0][0].startswith(run.home.as_uri())
    files = [path.name for folder in (cwd, run.home, run.metrics_file.parent) for path in folder.iterdir()]
    assert files == ["mlflow.py", "mlflow.db", "metrics.jsonl"]
    assert not caplog.messages
    assert capfd.readouterr() == ("", "")


def test_resumes_continue_the_run_even_from_an_earlier_checkpoint(run, caplog):
    run.write(6)
    tracker = run.track(params={"lr": 1, "steps": 60})
    tracker.publish(40)
    tracker.close("interrupted", WAIT)
    assert (run.history("return"), run.statuses()) == (returns(4), ["KILLED"])

    run.write(2)
    tracker = run.track(params={"lr": 1, "steps": 90})
    tracker.publish(20)
    until(lambda: run.statuses() == ["RUNNING"])
    with run.metrics_file.open("a", buffering=1) as file:
        for i in range(3, 8):
            file.write(json.dumps({"steps": 10 * i, "seconds": 1.5 * i, "return": -i}) + "\n")
        file.write('damaged\n{"steps": 80, "seconds": 12, "ret')
        file.flush()
        tracker.publish(80)
        until(lambda: run.history("return") == returns(7))
        file.write('urn": -8}\n')
    tracker.close("failed", WAIT)

    assert (run.history("return"), run.statuses()) == (returns(8), ["FAILED"])
    assert run.select("value", "tags", "key = 'steps'") == [("90",)]
    assert not caplog.messages


def test_a_kill_in_mid_backlog_repeats_and_skips_nothing(run, caplog):
    extra = {f"loss/{i}": i for i in range(4)}  # rows of seven do not fill a batch evenly
    run.write(2000, **extra)
    tracker = run.track()
    tracker.publish(20_000)
    until(lambda: run.history("return"))
    tracker.close("interrupted", 0)
    assert len(run.history("return")) < 2000
    assert "more than 0 s" in caplog.text

    run.write(2000, pace=2.0, **extra)  # other timestamps, so that MLflow would keep a repeat
    tracker = run.track()
    tracker.publish(20_000)
    tracker.close("finished", WAIT)
    assert run.history("return") == returns(2000)
    assert run.select("count(*)", "metrics") == [(7 * 2000,)]


def test_three_runs_share_a_new_store_after_its_first_creator_was_killed(tmp_path, run, caplog):
    tracker = run.track()
    until(run.home.exists)  # made just before the store is built
    mirrors()[0].kill()
    tracker.close("failed", WAIT)
    assert "status -9" in caplog.text
    caplog.clear()

    runs = [Run(tmp_path / name, run.home) for name in "abc"]
    for tracker in [each.track() for each in runs]:
        tracker.publish(30)
        tracker.close("finished", WAIT)
    assert [(each.history("return"), each.statuses()) for each in runs] == 3 * [(returns(3), ["FINISHED"])]
    assert not caplog.messages


def test_a_locked_store_at_a_relative_uri_is_caught_up_with(run, server, cwd, monkeypatch, caplog):
    run.store = cwd / "mine.db"
    shutil.copy(server[0] / "mlflow.db", run.store)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mine.db")
    with closing(sqlite3.connect(run.store)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        tracker = run.track()
        tracker.publish(30)
        until(lambda: caplog.messages)
    until(lambda: run.history("return") == returns(3))
    tracker.close("finished", WAIT)
    (warning,) = caplog.messages
    assert "locked" in warning
    assert run.statuses() == ["FINISHED"]
    assert not run.home.exists()


def test_a_home_that_cannot_be_written_costs_one_warning(run, caplog):
    run.home.write_text("a file in the way, which stops root too")
    run.track().close("finished", 1000)
    (warning,) = caplog.messages
    assert "File exists" in warning
    assert f"`majorrl resume` on {run.metrics_file.parent}" in warning


def test_a_server_that_starts_late_is_caught_up_with(tmp_path, proxy, caplog):
    run = Run(tmp_path / "run", proxy.home)
    tracker = run.track()
    tracker.publish(30)
    until(lambda: caplog.messages)
    proxy.start()
    until(lambda: run.history("return") == returns(3))
    tracker.close("finished", WAIT)
    (warning,) = caplog.messages
    assert "Connection refused" in warning
    assert "hunter2" not in warning
    assert run.statuses() == ["FINISHED"]


def test_batches_with_unknown_results_arrive_once(tmp_path, proxy, caplog):
    run, late = Run(tmp_path / "run", proxy.home, rows=500), []
    # The first is stored only after its retry; the retry is stored but not answered.
    proxy.faults += [late.append, lambda deliver: deliver()]
    proxy.start()
    tracker = run.track()
    tracker.publish(5000)
    tracker.close("finished", WAIT)
    assert late[0]()[0] == 200
    assert (run.history("return"), run.statuses()) == (returns(500), ["FINISHED"])
    assert not caplog.messages


@pytest.fixture
def silent_server(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(WAIT)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{listener.getsockname()[1]}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1000")
        yield listener


@pytest.mark.timeout(WAIT)
@pytest.mark.usefixtures("silent_server")
def test_a_hanging_server_holds_up_neither_publish_nor_close(run, caplog):
    tracker = run.track()
    (mirror,) = until(mirrors)
    mirror.suspend()
    for steps in range(20_000):  # more than a pipe holds
        tracker.publish(steps)
    mirror.resume()
    tracker.close("finished", 1000)
    (warning,) = caplog.messages
    assert "not answering" in warning


PARENT = """
import os, signal, sys
from pathlib import Path
from majorrl.runs.tracking import Tracker

signal.signal(signal.SIGINT, signal.SIG_IGN)
Tracker(run_id="a", name="a", experiment="a", params={}, metrics_file=Path("a"), home=Path("a"))
assert "mlflow" not in sys.modules
os.fork()  # as some environments do: the fork holds the mirror's pipes open
sys.stdin.read()
"""


def test_a_stuck_mirror_outlives_ctrl_c_but_not_its_parent(silent_server):
    command = [sys.executable, "-c", PARENT]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as parent,
        silent_server.accept()[0],
    ):
        (mirror,) = [child for child in mirrors(parent.pid) if "-P" in child.cmdline()]
        assert os.getpgid(mirror.pid) != parent.pid
        os.killpg(parent.pid, signal.SIGINT)
        mirror.terminate()
        time.sleep(0.3)
        assert parent.poll() is None
        assert not is_gone(mirror)
        parent.kill()
        until(lambda: is_gone(mirror))


@pytest.mark.parametrize(
    ("uri", "store"),
    [
        ("https://ada:hunter2@host:5000/mlflow", "https://host:5000/mlflow"),
        ("postgresql+psycopg://ada:x/hunter2#@y@host/db", "postgresql+psycopg://host/db"),
        ("mysql://host/db?password=hunter2", "mysql://host/db"),
        ("ada:hunter2@host", "host"),
    ],
)
def test_trouble_is_one_line_without_credentials(uri, store, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    line = describe(f"cannot reach {uri}:\nbad port 'hunter2'", "/home")
    assert line.startswith(f"{store}: cannot reach")
    assert line.endswith(": bad port '***'")
    assert "hunter2" not in line

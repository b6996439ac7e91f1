"""The embedded Ray, for real."""

import http.server
import ipaddress
import os
import re
import signal
import subprocess
import sys
import threading

import psutil
import pytest
from commands import QUIET, SMALL, actors, alive, majorrl, rows, wait_until

from majorrl import status

RUN = ["train", *SMALL, *QUIET, "--workers=2"]
ENDLESS = "--steps=100000000"
FRAGILE = """
import os, pathlib, ray
from gymnasium.envs.classic_control import CartPoleEnv

class Fragile(CartPoleEnv):
    steps = 0

    def step(self, action):
        self.steps += ray.is_initialized()
        if self.steps > 32 or (self.steps and pathlib.Path("broken").exists()):
            pathlib.Path("broken").touch()
            os._exit(1)
        return super().step(action)
"""
MOODY = """
import ctypes, os
from gymnasium.envs.classic_control import CartPoleEnv

class Moody(CartPoleEnv):
    def step(self, action):
        if os.path.exists(f"stuck-{os.getpid()}"):
            ctypes.PyDLL(None).sleep(1000)  # with the GIL
        return super().step(action)
"""


@pytest.fixture
def recorder():
    """A web proxy on loopback that notes every request and passes none on."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle(self):
            requests.append(self.rfile.readline().decode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        proxy = f"http://127.0.0.1:{server.server_port}"
        env = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
        yield env | dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), proxy), requests
        server.shutdown()


def test_it_sends_no_web_request_listens_on_loopback_and_leaves_nothing(spawn, recorder, tmp_path):
    env, requests = recorder
    home, temp = tmp_path / "home", tmp_path / ("a long temporary folder" * 4)
    home.mkdir()
    temp.mkdir()
    # Nothing but the product's own guards: a bare home, and none of Ray's or MLflow's switches.
    env = {key: value for key, value in env.items() if not key.startswith(("RAY_", "MLFLOW_"))}
    env |= {"HOME": str(home), "TMPDIR": str(temp)}
    process = spawn("train", *SMALL, "--workers=2", ENDLESS, "--out", tmp_path / "run", env=env)
    wait_until(lambda: len(rows(tmp_path / "run")) >= 60)
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    sockets = [socket for member in alive(family) for socket in member.net_connections()]
    process.terminate()
    assert (process.communicate()[1], process.returncode) == ("", 143)

    assert sum(socket.status == psutil.CONN_LISTEN for socket in sockets) >= 5
    addresses = {
        ipaddress.ip_address(end.ip) for socket in sockets for end in (socket.laddr, socket.raddr) if end
    }
    assert all((getattr(address, "ipv4_mapped", None) or address).is_loopback for address in addresses), (
        addresses
    )
    assert requests == []
    assert not list(home.iterdir())
    assert status(tmp_path / "run")["steps"] == rows(tmp_path / "run")[-1]["steps"]
    wait_until(lambda: not alive(family), seconds=30)

    # The recorder does hear a request that is made with these settings.
    subprocess.run(
        [sys.executable, "-c", "import requests; requests.get('http://127.0.0.1:9/probe')"],
        env=env,
        capture_output=True,
    )
    assert "/probe" in requests[0]


@pytest.mark.slow
def test_of_three_runs_killing_one_leaves_no_orphan_and_spares_the_others(spawn, tmp_path):
    folders = [tmp_path / name for name in "abc"]
    victim, *others = (spawn(*RUN, "--workers=1", ENDLESS, "--out", folder) for folder in folders)
    wait_until(lambda: all(map(rows, folders)), seconds=200)
    family = psutil.Process(victim.pid).children(recursive=True)
    assert len(family) >= 4
    victim.kill()
    wait_until(lambda: not alive(family), seconds=15)

    before = [len(rows(folder)) for folder in folders[1:]]
    wait_until(
        lambda: all(len(rows(folder)) > count + 2 for folder, count in zip(folders[1:], before, strict=True))
    )
    for process, number in zip(others, (signal.SIGINT, signal.SIGTERM), strict=True):
        os.killpg(process.pid, number)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == 128 + number
    assert [status(folder)["state"] for folder in folders] == ["interrupted"] * 3


@pytest.mark.slow
def test_sigkill_then_resume_gives_the_unbroken_runs_weights(spawn, tmp_path):
    """With a rollout in flight. tests/cli has lag=0."""
    run = [*RUN, "lag=1", "checkpoint_seconds=0", "--steps=1440"]
    process = spawn(*run, "--out", tmp_path / "killed")
    wait_until(lambda: len(rows(tmp_path / "killed")) >= 4)
    process.kill()
    process.wait()
    assert 0 < status(tmp_path / "killed")["steps"] < 1440
    majorrl("resume", tmp_path / "killed")
    majorrl(*run, "--out", tmp_path / "whole")
    assert status(tmp_path / "killed")["weights_sha256"] == status(tmp_path / "whole")["weights_sha256"]


def test_one_worker_learns_what_no_ray_does_twice_in_a_process_and_a_run_can_change_workers(tmp_path):
    script = """
import os, sys, majorrl
before = dict(os.environ)
settings = dict(envs=4, horizon=12, minibatches=2, steps=96, tracking=False, eval_episodes=0, quiet=True)
runs = [majorrl.train("drones/flock", workers=workers, **settings) for workers in (1, 0)]
assert len({majorrl.status(run.path)["weights_sha256"] for run in runs}) == 1
assert majorrl.resume(runs[1].path, workers=3, steps=192, quiet=True).steps == 192
assert os.environ.get("RAY_AUTH_TOKEN") == before.get("RAY_AUTH_TOKEN")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_a_crash_that_recurs_stops_the_run_with_its_work_saved(tmp_path):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    words = ["train", f"{tmp_path}/fragile.py:Fragile", "envs=2", "horizon=8", "--workers=1", *QUIET]
    errors = majorrl(*words, "--out", tmp_path / "run", status=1, cwd=tmp_path).stderr
    assert errors.count("Replacing the worker of envs 0-1") == 2
    assert "Stopping after 3 crashes in a row" in errors
    assert (status(tmp_path / "run")["state"], status(tmp_path / "run")["steps"]) == ("failed", 64)


def test_divergence_on_an_actor_is_named_without_a_traceback(tmp_path):
    errors = majorrl(*RUN, "lr=1e30", "--out", tmp_path, status=1).stderr
    assert "not finite" in errors
    assert len(errors.splitlines()) == 1


def test_stuck_and_stopped_workers_are_replaced_and_a_slow_one_holds_up_nobody(spawn, tmp_path):
    (tmp_path / "moody.py").write_text(MOODY)
    words = ["train", "moody.py:Moody", "--algo=dqn", "envs=3", "horizon=4", "lag=async", "hang_seconds=4"]
    words += ["q.warmup=24", "q.batch=4", "q.every=12", "compile_after=null", "validation.episodes=0"]
    process = spawn(*words, *QUIET, ENDLESS, "--workers=2", "--out=run", cwd=tmp_path)

    def goes_on():
        target = len(rows(tmp_path / "run")) + 10
        wait_until(lambda: len(rows(tmp_path / "run")) >= target)

    def workers():
        return {worker.pid for worker in actors(process, "RolloutWorker")}

    goes_on()
    stuck, stopped = first = workers()
    (tmp_path / f"stuck-{stuck}").touch()
    goes_on()
    assert workers() == first
    os.kill(stopped, signal.SIGSTOP)
    wait_until(lambda: len(workers() - first) == 2)
    goes_on()
    process.terminate()
    errors = process.communicate()[1]
    assert "Its process had been stopped" in errors
    assert re.search(r'moody\.py", line \d+ in step', errors)
    found = rows(tmp_path / "run")
    assert [row["steps"] for row in found] == list(range(12, 12 * len(found) + 1, 12))

"""`ray job submit` to a real one-node cluster on loopback."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from commands import MAJORRL, QUIET, SMALL, alive, rows, wait_until

from majorrl import status

CHECKOUT = Path(__file__).parents[2]

HEAD = """
import functools, sys, ray
from ray._private import parameter
# Any other Ray on this machine would hold the agent's usual port, and leave this one unable to take jobs.
parameter.RayParams = functools.partial(parameter.RayParams, dashboard_agent_listen_port=0)
ray.init("local", num_cpus=2, dashboard_port=int(sys.argv[1]), object_store_memory=200_000_000)
print("up", flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def cluster():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        # With this file in its home, a head does not ask cloud metadata services who hosts it.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        env = os.environ | {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", HEAD, str(port)], env=env, cwd=home, **pipes) as head:
            assert b"up\n" in head.stdout

            def job(verb, *words):
                command = [
                    Path(sys.executable).with_name("ray"),
                    "job",
                    verb,
                    f"--address=http://127.0.0.1:{port}",
                ]
                return subprocess.run(
                    [*command, *words], env=env, cwd=CHECKOUT, capture_output=True, text=True
                )

            yield job, psutil.Process(head.pid)


def test_a_job_trains_on_its_cluster_saves_when_stopped_and_goes_on_when_submitted_again(cluster, tmp_path):
    job, head = cluster
    train = [
        "--runtime-env=cluster/runtime_env.yaml",
        "--",
        *MAJORRL,
        "train",
        *SMALL,
        *QUIET,
        f"--out={tmp_path}",
    ]
    submitted = job("submit", "--no-wait", "--submission-id=first", *train, "--steps=100000000")
    assert submitted.returncode == 0, submitted.stderr
    wait_until(lambda: len(rows(tmp_path)) >= 3)
    names = [" ".join(member.cmdline()).split(" ")[0] for member in alive(head.children(recursive=True))]
    assert sum(name.endswith("gcs_server") for name in names) == 1
    assert any("CentralLearner" in name for name in names)

    job("stop", "first")
    stopped = status(tmp_path)
    assert (stopped["state"], stopped["steps"]) == ("interrupted", rows(tmp_path)[-1]["steps"])
    again = job("submit", *train, f"--steps={stopped['steps'] + 48}")
    assert "Going on from step" in again.stdout
    assert (status(tmp_path)["state"], status(tmp_path)["steps"]) == ("finished", stopped["steps"] + 48)


def test_a_relative_folder_that_would_vanish_with_the_job_is_refused(cluster, tmp_path):
    job, _ = cluster
    (tmp_path / "notes.txt").write_text("a working folder")
    done = job("submit", f"--working-dir={tmp_path}", "--", *MAJORRL, "train", *SMALL, "--out=run")
    assert done.returncode != 0
    assert "temporary job folder" in done.stdout


def test_a_job_with_the_users_own_file_goes_on_after_an_edit_gives_it_another_folder(cluster, tmp_path):
    job, _ = cluster
    project, source = tmp_path / "project", (CHECKOUT / "tests/riddles.py").read_text()
    project.mkdir()
    train = [f"--working-dir={project}", "--", *MAJORRL, "train", "game.py:Cues", *QUIET, "--workers=1"]
    for steps, edit in ((1024, ""), (2048, "# an edit\n")):
        (project / "game.py").write_text(source + edit)
        done = job("submit", *train, f"--steps={steps}", f"--out={tmp_path}/run")
        assert status(tmp_path / "run")["steps"] == steps, done.stdout
    assert "last trained: game.py" in done.stdout

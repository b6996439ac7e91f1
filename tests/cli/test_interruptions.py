import os
import signal
import subprocess
import sys

import pytest
from commands import QUIET, SMALL, majorrl, rows, wait_until

from majorrl import resume, status

STEPS = 48 * 20
RUN = ["train", *SMALL, *QUIET, f"--steps={STEPS}", "--workers=0"]

# Dies half way through the bytes of a checkpoint's file, after so many others with the same suffix.
DIE_IN_MID_WRITE = """
import itertools, os, signal, sys
from majorrl.cli.app import main
from majorrl.runs import checkpoints, files

write_whole, count = files.write_whole, itertools.count()
suffix, last = sys.argv.pop(1), int(sys.argv.pop(1))

def write(path, data):
    if path.parent.name in ("checkpoints", "blobs") and path.suffix == suffix and next(count) == last:
        path.with_name(path.name + files.PARTIAL).write_bytes(data[: len(data) // 2])
        os.kill(os.getpid(), signal.SIGKILL)
    write_whole(path, data)

files.write_whole = checkpoints.write_whole = write
main()
"""


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    majorrl(*RUN, "--out", folder)
    return folder


def assert_resumes_into(unbroken, folder):
    assert status(folder)["state"] == "interrupted"
    resume(folder, quiet=True)
    assert status(folder)["weights_sha256"] == status(unbroken)["weights_sha256"]
    assert [(row["steps"], row["return"]) for row in rows(folder)] == [
        (r["steps"], r["return"]) for r in rows(unbroken)
    ]
    assert not list(folder.rglob("*.partial"))


@pytest.mark.parametrize("checkpoint_seconds", [0, 1000])
def test_sigkill_then_resume_gives_the_unbroken_run(unbroken, spawn, tmp_path, checkpoint_seconds):
    process = spawn(*RUN, f"checkpoint_seconds={checkpoint_seconds}", "--out", tmp_path)
    wait_until(lambda: len(rows(tmp_path)) >= 3)
    process.kill()
    process.wait()
    assert_resumes_into(unbroken, tmp_path)


@pytest.mark.parametrize(("suffix", "count"), [(".safetensors", 1), (".safetensors", 12), (".json", 2)])
def test_sigkill_in_mid_write_then_resume_gives_the_unbroken_run(unbroken, tmp_path, suffix, count):
    dying = [sys.executable, "-c", DIE_IN_MID_WRITE, suffix, str(count)]
    died = subprocess.run([*dying, *RUN, "checkpoint_seconds=0", "--out", tmp_path], capture_output=True)
    assert died.returncode == -signal.SIGKILL
    assert list(tmp_path.rglob(f"*{suffix}.partial"))
    assert_resumes_into(unbroken, tmp_path)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_last_finished_iteration(unbroken, spawn, tmp_path, number):
    process = spawn(*RUN, "--out", tmp_path)
    wait_until(lambda: len(rows(tmp_path)) >= 3)
    os.killpg(process.pid, number)
    output, errors = process.communicate()
    assert (process.returncode, errors.strip()) == (128 + number, "")
    assert "majorrl resume" in output.splitlines()[-1]
    assert status(tmp_path)["steps"] == rows(tmp_path)[-1]["steps"]
    assert_resumes_into(unbroken, tmp_path)


def test_a_live_run_shows_as_running_and_admits_no_second_writer(spawn, tmp_path):
    spawn(*RUN, "--steps=10000000", "--out", tmp_path)
    wait_until(lambda: rows(tmp_path))
    assert status(tmp_path)["state"] == "running"
    assert "Another process" in majorrl("resume", tmp_path, status=2).stderr

"""Runs the command line as a user would."""

import json
import subprocess
import sys
import time
from contextlib import suppress

import psutil

MAJORRL = [sys.executable, "-m", "majorrl"]

# 48 steps an iteration, from pixels; an episode spans iterations.
SMALL = [
    "drones/flock",
    "env.start=random",
    "envs=4",
    "lag=0",
    "horizon=12",
    "action_repeat=8",
    "epochs=1",
    "minibatches=2",
]
QUIET = ["tracking=false", "eval_episodes=0"]


def majorrl(*words, status=0, **options):
    done = subprocess.run([*MAJORRL, *map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def rows(folder):
    text = (folder / "metrics.jsonl").read_text() if (folder / "metrics.jsonl").exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def wait_until(condition, seconds=120, pause=0.02):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)


def alive(processes):
    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if lives(process)]


def actors(process, name):
    """The command's own."""
    found = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.Error):
            if "".join(child.cmdline()).startswith(f"ray::{name}"):
                found.append(child)
    return found

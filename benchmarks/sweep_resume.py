"""Kills a sweep halfway, runs it again, and compares its trials with unbroken runs.

    python benchmarks/sweep_resume.py

It also gives the seconds that a trial costs beyond its training.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import majorrl
from majorrl_envs.yaml_text import to_yaml

TASK, SEEDS = "arena", 4
SETTINGS = {"steps": 40_960, "envs": 32, "horizon": 32, "compile_after": None}
SETTINGS |= {"checkpoint_seconds": 0, "tracking": False, "eval_episodes": 8, "validation.episodes": 0}


def steps(folder):
    with suppress(majorrl.InputError):
        return majorrl.status(folder)["steps"]
    return 0


def changes(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def main(root):
    design = {"tasks": [TASK], "seeds": SEEDS, "settings": SETTINGS, "parallel": 1, "out": str(root)}
    (root / "sweep.yaml").write_text(to_yaml(design))
    command = [sys.executable, "-m", "majorrl", "sweep", root / "sweep.yaml"]
    folders = [root / f"{TASK}_seed{seed}" for seed in range(SEEDS)]
    with subprocess.Popen(command) as first:
        while steps(folders[SEEDS // 2]) < SETTINGS["steps"] / 3 and first.poll() is None:
            time.sleep(0.1)
        first.kill()
    time.sleep(2)
    print("Killed at steps", *map(steps, folders))
    before = list(map(changes, folders))
    trained_before = majorrl.status(folders[SEEDS // 2])["seconds"]
    started = time.perf_counter()
    subprocess.run(command, check=True)
    spent = time.perf_counter() - started
    trials = json.loads((root / "results.json").read_text())["trials"]
    trained = sum(trial["seconds"] for trial in trials[SEEDS // 2 :]) - trained_before
    print(f"The second command took {spent:.1f} s, of which its trials' runs took {trained:.1f} s.")
    for trial, folder, earlier in zip(trials, folders, before, strict=True):
        alone = majorrl.train(
            TASK, out=root / f"alone{trial['seed']}", seed=trial["seed"], workers=0, quiet=True, **SETTINGS
        )
        is_same = majorrl.status(alone.path)["weights_sha256"] == trial["weights_sha256"]
        print(f"{trial['name']}: untouched {changes(folder) == earlier}, weights as if unbroken {is_same}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))

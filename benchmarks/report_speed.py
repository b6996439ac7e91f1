"""The time that `majorrl report` takes, from its start to its exit, on a small, a long and a wide input.

    python benchmarks/report_speed.py

The runs are copies of a stored MvDAN run, with its row of metrics repeated under noise.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

from majorrl_envs.yaml_text import read_settings, to_yaml

STORED = Path(__file__).parents[1] / "tests" / "runs" / "format-3"
REPEATS = 3


def made_up(folder, iterations, **settings):
    shutil.copytree(STORED, folder)
    (folder / "config.yaml").write_text(to_yaml(read_settings(STORED / "config.yaml") | settings))
    row = json.loads((STORED / "metrics.jsonl").read_text().splitlines()[-1])
    noise = np.random.default_rng(settings.get("seed", 0)).normal(1, 0.1, (iterations, len(row)))
    with (folder / "metrics.jsonl").open("w") as file:
        for at, values in enumerate((noise * list(row.values())).tolist(), 1):
            print(
                json.dumps(dict(zip(row, values, strict=True)) | {"steps": 32 * at, "seconds": at}), file=file
            )
    return folder


def measure(name, folders, page):
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        command = [sys.executable, "-m", "majorrl", "report", *folders, "--to", page]
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    print(f"{name:40} {min(times):5.1f} s {page.stat().st_size / 1e3:8,.0f} KB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        measure("one run of 100 iterations", [made_up(root / "short", 100)], root / "page.html")
        measure("one run of 100,000 iterations", [made_up(root / "long", 100_000)], root / "page.html")
        many = [
            made_up(root / f"{task}-{lr}-{seed}", 1000, task=f"task{task}", lr=lr, seed=seed)
            for task, lr, seed in product(range(5), (1e-4, 3e-4, 1e-3, 3e-3), range(5))
        ]
        measure("100 runs of 1,000 iterations, in 5 tasks", many, root / "page.html")

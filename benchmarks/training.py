"""Times `majorrl train` from outside, and watches each process's memory.

python benchmarks/training.py drones/flock --preset paper --steps 20000 [any other words of `train`]
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

SAMPLE_SECONDS = 0.25


def watch(process: subprocess.Popen[bytes], metrics: Path) -> dict[str, list[int]]:
    """The resident bytes of the driver, the learner and the largest worker, from the first iteration on."""
    driver = psutil.Process(process.pid)
    samples = defaultdict(list)
    while process.poll() is None:
        time.sleep(SAMPLE_SECONDS)
        with suppress(psutil.Error, FileNotFoundError):
            if metrics.stat().st_size:
                sizes = {"driver": driver.memory_info().rss}
                for child in driver.children(recursive=True):
                    for role in ("CentralLearner", "RolloutWorker"):
                        if role in " ".join(child.cmdline()):
                            sizes[role] = max(sizes.get(role, 0), child.memory_info().rss)
                for role, size in sizes.items():
                    samples[role].append(size)
    return samples


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        metrics, began = Path(folder, "metrics.jsonl"), time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "majorrl", "train", *sys.argv[1:], "--out", folder])
        samples, seconds = watch(process, metrics), time.perf_counter() - began
        if process.returncode:
            sys.exit(process.returncode)
        rows = [json.loads(line) for line in metrics.read_text().splitlines()]
    first, last = rows[0], rows[-1]
    print(f"whole command: {seconds:.1f} s, {last['steps'] / seconds:,.0f} steps/s")
    print(f"first iteration done at {first['seconds']:.1f} s")
    if len(rows) > 1:
        rate = (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])
        print(f"after it: {rate:,.0f} steps/s")
    for role, sizes in samples.items():
        early = max(sizes[: max(1, len(sizes) // 10)])
        print(f"{role}: peak {max(sizes) / 1e6:,.0f} MB, and {early / 1e6:,.0f} MB in the first tenth")


if __name__ == "__main__":
    main()

"""What the benchmarks share: a run's steady speed, and a command's peak memory."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

import majorrl

NO_EVALUATION = {"eval_episodes": 0, "validation.episodes": 0}
SAMPLE_SECONDS = 2.0  # reading the processes' maps takes some 30 ms


def rows_of(folder):
    file = Path(folder, "metrics.jsonl")
    return [json.loads(line) for line in file.read_text().split("\n")[:-1]] if file.exists() else []


def trained(settings):
    """The metrics of a run that is then thrown away. Any key under `league.` makes it a league."""
    with tempfile.TemporaryDirectory() as folder:
        majorrl.train(**NO_EVALUATION | settings, out=folder, quiet=True)
        return rows_of(folder)


def steady_rate(rows, after=0):
    """Steps a second, from the end of the first iteration that reaches `after` steps."""
    first, *_, last = (row for row in rows if row["steps"] >= after)
    return (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])


def watched(*command):
    """Its output, and the peak bytes of all its processes together, with shared pages counted once."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process, peak = psutil.Popen(list(map(str, command)), stdout=output, stderr=errors), 0
        while process.poll() is None:
            with suppress(psutil.Error):
                family = (one.memory_full_info() for one in (process, *process.children(recursive=True)))
                peak = max(peak, sum(getattr(memory, "pss", memory.uss) for memory in family))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(SAMPLE_SECONDS)
        output.seek(0), errors.seek(0)
        if process.returncode:
            sys.exit(errors.read())
        return output.read(), peak


def seconds_a_call(function, seconds=1.0):
    """The median, after one call to warm up."""
    function()
    times, until = [], time.perf_counter() + seconds
    while (began := time.perf_counter()) < until or len(times) < 3:
        function()
        times.append(time.perf_counter() - began)
    return sorted(times)[len(times) // 2]

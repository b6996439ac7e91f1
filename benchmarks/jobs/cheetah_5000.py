"""The seconds from the command to a training return of 5,000 on HalfCheetah 6x1: MAT with the default preset.

The official code's published curve gets there in about 2 million steps. So our figure is that many steps
over our seconds, to set beside its steps a second.
"""

import math
import subprocess
import sys
import tempfile
import time

from measuring import rows_of

PEER, UNIT, PUBLISHED_STEPS, RETURN = "the official MAT", "of its steps a second", 2_000_000, 5000


def ours(seed):
    with tempfile.TemporaryDirectory() as folder:
        words = ["train", "mujoco/HalfCheetah-6x1", "--algo=mat", f"--seed={seed}", "--out", folder]
        with subprocess.Popen([sys.executable, "-m", "majorrl", *words], stdout=sys.stderr) as process:
            passed = []
            while not passed and process.poll() is None:
                time.sleep(2)
                passed = [row for row in rows_of(folder) if (row["return"] or 0) >= RETURN]
            process.terminate()
    print(*(f"{row['steps']:,} steps, {row['seconds']:.0f} s" for row in passed[:1]))
    return PUBLISHED_STEPS / (passed[0]["seconds"] if passed else math.inf)

"""docs/guide.md, run as it is written."""

import os
import re
import subprocess
import sys
from pathlib import Path

from commands import rows

import majorrl

GUIDE = (Path(__file__).parents[1] / "docs/guide.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def test_the_guide_runs_and_learns(tmp_path):
    *beacons, use = blocks("python")
    (tmp_path / "beacons.py").write_text("\n\n".join(beacons))
    (tmp_path / "use.py").write_text(use)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    script = "".join(blocks("sh"))
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.endswith("{'red': 1.0, 'blue': 1.0}\n")
    for name in ("plain", "own"):
        assert majorrl.eval(tmp_path / name, greedy=True)["return"] > 8.5
    losses = [row["loss/Foresight"] for row in rows(tmp_path / "own")]
    assert losses[-1] < losses[0] / 2

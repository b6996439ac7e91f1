"""The user's code on real Ray workers."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from commands import QUIET, majorrl, rows

from majorrl import status

PROJECT = """
import sys
from pathlib import Path

sys.path.append({tests!r})
from riddles import Cues

print("noise on stdout")


class Odd(Exception):
    def __init__(self, first, second):  # so that pickle cannot rebuild it
        super().__init__(f"fault {{first + second}}")


class Game(Cues):
    def __init__(self, fault=None):
        super().__init__()
        self.fault, self.calls = fault, 0

    def observe(self, agent):
        self.calls += 1
        if self.calls > 300 and self.fault:
            raise Odd(40, 2) if self.fault == "odd" else PermissionError(13, "fault 42")
        return super().observe(agent)

    def close(self):
        with Path("closed").open("a") as file:
            file.write("x")
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "game.py").write_text(PROJECT.format(tests=str(Path(__file__).parents[1])))
    return tmp_path


@pytest.mark.parametrize(
    ("fault", "words"),
    [("odd", ["lag=1"]), pytest.param("os", [], marks=pytest.mark.slow), ("os", ["--workers=0"])],
)
def test_an_exception_shows_its_traceback_once_and_leaves_a_whole_checkpoint(project, fault, words):
    words = ["game.py:Game", f"env.fault={fault}", "--workers=2", *words, *QUIET, "--out=run"]
    errors = majorrl("train", *words, status=1, cwd=project).stderr
    assert (errors.count("Traceback"), errors.count('game.py", line')) == (1, 1)
    assert errors.splitlines()[-1].endswith("fault 42")
    found = status(project / "run")
    assert (found["state"], found["steps"]) == ("failed", 2048)
    assert found["error"].endswith("fault 42")


def test_workers_validate_and_close_their_copies_and_json_stays_clean(project):
    settings = ["validation.every=1024", "validation.episodes=3", "--workers=2", "--steps=2048", *QUIET]
    majorrl("train", "game:Game", "--algo=happo", *settings, "--out=run", cwd=project)
    assert all(0 <= row["validation/return"] <= 10 for row in rows(project / "run"))
    assert len((project / "closed").read_text()) == 1 + 16 + 3  # the probe, training and validation
    elsewhere = project / "elsewhere"
    elsewhere.mkdir()
    done = majorrl("eval", "../run", "--best", "--episodes=5", "--json", cwd=elsewhere)
    assert json.loads(done.stdout)["episodes"] == 5


def test_a_scripts_own_callables_reach_workers(project):
    script = """
import torch, majorrl
from game import Game

class Quiet(majorrl.AuxiliaryLoss):
    def forward(self, policy, batch, features):
        return features.latents.square().mean()

class Encoder(torch.nn.Flatten):
    def forward(self, observations):
        return observations["vector"]

code = {"encoder": lambda shapes, width: Encoder(), "losses": [lambda policy, config: Quiet()]}
run = majorrl.train(lambda: Game(), **code, steps=1024, workers=1, out="run", tracking=False, eval_episodes=2)
assert majorrl.eval(run.path) == run.evaluation
try:
    majorrl.train(lambda: Game("os"), workers=1, tracking=False)
except PermissionError as error:
    print("caught", error, "game.py" in str(error.__cause__))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=project, capture_output=True, text=True)
    assert "caught [Errno 13] fault 42 True" in done.stdout, done.stderr
    assert "loss/lambda" in rows(project / "run")[0]
    assert "Pass it again" in majorrl("eval", "run", status=2, cwd=project).stderr

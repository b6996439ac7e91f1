import json
import os

import psutil
import pytest
from commands import alive, rows, wait_until

import majorrl
from majorrl.runtime import tuning
from majorrl_envs.yaml_text import to_yaml

CART = """
import os, pathlib, time
from gymnasium.envs.classic_control import CartPoleEnv

class Cart(CartPoleEnv):
    steps = 0

    def __init__(self, trouble=None):
        super().__init__()
        self.trouble = trouble

    def step(self, action):
        self.steps += 1
        if self.trouble and self.steps > 16 and not pathlib.Path("mended").exists():
            if self.trouble == "raises":
                raise ZeroDivisionError("the user's own fault")
            pathlib.Path("stuck").touch()
            time.sleep(600)
        return super().step(action)
"""
TINY = {"steps": 64, "envs": 2, "horizon": 8, "epochs": 1, "minibatches": 1, "checkpoint_seconds": 0}
TINY |= {"tracking": False, "eval_episodes": 2, "validation.episodes": 0}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cart.py").write_text(CART)

    def write(**keys):
        (tmp_path / "sweep.yaml").write_text(
            to_yaml({"out": "out", "tasks": {"cart": {"task": "cart.py:Cart"}}, "settings": TINY} | keys)
        )

    return write


@pytest.fixture
def go_on(monkeypatch):
    """Runs the sweep with its jobs in this process. Returns its results, and the jobs that it ran."""

    def go_on(**settings):
        names = []

        def one_by_one(jobs, parallel, signals, begun, ended):
            for job in jobs:
                names.append(job.name)
                begun(job)
                ended(job, job())

        monkeypatch.setattr(tuning, "run_jobs", one_by_one)
        return majorrl.sweep("sweep.yaml", quiet=True, **settings), names

    return go_on


def test_a_sweep_outlives_a_failure_and_after_a_kill_redoes_nothing(write, go_on, spawn, tmp_path):
    troubles = {name: {"algo": "ppo", "env.trouble": name} for name in ("raises", "hangs")}
    write(methods={"raises": troubles["raises"], "ppo": {}, "hangs": troubles["hangs"]}, parallel=1)
    out, home = tmp_path / "out", tmp_path / "home"
    home.mkdir()
    env = {key: value for key, value in os.environ.items() if not key.startswith("RAY_")}
    process = spawn("sweep", "sweep.yaml", env=env | {"HOME": str(home)})
    wait_until(lambda: (tmp_path / "stuck").exists() or process.poll() is not None, seconds=240)
    assert process.poll() is None, process.communicate()
    family = psutil.Process(process.pid).children(recursive=True)
    with pytest.raises(majorrl.InputError, match="Another process is training cart_hangs_seed0"):
        go_on()
    process.kill()
    wait_until(lambda: not alive(family), seconds=30)
    assert "in step\n    raise ZeroDivisionError" in process.communicate()[1]
    assert not list(home.iterdir())

    failed, finished, _ = json.loads((out / "results.json").read_text())["trials"]
    assert (failed["state"], failed["error"]) == ("failed", "ZeroDivisionError: the user's own fault")
    assert finished["evaluation"]["episodes"] == 2
    half = rows(out / "cart_hangs_seed0")
    assert len(half) == 2

    (tmp_path / "mended").touch()
    results, ran = go_on()
    assert ran == ["cart_raises_seed0", "cart_hangs_seed0"]
    assert [(trial["state"], trial["steps"]) for trial in results["trials"]] == [("finished", 64)] * 3
    assert results["trials"][1] == finished
    assert rows(out / "cart_hangs_seed0")[:2] == half
    assert "Evaluated return" in (out / "report.html").read_text()


def test_a_sweep_grows_by_seeds_and_steps_and_refuses_other_changes(write, go_on, tmp_path):
    write()
    first, _ = go_on()
    assert go_on() == (first, [])
    assert first["trials"][0]["evaluation"] == majorrl.eval("out/cart_seed0")

    write(seeds=2)
    results, ran = go_on()
    assert ran == ["cart_seed1"]
    low, high = sorted(trial["evaluation"]["return"] for trial in results["trials"])
    assert results["groups"][0]["return"] == {"iqm": (low + high) / 2, "ci95": [low, high]}

    before = rows(tmp_path / "out" / "cart_seed0")
    results, _ = go_on(steps=80)
    assert [trial["evaluation"]["steps"] for trial in results["trials"]] == [80, 80]
    assert rows(tmp_path / "out" / "cart_seed0")[:-1] == before

    (tmp_path / "out" / "results.json").unlink()  # as if killed between training and evaluation
    assert go_on(steps=80)[0] == results
    with pytest.raises(majorrl.InputError, match=r"cart_seed0: Its folder holds another run, whose gamma"):
        go_on(gamma=0.5)

    (tmp_path / "out" / "results.json").write_text("someone else's")
    with pytest.raises(majorrl.InputError, match="not written by majorrl"):
        go_on()

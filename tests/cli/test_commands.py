import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from commands import MAJORRL, QUIET, SMALL, majorrl, rows


def test_every_command_works_in_a_folder_with_an_awkward_name(tmp_path):
    home = tmp_path / "mes essais é [a]?%20#"
    env = os.environ | {"MAJORRL_HOME": str(home)}
    trained = majorrl(
        "train", *SMALL, "eval_episodes=2", "--steps", 96, "--workers", 0, env=env, cwd=tmp_path
    )
    (folder,) = home.glob("drones-flock-*")
    assert f"majorrl resume '{folder}'" in trained.stdout
    assert all(
        word in trained.stdout for word in ("return", "steps/s", "left", "collect", "learn", "hovering")
    )
    assert "\x1b" not in trained.stdout
    assert trained.stderr == ""

    majorrl("resume", folder, "--steps", 144, env=env, cwd=tmp_path)
    status = json.loads(majorrl("status", folder, "--json").stdout)
    assert (status["state"], status["steps"], len(status["weights_sha256"])) == ("finished", 144, 64)
    scores = json.loads(majorrl("eval", folder, "--episodes", 3, "--json", "env.start=fixed").stdout)
    assert scores["episodes"] == 3
    assert scores["return"] < 0 < scores["return_ci95"]
    assert list(tmp_path.iterdir()) == [home]

    from mlflow import MlflowClient

    (home / "mlflow.db").rename(tmp_path / "mlflow.db")
    client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    (run,) = client.search_runs([client.get_experiment_by_name("drones/flock").experiment_id])
    history = client.get_metric_history(run.info.run_id, "loss/value")
    assert [(point.step, point.value) for point in history] == [
        (r["steps"], r["loss/value"]) for r in rows(folder)
    ]
    assert run.info.status == "FINISHED"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["train", "drones/flok"], "drones/flock"),
        (["train"], "Name a task"),
        (["train", "drones/flock", "--algo", "matt"], "mat+major"),
        (["train", "drones/flock", "gama=0.9"], "gamma"),
        (["train", "drones/flock", "--steps", "many"], "steps='many'"),
        (["train", "drones/flock", "envs=1000000"], "Lower envs=1000000"),
        (["train", "drones/flock", "--config", "none.yaml"], "No such file"),
        (["train", "drones/flock", "--out", "/dev/null/run"], "Not a directory"),
        (
            ["train", "drones/flock", "--out", "session_1/runtime_resources/working_dir_files/x"],
            "temporary job",
        ),
        (["train", "none.py:make"], "There is no file"),
        (["train", "gym/CartPol-v1"], "CartPole"),
        (["train", "drones/flock", "encoder=resnet"], "file.py:factory"),
        (["check", "drones/flock", "lr=1"], "only env.KEY=VALUE"),
        (["resume", "nowhere"], "does not exist"),
        (["status", "."], "no run.json"),
        (["eval", "nowhere"], "does not exist"),
        (["eval", ".", "--episodes", "0"], "episodes=0"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(tmp_path, words, cause):
    done = majorrl(*words, status=2, cwd=tmp_path, env=os.environ | {"MAJORRL_HOME": str(tmp_path)})
    assert cause in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert done.stdout == ""
    assert not list(tmp_path.iterdir())


def test_cuda_without_a_gpu_is_refused():
    env = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert "no CUDA device" in majorrl("train", *SMALL, "device=cuda", status=2, env=env).stderr


def test_list_names_the_tasks_and_algorithms():
    assert all(name in majorrl("list").stdout for name in ("drones/meetup", "mat+major"))


def test_check_describes_a_task_and_fails_on_an_unsupported_space(tmp_path):
    shown = majorrl("check", "mpe2.simple_spread_v4:parallel_env", "env.N=2", "--steps=100").stdout
    assert all(word in shown for word in ("agent_1", "Discrete(5)", "steps/s"))
    (tmp_path / "talk.py").write_text(
        "import gymnasium\n"
        "def make():\n"
        "    env = gymnasium.make('CartPole-v1').unwrapped\n"
        "    env.action_space = gymnasium.spaces.Text(5)\n"
        "    return env\n"
    )
    [problem] = json.loads(majorrl("check", "talk.py:make", "--json", status=2, cwd=tmp_path).stdout)[
        "problems"
    ]
    assert "agent's action" in problem
    assert majorrl("train", "talk.py:make", status=2, cwd=tmp_path).stderr == f"majorrl: {problem}\n"


def imported(*words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *MAJORRL[1:], *words], capture_output=True, text=True, check=True
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_loads_nothing_heavy():
    assert imported("--help") & {"typer", "torch", "ray", "numba", "mlflow"} == {"typer"}


def test_no_workers_means_no_ray():
    assert imported("train", *SMALL, *QUIET, "--steps=1", "--workers=0") & {"torch", "ray"} == {"torch"}


def test_a_terminal_gets_a_live_bar():
    screen, terminal = pty.openpty()
    words = [*MAJORRL, "train", *SMALL, *QUIET, "--steps=96", "--workers=0"]
    shown = b""
    with subprocess.Popen(words, stdout=terminal, env=os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}):
        os.close(terminal)
        with suppress(OSError):  # Linux's way of ending a terminal's output
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert "━" in shown.decode()
    assert "96/96 steps" in shown.decode()

"""`ray job submit` to a real cluster on loopback: a head, which takes no workers, and two nodes."""

import json
import os
import re
import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest
import requests
from commands import QUIET, alive, rows, wait_until

from majorrl import status

CHECKOUT = Path(__file__).parents[2]
LocalCluster = runpy.run_path(str(CHECKOUT / "cluster/local.py"))["LocalCluster"]


class Jobs:
    def __init__(self, cluster):
        self.cluster, self.url = cluster, cluster.variables["RAY_ADDRESS"]
        self.headers = {
            "Authorization": f"Bearer {Path(cluster.variables['RAY_AUTH_TOKEN_PATH']).read_text()}"
        }

    def cli(self, *words):
        command = [Path(sys.executable).with_name("ray"), "job", *map(str, words)]
        inherited = {key: value for key, value in os.environ.items() if key != "RAY_AUTH_TOKEN"}
        done = subprocess.run(
            command, env=inherited | self.cluster.variables, cwd=CHECKOUT, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    def get(self, path):
        return requests.get(self.url + path, headers=self.headers).json()

    def log(self, job):
        return self.get(f"/api/jobs/{job}/logs")["logs"]

    def actors(self):
        listed = self.get("/api/v0/actors")["data"]["result"]["result"]
        return {one["name"].rpartition("/")[2]: one["node_id"] for one in listed if one["state"] == "ALIVE"}

    def metrics(self):
        (group,) = json.loads(self.cluster.targets.read_text())
        return "".join(
            requests.get(f"http://{target}/metrics", headers=self.headers).text for target in group["targets"]
        )


@pytest.fixture(scope="module")
def jobs():
    with LocalCluster(port=0) as cluster:
        for node in [cluster.add_node(1) for _ in range(2)]:
            node.wait_until_up()
        yield Jobs(cluster)
        family = psutil.Process(cluster.head.process.pid).children(recursive=True)
    wait_until(lambda: not alive(family), seconds=10)


def test_a_team_spreads_outlives_a_node_uses_a_new_one_and_goes_on_after_a_stop(jobs, tmp_path):
    project, out = tmp_path / "project", tmp_path / "run"
    project.mkdir()
    (project / "game.py").write_text(source := (CHECKOUT / "tests/riddles.py").read_text())
    train = [f"--working-dir={project}", "--", "majorrl", "train", "game.py:Cues", *QUIET, "--out", out]
    train += ["envs=16", "horizon=8", "epochs=1", "minibatches=1", "validation.episodes=0"]
    code, said = jobs.cli("submit", "--no-wait", "--submission-id=team", *train, "--steps=100000000")
    assert code == 0, said
    wait_until(lambda: len(rows(out)) >= 3)
    assert requests.get(f"{jobs.url}/api/jobs/").status_code == 401
    _, first, second = jobs.cluster.nodes
    placed = jobs.actors()
    assert {placed["worker-0-7"], placed["worker-8-15"]} == {first.facts["id"], second.facts["id"]}

    victim = first if placed["learner"] == first.facts["id"] else second
    victim.kill()
    wait_until(lambda: "Another takes on its share" in jobs.log("team"), pause=0.5)
    before = len(rows(out))
    wait_until(lambda: len(rows(out)) > before + 3)
    third = jobs.cluster.add_node(1).wait_until_up()
    wait_until(lambda: "There is room again" in jobs.log("team"), pause=0.5)
    assert Counter(node for name, node in jobs.actors().items() if "worker" in name)[third.facts["id"]] == 1

    jobs.cli("stop", "team")
    stopped = status(out)
    assert (stopped["state"], stopped["steps"]) == ("interrupted", rows(out)[-1]["steps"])
    (project / "game.py").write_text(source + "# an edit, which gives the job another folder\n")
    _, said = jobs.cli("submit", *train, f"--steps={stopped['steps'] + 128}")
    assert "Going on from step" in said
    assert "last trained: game.py" in said
    assert [row["steps"] for row in rows(out)] == list(range(128, stopped["steps"] + 129, 128))


def test_a_league_from_a_shipped_checkout_runs_async_and_exports_what_grafana_asks_for(jobs, tmp_path):
    page = (CHECKOUT / "docs" / "league.md").read_text()
    (tmp_path / "joust.py").write_text(re.search(r"# joust\.py\n(.*?)```", page, re.DOTALL)[1])
    out = tmp_path.with_name("league")
    words = ["--runtime-env=cluster/runtime_env.yaml", f"--working-dir={tmp_path}", "--", "python", "-m"]
    words += [
        "majorrl",
        "league",
        "joust.py:Joust",
        *QUIET,
        "lag=async",
        "envs=17",
        "horizon=8",
        "--workers=2",
    ]
    words += ["league.round_steps=680", "league.games=8", "league.generations=1000", "league.epsilon=-1"]
    code, said = jobs.cli("submit", "--no-wait", "--submission-id=league", *words, "--out", out)
    assert code == 0, said
    wait_until(lambda: len(rows(out)) >= 12)
    assert any(name.startswith("league-") for name in jobs.actors())
    asked = set(re.findall(r"ray_majorrl_\w+", (CHECKOUT / "cluster/grafana.json").read_text()))
    assert len(asked) >= 8
    wait_until(lambda: asked <= set(re.findall(r"^\w+", jobs.metrics(), re.MULTILINE)), pause=1)
    jobs.cli("stop", "league")
    found = rows(out)
    assert [row["steps"] for row in found] == list(range(136, status(out)["steps"] + 1, 136))
    assert 0 < max(row["async/oldest"] for row in found) < 5  # none from before its round
    assert sum(member["kind"] == "frozen" for member in status(out)["members"]) >= 2


def test_what_cannot_work_is_named_at_once(jobs, tmp_path):
    (tmp_path / "numba-0.1.dist-info").mkdir()
    (tmp_path / "numba-0.1.dist-info/METADATA").write_text("Name: numba\nVersion: 0.1\n")

    def refusal(*words):
        code, said = jobs.cli("submit", f"--working-dir={tmp_path}", "--", *words)
        assert (bool(code), "Traceback" in said) == (True, False), said
        return said

    train = ["majorrl", "train", "gym/CartPole-v1", *QUIET]
    assert "temporary job folder" in refusal(*train, "--out=run")
    # The actors have the working folder on their path, and here the driver has not.
    said = refusal("env", "PYTHONPATH=", *train, "--out", tmp_path.with_name("mismatch"))
    assert re.search(r"Node .* differs from this one: numba is 0\.1 there", said), said

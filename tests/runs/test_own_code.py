"""Runs with the user's environment, encoder and losses, without Ray."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import riddles
from commands import rows
from toys import METHODS

import majorrl
from majorrl.runs.folder import RunFolder

NETWORKS = """
from pathlib import Path

import torch
from torch import nn

import majorrl

Path(__file__).with_name("imported").touch()


class Encoder(nn.Module):
    def __init__(self, shapes, width):
        super().__init__()
        assert shapes == {"image": (3, 48, 48), "vector": (2,)}
        self.layers = nn.Sequential(nn.Linear(5, 7), nn.BatchNorm1d(7), nn.Dropout(0.5))

    def forward(self, observations):
        assert 0 <= observations["image"].min() <= observations["image"].max() <= 1
        return self.layers(torch.cat([observations["image"].mean((2, 3)), observations["vector"]], 1))


class Noisy(majorrl.AuxiliaryLoss):
    def __init__(self, policy, config):
        super().__init__()
        self.head = nn.Linear(config.model.width, 1)
        self.register_buffer("updates", torch.tensor(0))

    def forward(self, policy, batch, features):
        return (self.head(features.latents + torch.randn_like(features.latents)) - 1).square().mean((1, 2))

    def after_update(self, policy):
        self.updates += 1

    def diagnose(self, policy, batch, random):
        return {"updates": self.updates}


class ByAgent(Noisy):
    def forward(self, policy, batch, features):
        return features.latents.sum(2)


class Flat(Encoder):
    def forward(self, observations):
        return observations["vector"].sum(1)
"""
SMALL = {"envs": 4, "horizon": 10, "epochs": 1, "minibatches": 2, "kl_limit": None, "steps": 40}
SMALL |= {"workers": 0, "tracking": False, "eval_episodes": 0, "quiet": True}


@pytest.fixture
def own(tmp_path):
    file = tmp_path / "networks.py"
    file.write_text(NETWORKS)
    code = {"task": riddles.Pixels, "encoder": f"{file}:Encoder", "losses": [f"{file}:Noisy"]}
    return SMALL | code | {"out": tmp_path / "run"}


@pytest.mark.parametrize("method", METHODS)
def test_an_encoder_and_a_loss_are_trained_logged_and_resumed_with_every_method(own, method):
    folder = RunFolder(majorrl.train(**own, **METHODS[method]).path)
    before = folder.checkpoint().snapshot.state
    majorrl.resume(folder.path, steps=80, quiet=True)
    after = folder.checkpoint().snapshot.state
    theirs = [name for name in after["policy"] if name.endswith("network.layers.0.weight")]
    assert len(theirs) == {"mat": 1, "hap": 3}.get(method[:3], 2) + (method == "mat-dec")
    assert all((after["policy"][name] != before["policy"][name]).any() for name in theirs)
    assert (after["losses"]["Noisy.head.weight"] != before["losses"]["Noisy.head.weight"]).any()
    assert [row["Noisy/updates"] for row in rows(folder.path)] == [2, 4]
    assert all(row["loss/Noisy"] > 0 for row in rows(folder.path))


def test_a_loss_that_draws_random_numbers_repeats(own, tmp_path):
    first, second = (majorrl.train(**own | {"out": tmp_path / name}).path for name in "ab")
    assert majorrl.status(first)["weights_sha256"] == majorrl.status(second)["weights_sha256"]


def test_opening_a_run_imports_its_code_only_when_asked(own, tmp_path):
    majorrl.train(**own)
    (tmp_path / "imported").unlink()
    script = """
import os, sys, majorrl
majorrl.status("run")
try:
    majorrl.load("run")
except majorrl.InputError as error:
    print("trust_code=True" in str(error), os.path.exists("imported"))
majorrl.load("run", trust_code=True)
print(os.path.exists("imported"), any("riddles" in name for name in sys.modules))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"True False\nTrue False\n"
    )


def test_changed_code_is_named_and_recorded_and_a_misfit_is_refused(own, tmp_path, caplog):
    majorrl.train(**own)
    majorrl.train(**own | {"steps": 80})
    assert not caplog.text
    (tmp_path / "networks.py").write_text(NETWORKS + "# an edit\n")
    majorrl.train(**own | {"steps": 120})
    assert "has changed since this run last trained: networks.py." in caplog.text
    first, second = json.loads((tmp_path / "run/run.json").read_text())["code"]
    assert (first["steps"], second["steps"]) == (0, 80)
    assert [name for name, digest in first["files"].items() if digest != second["files"][name]] == [
        "networks.py"
    ]

    (tmp_path / "networks.py").write_text(NETWORKS.replace("7", "9"))
    with pytest.raises(majorrl.InputError, match="no longer fits the stored weights"):
        majorrl.train(**own | {"steps": 160})
    assert majorrl.status(tmp_path / "run")["steps"] == 120


def test_an_environment_whose_sizes_changed_is_refused(tmp_path):
    file, source = tmp_path / "game.py", Path(riddles.__file__).read_text()
    file.write_text(source)
    path = majorrl.train(f"{file}:Cues", **SMALL).path
    file.write_text(source.replace("options = 3", "options = 4"))
    for reopen in (majorrl.resume, majorrl.eval):
        with pytest.raises(majorrl.InputError, match="actions are not those that were trained"):
            reopen(path)


@pytest.mark.parametrize(
    ("key", "name", "error", "message"),
    [
        ("encoder", "Flat", majorrl.InputError, r"shape \(2, features\), not \(2,\)"),
        ("encoder", "nn.ReLU6.eval", majorrl.InputError, r"must take \(shapes, width\)"),
        ("losses", "nn.Identity", majorrl.InputError, "must be a majorrl.AuxiliaryLoss"),
        ("losses", "Nosy", majorrl.InputError, "Did you mean 'Noisy'"),
        ("losses", "ByAgent", majorrl.RunError, r"ByAgent must give .* 20 steps, not shape \(20, 2\)"),
    ],
)
def test_a_mistake_in_an_encoder_or_a_loss_is_named(own, tmp_path, key, name, error, message):
    with pytest.raises(error, match=message):
        majorrl.train(**own | {key: f"{tmp_path}/networks.py:{name}", "algo": "mat"})
    assert (tmp_path / "run").exists() == (error is majorrl.RunError)


def test_one_agent_gets_ppo_and_a_team_may_not():
    run = majorrl.train("gym/CartPole-v1", env={"max_episode_steps": 3}, **SMALL | {"eval_episodes": 4})
    assert (majorrl.status(run.path)["algo"], run.evaluation["return"]) == ("ppo", 3)
    with pytest.raises(majorrl.InputError, match="--algo mappo"):
        majorrl.train(riddles.Cues, algo="ppo", **SMALL)


def test_a_held_action_is_let_go_when_a_mask_forbids_it():
    policy = majorrl.load(majorrl.train(riddles.MaskedInfo, action_repeat=4, **SMALL).path)
    env = riddles.MaskedInfo()
    observations, infos = env.reset(seed=0)
    with pytest.raises(majorrl.InputError, match="infos="):
        policy.act(observations)
    steps = 0
    while env.agents:  # the task asserts that each action is legal
        observations, *_, infos = env.step(policy.act(observations, infos=infos))
        steps += 1
    assert steps == 10


class Spoiled(riddles.Cues):
    def __init__(self, observation):
        super().__init__()
        self.spoiled = np.array(observation)

    def observe(self, agent):
        return self.spoiled if agent == "right" and self.time == 5 else super().observe(agent)


@pytest.mark.parametrize(("observation", "cause"), [([0, np.nan, 0], "not finite"), ([1], r"shape \(1,\)")])
def test_a_bad_observation_is_named_with_its_agent_by_train_and_by_check(observation, cause):
    with pytest.raises(majorrl.RunError, match=f"right.*{cause}"):
        majorrl.train(Spoiled, env={"observation": observation}, **SMALL)
    [problem] = majorrl.check(Spoiled, env={"observation": observation})["problems"]
    assert "right" in problem

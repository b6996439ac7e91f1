"""Runs with the user's environment, encoder and losses, without Ray."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import riddles
import torch
from commands import rows
from toys import METHODS

import majorrl
from majorrl.runs.folder import RunFolder
from majorrl_envs import Agent, Part, Spec, Transition, View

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


class Projection(torch.nn.Module):
    """Its random features are in no state dict, and a row of zeros would give NaN."""

    def __init__(self, shapes, width):
        super().__init__()
        size = shapes["vector"][0]
        self.features = torch.randn(size, 8) + torch.from_numpy(np.random.randn(size, 8)).float()
        self.layer = torch.nn.utils.spectral_norm(torch.nn.Linear(8, 8))
        self.register_buffer("mask", torch.tensor([0, -np.inf]))

    def forward(self, observations):
        vector = observations["vector"]
        return self.layer(vector / vector.norm(dim=1, keepdim=True) @ self.features)


class Speechless(majorrl.AuxiliaryLoss):
    def __init__(self, policy, config):
        super().__init__()

    def forward(self, policy, batch, features):
        return features.latents.square().mean()

    def diagnose(self, policy, batch, random):
        return {"nothing": np.nan}


@pytest.mark.parametrize("algo", ["mat+major", "happo"])
def test_every_process_has_the_same_encoder_and_it_sees_no_absent_agent(algo):
    settings = SMALL | {"algo": algo, "minibatches": 1, "encoder": Projection, "losses": [Speechless]}
    path = majorrl.train(riddles.Shifts, **settings).path
    [row] = rows(path)
    assert row["policy/kl"] < 1e-12  # the one update began from the collector's probabilities
    assert "Speechless/nothing" not in row
    first, second = (majorrl.load(path, encoder=Projection) for _ in range(2))
    observations, _ = riddles.Shifts().reset(seed=0)
    assert first.value(observations) == second.value(observations)


class Counter:
    """A batched task that writes every step into the same arrays, and pays 1, 2, 3."""

    spec = Spec((Agent("counter", choices=(2,)),), {"time": Part((1,), "float32")})

    def __init__(self, count, fault=None):
        self.fault, self.time = fault, np.zeros((count, 1, 1), np.float32)
        present, self.mask = np.ones((count, 1), bool), np.ones((count, 1, 2), bool)
        self.view = View({"time": self.time}, present, present, self.mask, np.zeros((count, 0), np.float32))
        self.rewards, (self.ended, self.truncated) = np.zeros((count, 1)), np.zeros((2, count), bool)

    def reset(self, seeds, options=None):
        self.time[:] = 0
        return self.view

    def step(self, actions, repeat=1):
        self.rewards[:] = self.time[:, 0] + 1
        self.time[:] = (self.time + 1) % 3
        self.ended[:], self.mask[:] = self.time[:, 0, 0] == 0, self.fault != "mask"
        self.truncated[:] = self.fault == "truncated"
        if self.fault == "exit":
            sys.exit()
        return Transition(self.view, self.rewards, self.ended[:, None], self.ended, self.truncated, self.view)

    def state_dict(self):
        return {"clock": {"time": 3}, "unloadable": {"time": self.time}}.get(self.fault, {})

    def close(self):
        pass


def test_a_batched_environment_may_reuse_its_arrays():
    [row] = rows(majorrl.train(Counter, **SMALL).path)
    assert (row["return"], row["episodes"]) == (6, 12)


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        ("mask", majorrl.RunError, "counter's action_mask leaves it no legal action"),
        ("truncated", majorrl.RunError, "`truncated` without having `ended`"),
        ("clock", majorrl.InputError, "'time' in `state_dict` .* a row for each copy"),
        ("unloadable", majorrl.InputError, "no method `load_state_dict`"),
        ("exit", RuntimeError, r"sys.exit\(None\) was called"),
    ],
)
def test_a_batched_environment_that_breaks_the_contract_stops_the_run(fault, error, message):
    with pytest.raises(error, match=message):
        majorrl.train(Counter, env={"fault": fault}, **SMALL)


def test_options_with_integer_keys_resume():
    path = majorrl.train(lambda sizes: riddles.Cues(), env={"sizes": {0: 3}}, **SMALL).path
    assert majorrl.resume(path, steps=80, quiet=True).steps == 80


def test_a_closure_over_other_values_is_named_as_changed(tmp_path, caplog):
    def closure(length):
        return lambda: length and riddles.Cues()

    majorrl.train(closure(1), out=tmp_path, **SMALL)
    majorrl.train(closure(2), out=tmp_path, **SMALL | {"steps": 80})
    assert "has changed" in caplog.text


def test_a_moved_file_is_asked_for(own, tmp_path):
    path = majorrl.train(**own | {"losses": []}).path
    (tmp_path / "new").mkdir()
    moved = (tmp_path / "networks.py").rename(tmp_path / "new/networks.py")
    with pytest.raises(majorrl.InputError, match="say where with task=, encoder="):
        majorrl.resume(path, steps=80)
    assert majorrl.resume(path, steps=80, encoder=f"{moved}:Encoder", quiet=True).steps == 80

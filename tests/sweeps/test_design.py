import pytest

import majorrl
from majorrl.sweeps.design import Design

FILE = """
tasks:
  - drones/flock
  - far: {task: drones/meetup, steps: 20, env.start: random}
methods:
  mat:
  long: {algo: mat+major, major: {horizon: 3}, steps: 30}
seeds: [4, 7]
grid:
  model: {width: [16, 32]}
settings: {steps: 10, major.weight: 2}
"""


def trials(folder, text, **overrides):
    (folder / "sweep.yaml").write_bytes(text.encode())
    return {trial.name: trial.settings for trial in Design.read(folder / "sweep.yaml").trials(overrides)}


def test_every_combination_is_a_trial_with_its_layers_of_settings(tmp_path):
    found = trials(tmp_path, FILE, lr=0.5)
    assert [own["seed"] for own in found.values()] == [4] * 8 + [7] * 8
    assert found["far_long_model.width=32_seed7"] == {
        "task": "drones/meetup",
        "algo": "mat+major",
        "seed": 7,
        "steps": 30,
        "lr": 0.5,
        "env": {"start": "random"},
        "major": {"weight": 2, "horizon": 3},
        "model": {"width": 32},
    }
    assert found["far_mat_model.width=16_seed4"]["steps"] == 20
    assert found["drones-flock_mat_model.width=16_seed4"]["steps"] == 10
    assert trials(tmp_path, "\ufeff" + FILE.replace("\n", "\r\n"), lr=0.5) == found


def test_leagues_may_begin_from_a_run_of_their_own_seed(tmp_path):
    text = "tasks: arena\nseeds: 2\nmethods: [league, {more: {league.source: 'base{seed}'}}]"
    found = trials(tmp_path, text)
    assert "league" in found["arena_league_seed0"]
    assert [found[f"arena_more_seed{seed}"]["league"]["source"] for seed in (0, 1)] == ["base0", "base1"]


def test_any_name_makes_one_folder_of_its_own(tmp_path):
    names = ["../../up", "甲", "乙", "x" * 300 + "a", "x" * 300 + "b"]
    found = trials(tmp_path, "tasks:\n" + "".join(f"  {name}: {{task: arena}}\n" for name in names))
    assert len(found) == 5
    assert all("/" not in name and len(name) < 200 and name[0] not in ".-" for name in found)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("method: [mat]", "Did you mean 'methods'"),
        ("steps: 5", "Put it under `settings`"),
        ("methods: [mat, mapo]", "Did you mean 'mappo'"),
        ("methods: [mat, mat]", "name each of them once"),
        ("methods: {mat: 3}", "methods.mat=3"),
        ("methods: [mat, dqn]", "drones-flock_dqn_seed0: dqn has no reward_cap"),
        ("seeds: 0", "give their number"),
        ("seeds: [1, 1]", "share the folder"),
        ("seeds: 1000000000000", "the limit is 10,000"),
        ("settings: {seed: 1}", "Give `seeds`"),
        ("settings: {workers: null}", "Give `workers` a number"),
        ("grid: {lr: 0.1}", "give lr a list"),
        ("grid: {lr: [0.1, -1]}", "lr=-1_seed0: lr=-1"),
        ("grid: {envs: [8, 100000000]}", "GB of memory"),
    ],
)
def test_one_bad_trial_is_named_before_any_starts(tmp_path, lines, cause):
    (tmp_path / "sweep.yaml").write_text(f"tasks: [drones/flock]\n{lines}")
    with pytest.raises(majorrl.InputError, match=cause):
        majorrl.sweep(tmp_path / "sweep.yaml", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()

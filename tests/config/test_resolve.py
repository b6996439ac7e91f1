from pathlib import Path

import pytest

from majorrl.config import reference
from majorrl.config.resolve import PRESETS, conflicts, flatten, resolve
from majorrl.config.schema import Config, LeagueConfig
from majorrl.config.text import parse_words
from majorrl.errors import InputError
from majorrl_envs.registry import FAMILIES, benchmark
from majorrl_envs.yaml_text import read_settings, to_yaml

FLOCK = {"task": "drones/flock"}


def test_later_layers_win_and_sections_merge():
    file = {"preset": "paper", "lr": 0.1, "major": {"batch": 7, "horizon": 2}}
    config = resolve(
        FLOCK, file, parse_words(["major.batch=9", "steps=1e6", "env.start=random", "gamma=5e-1"])
    )
    assert (config.major.batch, config.major.horizon, config.lr, config.gamma) == (9, 2, 0.1, 0.5)
    assert (config.steps, config.env["start"], config.env["drones"]) == (1_000_000, "random", 4)


def test_an_empty_section_sets_nothing():
    assert resolve(FLOCK, {"env": None, "major": None}) == resolve(FLOCK)


def test_the_paper_preset_is_the_papers_tables():
    config = resolve(FLOCK, {"preset": "paper"})
    assert (config.envs, config.horizon, config.epochs, config.minibatches) == (40, 100, 10, 40)
    assert (config.lr, config.clip, config.gamma, config.entropy, config.max_grad_norm) == (
        5e-5,
        0.05,
        0.99,
        0.001,
        0.5,
    )
    assert (config.major.horizon, config.major.every, config.major.batch, config.major.tau) == (
        1,
        1,
        128,
        0.05,
    )
    assert (config.action_repeat, config.model.images, config.major.centre, config.reward_cap) == (
        1,
        "cnn",
        False,
        None,
    )


@pytest.mark.parametrize("path", sorted(PRESETS.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_preset_holds_only_differences_and_never_changes_the_task(path):
    defaults = flatten(Config(task="any").model_dump() | {"league": LeagueConfig().model_dump()})
    for family in read_settings(path).values():
        shared = flatten({key: value for key, value in family.items() if key not in ("methods", "scenarios")})
        assert all(defaults[key] != value for key, value in shared.items())
        for own in family.get("scenarios", {}).values():
            own = flatten({key: value for key, value in own.items() if key != "methods"})
            assert all((defaults | shared)[key] != value for key, value in own.items())
        assert all(flatten(own).keys() <= defaults.keys() for own in family.get("methods", {}).values())


def test_the_paper_preset_gives_each_method_its_column_of_table_6():
    config = resolve(FLOCK, {"preset": "paper", "algo": "happo+major"})
    assert (config.lr, config.critic_lr, config.epochs, config.clip, config.envs) == (5e-6, 5e-3, 5, 0.2, 40)


def test_an_outside_tasks_options_are_stored_as_they_were_given(tmp_path):
    options = {"goal": (1, (2, 3)), "walls": [[0, 1]], "pay": {1: 0.5, "a.b": None}, "far": float("inf")}
    config = resolve({"task": "gym/Any-v0", "env": options})
    (tmp_path / "config.yaml").write_text(to_yaml(config.model_dump()))
    assert resolve(read_settings(tmp_path / "config.yaml")).env == config.env == options
    with pytest.raises(InputError, match=r"env\.wrapper=.*cannot be stored"):
        resolve({"task": "gym/Any-v0", "env.wrapper": object()})


def test_code_may_move_only_if_its_old_place_is_gone(tmp_path):
    old, new = (resolve({"task": f"{tmp_path}/{folder}/env.py:make"}) for folder in "ab")
    assert conflicts(old, new) == []
    assert conflicts(old, resolve({"task": f"{tmp_path}/b/env.py:other"})) != []
    (tmp_path / "a").mkdir()
    (tmp_path / "a/env.py").touch()
    assert conflicts(old, new) == [f"task is {old.task}, not {new.task}"]


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_a_written_config_reads_back_equal(tmp_path, preset):
    config = resolve(FLOCK, {"preset": preset, "env.follow": "y"})
    (tmp_path / "config.yaml").write_text(to_yaml(config.model_dump()))
    assert resolve(read_settings(tmp_path / "config.yaml")) == config


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path, encoding):
    (tmp_path / "c.yaml").write_bytes("# réglages\r\nlr: 5e-4\r\nmajor:\r\n  batch: 3\r\n".encode(encoding))
    assert read_settings(tmp_path / "c.yaml") == {"lr": 5e-4, "major": {"batch": 3}}


@pytest.mark.parametrize(
    ("text", "message"),
    [("lr: 1\nlr: 2\n", "line 2.*duplicate"), ("a:\n\tb: 1\n", "line 2"), ("lr=1\n", "key: value")],
)
def test_a_faulty_file_is_named(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=f"c.yaml.*{message}"):
        read_settings(tmp_path / "c.yaml")


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("task=drones/flok", "Did you mean 'drones/flock'"),
        ("horizn=3", "Did you mean 'horizon'"),
        ("major.bach=3", "Did you mean 'major.batch'"),
        ("env.strat=random", "Did you mean 'env.start'"),
        ("env.start=randm", "env.start='randm'.*'fixed' or 'random'"),
        ("preset=../x", "'fast' or 'paper'"),
        ("lr=.nan", "lr=nan.*finite"),
        ("envs=2.5", "envs=2.5.*integer"),
        ("envs=true", "envs=True"),
        ("minibatches=99999", "more than envs x horizon"),
        ("workers=999", "more than envs"),
        ("model.heads=5", "must divide"),
        ("major.horizon=999", "more than horizon"),
        ("model.gru=true", "needs mappo, happo or ppo"),
        ("lr", "Expected KEY=VALUE"),
    ],
)
def test_a_mistake_is_named(word, message):
    with pytest.raises(InputError, match=message):
        resolve(FLOCK, parse_words([word]))


def test_only_steps_workers_device_and_tracking_may_change():
    stored = resolve(FLOCK)
    assert (
        conflicts(stored, resolve(FLOCK, {"steps": 5, "workers": 1, "device": "cpu", "tracking": False}))
        == []
    )
    changed = resolve(FLOCK, {"seed": 1, "env.start": "random"})
    assert conflicts(stored, changed) == ["seed is 0, not 1", "env.start is fixed, not random"]


def test_the_manual_has_the_table_that_the_schema_gives():
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    assert reference.table() in page, "paste in what `python -m majorrl.config.reference` prints"


@pytest.mark.parametrize(
    ("task", "algo", "expected"),
    [
        ("smac/27m_vs_30m", "mat+major", (3200, 5, 1, 0.2, 5e-4, 0.99, 10, False, 0.01)),
        ("smac/MMM2", "mat", (3200, 5, 1, 0.05, 5e-4, 0.99, 10, False, 0.01)),
        ("smac/6h_vs_8z", "mat", (3200, 15, 1, 0.05, 5e-4, 0.99, 10, False, 0.01)),
        ("smac/MMM2", "happo+major", (3200, 5, 1, 0.2, 5e-4, 0.95, 10, True, 0.01)),
        ("smac/6h_vs_8z", "mappo", (3200, 5, 1, 0.2, 5e-4, 0.99, 10, False, 0.01)),
        ("smacv2/zerg_5_vs_5", "mat", (3200, 10, 1, 0.05, 5e-4, 0.99, 10, False, 0.01)),
        ("mujoco/Ant-4x2", "mat", (4000, 10, 40, 0.05, 5e-5, 0.99, 0.5, False, 0.05)),
        ("mujoco/Ant-4x2", "happo", (4000, 5, 40, 0.2, 5e-6, 0.99, 0.5, False, 0.05)),
        ("football/academy_corner", "mat", (4000, 10, 1, 0.05, 5e-4, 0.99, 0.5, False, 0.01)),
        ("football/academy_corner", "mappo", (4000, 5, 1, 0.2, 5e-4, 0.99, 0.5, False, 0.01)),
    ],
)
def test_the_paper_preset_has_the_papers_tables(task, algo, expected):
    c = resolve({"task": task, "algo": algo, "preset": "paper"})
    found = (
        c.batch,
        c.epochs,
        c.minibatches,
        c.clip,
        c.lr,
        c.gamma,
        c.max_grad_norm,
        c.model.gru,
        c.major.tau,
    )
    assert found == expected


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "openspiel"])
def test_each_family_has_both_presets_and_neither_changes_the_task(family):
    task = f"{family}/{benchmark(family).example}"
    fast, paper = (resolve({"task": task, "preset": preset}) for preset in ("fast", "paper"))
    assert fast.env == paper.env
    assert fast.lr_decay_steps == fast.steps
    assert paper.steps == {"atari": 50_000_000, "minatar": 5_000_000}.get(family, 10_000_000)

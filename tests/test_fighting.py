"""Training one fighter against the trees, and using it."""

import shutil

import pytest
from arenas import write_roster

import majorrl
import majorrl_envs
from majorrl.errors import InputError
from majorrl.runs.wording import describe_evaluation

HERE = {"workers": 0, "tracking": False, "quiet": True}
TINY = HERE | {"envs": 8, "horizon": 16, "steps": 256, "lag": 0, "eval_episodes": 0}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A short run of one pairing, which it takes little to learn."""
    pairing = {"character": "rusher", "opponent_character": "rusher", "opponent": "thrower"}
    settings = {"envs": 128, "steps": 150_000, "lag": 0, "eval_episodes": 200}
    return majorrl.train("arena", out=tmp_path_factory.mktemp("run"), env=pairing, **HERE, **settings)


def test_a_fighter_learns_to_beat_a_tree(trained, tmp_path):
    options = {
        "episodes": 200,
        "env": {"character": "rusher", "opponent_character": "rusher", "opponent": "thrower"},
    }
    assert majorrl.eval(majorrl.train("arena", out=tmp_path, **TINY).path, **options)["win_rate"] < 0.4
    assert trained.evaluation["win_rate"] > 0.9


def test_eval_gives_the_win_rate_by_character_and_opponent(trained):
    result = majorrl.eval(trained.path, episodes=300, env={"character": None, "opponent": "trees"})
    by_character, by_opponent = result["win_rate_by_character"], result["win_rate_by_opponent"]
    assert (len(by_character), len(by_opponent)) == (6, 5)
    assert max(by_opponent, key=by_opponent.get) == "thrower"
    assert min(by_character.values()) < result["win_rate"] < max(by_character.values())
    assert "By character: rusher" in describe_evaluation(result)


@pytest.mark.parametrize("seat", ["fighter_0", "fighter_1"])
def test_a_loaded_fighter_plays_either_seat(trained, seat):
    policy, env = majorrl.load(trained.path), majorrl_envs.parallel_env("arena")
    observations, _ = env.reset(seed=1, options={"characters": ["rusher", "rusher"]})
    policy.reset(seed=0)
    assert len(policy.act(observations)) == len(set(policy.value(observations))) == 2
    while env.agents:
        observations, *_, infos = env.step(
            dict.fromkeys(env.agents, 0) | policy.act({seat: observations[seat]})
        )
    assert infos[seat]["result"] == 1
    observations[seat]["element"][1, 0] = 6
    with pytest.raises(InputError, match="an id that training never had"):
        policy.act(observations)


def test_resuming_is_exact(tmp_path):
    whole = majorrl.train("arena", out=tmp_path / "whole", **TINY | {"steps": 4096})
    majorrl.train("arena", out=tmp_path / "parts", **TINY | {"steps": 1024})
    parts = majorrl.resume(tmp_path / "parts", steps=4096, quiet=True)
    assert majorrl.status(parts.path)["weights_sha256"] == majorrl.status(whole.path)["weights_sha256"]


def test_a_changed_roster_is_refused_and_the_run_keeps_its_own(tmp_path):
    roster, out = write_roster(tmp_path), tmp_path / "run"
    majorrl.train("arena", out=out, env={"roster": roster}, **TINY)

    roster.write_text("# only a comment\n" + roster.read_text())
    assert majorrl.resume(out, steps=384, quiet=True).steps == 384
    before = majorrl.eval(out, episodes=8)

    write_roster(tmp_path, health=300)
    for go_on in (
        lambda: majorrl.resume(out),
        lambda: majorrl.train("arena", out=out, env={"roster": roster}, **TINY),
    ):
        with pytest.raises(InputError, match=r"roster .*roster\.yaml has changed"):
            go_on()
    assert majorrl.eval(out, episodes=8) == before != majorrl.eval(out, episodes=8, env={"roster": roster})

    roster.unlink()
    assert majorrl.resume(shutil.move(out, tmp_path / "moved"), steps=512, quiet=True).steps == 512


def test_a_run_outlives_a_change_to_the_built_in_roster(tmp_path, monkeypatch):
    majorrl.train("arena", out=tmp_path / "run", **TINY)
    monkeypatch.setattr("majorrl_envs.arena.task.BUILT_IN", write_roster(tmp_path))
    assert majorrl.resume(tmp_path / "run", steps=384, quiet=True).steps == 384


def test_eval_refuses_a_roster_with_other_characters(trained, tmp_path):
    others = {"roster": write_roster(tmp_path), "character": None, "opponent_character": None}
    with pytest.raises(InputError, match="not those that were trained"):
        majorrl.eval(trained.path, env=others)

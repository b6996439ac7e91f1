"""MvDAN and DQN through the public functions."""

import json
import logging
import shutil

import numpy as np
import pytest
import riddles
from commands import actors, rows, wait_until
from solving import QUIET, closed, play

import majorrl
from majorrl.learning.q_learner import QLearner
from majorrl.networks import one_thread, to_arrays
from majorrl.plan import assemble
from majorrl.rollout.collector import Collector

SOON = {"q.warmup": 500, "q.epsilon_steps": 2000, "eval_episodes": 0}
# Arena can be saved, so its runs resume exactly. The replay wraps round after ten iterations.
TINY = {"task": "arena", "algo": "mvdan", "envs": 4, "horizon": 8, "frames": 2, "model.width": 8}
TINY |= {"q.replay": 320, "q.warmup": 40, "q.every": 5, "q.batch": 8, "q.target_every": 7}
TINY |= {"checkpoint_seconds": 0, "eval_episodes": 0, "compile_after": None}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("sizes", {"algo": "dqn"}),
        ("nested", {"algo": "mvdan"}),
        ("grid", {"algo": "dqn"}),
        ("masked", {"algo": "mvdan"}),
        ("shifts", {"algo": "mvdan"}),
        ("recall", {"algo": "dqn", "frames": 4}),
    ],
)
def test_a_loaded_policy_solves_the_task(name, settings):
    task = getattr(riddles, name)
    policy = majorrl.load(majorrl.train(task, steps=6000, **settings, **SOON, **QUIET).path)
    assert closed(name, np.mean([play(policy, task(), seed) for seed in range(40)])) > 0.9


class Paid(riddles.Forever):
    def __init__(self, time_limit, wage):
        self.wage = wage
        super().__init__(time_limit)

    def score(self, agent, action):
        return self.wage


@pytest.mark.parametrize(("time_limit", "wage", "expected"), [(True, 1e4, 2e4), (False, 1e-3, 1.8e-3)])
def test_values_are_in_reward_units_at_any_scale(time_limit, wage, expected):
    """One step in ten is the last, so without the time limit the mean return is 1.8 wages."""
    settings = {"algo": "mvdan", "gamma": 0.5, "steps": 5000, "q.target_every": 20}
    run = majorrl.train(Paid, env={"time_limit": time_limit, "wage": wage}, **settings, **SOON, **QUIET)
    observations, _ = Paid(time_limit, wage).reset()
    assert majorrl.load(run.path).value(observations)["left"] == pytest.approx(expected, rel=0.07)


def test_clipped_rewards_are_learned_from_and_both_scores_reported():
    settings = {"algo": "dqn", "gamma": 0.0, "steps": 2500, "clip_rewards": True, **SOON, "eval_episodes": 2}
    run = majorrl.train(Paid, env={"time_limit": True, "wage": 7}, **settings, **QUIET)
    for report in (run.evaluation, rows(run.path)[-1]):
        assert (report["return"], report["clipped_return"]) == (70, 10)
    assert rows(run.path)[-1]["q/value"] == pytest.approx(1, rel=0.1)


def digest(folder):
    return majorrl.status(folder)["weights_sha256"]


def replay_blobs(folder, age=0):
    manifest = json.loads(sorted((folder / "checkpoints").glob("*.json"))[-1 - age].read_text())
    return [folder / f"checkpoints/blobs/{segment['sha256']}.safetensors" for segment in manifest["replay"]]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return majorrl.train(**TINY, **QUIET, steps=960, out=tmp_path_factory.mktemp("whole")).path


@pytest.fixture(scope="module")
def halfway(tmp_path_factory):
    return majorrl.train(**TINY, **QUIET, steps=480, out=tmp_path_factory.mktemp("halfway")).path


@pytest.fixture
def half(halfway, tmp_path):
    return shutil.copytree(halfway, tmp_path / "run")


def test_updates_keep_pace_with_steps(whole):
    assert [row["q/updates"] for row in rows(whole)[:4]] == [0, 4, 11, 17]  # (steps - 40) // 5


def test_a_checkpoint_writes_only_new_rows_and_drops_the_overwritten(whole):
    newest, before = replay_blobs(whole), replay_blobs(whole, age=1)
    assert len(set(newest) - set(before)) == 1
    assert 10 <= len(newest) <= 11


def test_a_resumed_run_has_its_replay_and_ends_as_an_unbroken_one(whole, half):
    majorrl.resume(half, steps=960, quiet=True)
    assert digest(half) == digest(whole)
    assert [row.get("q/overestimation") for row in rows(half)] == [
        row.get("q/overestimation") for row in rows(whole)
    ]


def test_rows_that_pile_up_are_written_between_checkpoints(whole, tmp_path, monkeypatch):
    monkeypatch.setattr("majorrl.runs.writer.PENDING_BYTES", 1)
    majorrl.train(**TINY | {"checkpoint_seconds": 999}, **QUIET, steps=480, out=tmp_path)
    assert len(replay_blobs(tmp_path)) >= 10
    majorrl.resume(tmp_path, steps=960, quiet=True)
    assert digest(tmp_path) == digest(whole)


def test_a_run_that_lost_its_whole_replay_warms_up_again(half):
    for blob in replay_blobs(half):
        blob.unlink()
    majorrl.resume(half, steps=544, quiet=True)
    assert ["loss/fused" in row for row in rows(half)[-3:]] == [True, False, True]


def test_damage_to_the_newest_rows_costs_one_checkpoint(whole, half, caplog):
    replay_blobs(half)[-1].write_bytes(b"rot")
    with caplog.at_level(logging.WARNING):
        majorrl.resume(half, steps=960, quiet=True)
    assert "a blob of its replay" in caplog.text
    assert digest(half) == digest(whole)


def test_damage_to_rows_that_all_share_costs_no_training(half, caplog):
    replay_blobs(half)[-4].unlink()
    with caplog.at_level(logging.WARNING):
        majorrl.resume(half, steps=512, quiet=True)
    assert "the newest goes on" in caplog.text
    assert [row["q/replay"] // 32 for row in rows(half)[-2:]] == [10, 4]


def test_killing_the_learner_a_worker_and_then_the_command_changes_nothing(spawn, tmp_path):
    settings = TINY | {"steps": 1920, "lag": 1, "tracking": False, "validation.episodes": 0}
    words = [f"{key}={json.dumps(value)}" for key, value in settings.items() if key != "task"]
    process = spawn("train", "arena", *words, "--workers=1", "--out", tmp_path / "killed")
    for done, actor in ((12, "CentralLearner"), (20, "RolloutWorker")):
        wait_until(lambda done=done: len(rows(tmp_path / "killed")) > done)
        actors(process, actor)[0].kill()
    wait_until(lambda: len(rows(tmp_path / "killed")) > 35)
    process.kill()
    assert process.communicate()[1].count("Replacing the") == 2
    assert majorrl.status(tmp_path / "killed")["steps"] < 1920
    majorrl.resume(tmp_path / "killed", workers=0, quiet=True)
    unbroken = majorrl.train(**settings, workers=0, quiet=True)
    assert digest(tmp_path / "killed") == digest(unbroken.path)


@one_thread()
def learned(threads=1, **settings):
    pytest.importorskip("ale_py")
    sizes = {"envs": 2, "horizon": 16, "q.warmup": 0, "q.replay": 200, "q.every": 8, "q.batch": 64}
    plan = assemble({"task": "atari/pong", "model.width": 16, "compile_after": None}, sizes, settings)
    learner, collector = QLearner(plan, threads), Collector(plan, range(2))
    metrics = learner.update(collector.collect(to_arrays(learner.policy.state_dict()), 0), 0)
    learner.close()
    return learner, metrics


def test_threads_change_nothing():
    (alone, expected), (helped, metrics) = learned(1), learned(2)
    assert helped.parts > 1
    assert helped.lessons.helper
    np.testing.assert_equal((helped.state_dict(), metrics), (alone.state_dict(), expected))


@pytest.mark.skipif(not (shutil.which("g++") or shutil.which("clang++")), reason="needs a compiler")
def test_the_compiled_update_is_the_eager_one():
    (_, expected), (compiled, metrics) = (learned(precision="float32", compile_after=at) for at in (None, 0))
    assert compiled.traced
    assert metrics == pytest.approx(expected, rel=0.01, abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"q.replay": 10**11}, r"Lower q.replay=100000000000, which takes 5,200.0 GB"),
        ({"q.replay": 100}, "too few iterations"),
        ({"task": "gym/Pendulum-v1"}, "needs discrete actions"),
        ({"mvdan.inputs": ["vectr"]}, "Did you mean 'vector'"),
        ({"mvdan.inputs": ["vector"], "algo": "dqn"}, "one view"),
        ({"model.gru": True}, "frames=4"),
    ],
)
def test_what_cannot_run_is_refused_before_anything_is_written(settings, message, tmp_path):
    with pytest.raises(majorrl.InputError, match=message):
        majorrl.train(**{"task": "gym/CartPole-v1", "algo": "mvdan"} | settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()

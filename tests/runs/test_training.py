"""The promises of a run folder, through the Python functions."""

import errno
import os

import numpy as np
import pytest
from commands import rows
from scipy import stats
from toys import Cues, configure

import majorrl
from majorrl.networks import build_policy
from majorrl.plan import Plan
from majorrl.rollout.trials import Trials
from majorrl.scores import Episodes
from majorrl.seeds import Stream

DRONES = {"task": "drones/flock", "env": {"start": "random"}, "envs": 4, "horizon": 12, "minibatches": 2}
DRONES |= {"action_repeat": 8, "workers": 0, "tracking": False, "eval_episodes": 0, "quiet": True}


def digest(path):
    return majorrl.status(path)["weights_sha256"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("lag", [0, 1])
@pytest.mark.parametrize("method", [{}, {"algo": "happo+major", "model.gru": True, "frames": 3}])
def test_an_extended_run_equals_one_that_was_long_from_the_start(tmp_path, lag, method):
    majorrl.train(**DRONES, **method, lag=lag, steps=240, out=tmp_path / "whole")
    majorrl.train(**DRONES, **method, lag=lag, steps=48, out=tmp_path / "pieces")
    majorrl.train(**DRONES, **method, lag=lag, steps=144, out=tmp_path / "pieces")
    assert majorrl.resume(tmp_path / "pieces", steps=240, quiet=True).steps == 240
    assert digest(tmp_path / "pieces") == digest(tmp_path / "whole")
    found = rows(tmp_path / "pieces")
    assert [row["steps"] for row in found] == [48, 96, 144, 192, 240]
    assert [row["return"] for row in found] == [row["return"] for row in rows(tmp_path / "whole")]
    assert found[0]["return"] is None
    assert (np.diff([row["seconds"] for row in found]) > 0).all()


def test_lag_one_collects_the_second_rollout_with_the_first_weights(tmp_path):
    losses = []
    for lag in (0, 1):
        majorrl.train(**DRONES, lag=lag, steps=96, out=tmp_path / str(lag))
        losses.append([row["loss/policy"] for row in rows(tmp_path / str(lag))])
    assert losses[0][0] == losses[1][0]
    assert losses[0][1] != losses[1][1]


def test_a_stored_config_repeats_its_run_and_another_seed_does_not(tmp_path):
    first = majorrl.train(**DRONES, steps=48)
    again = majorrl.train(config=first.path / "config.yaml", quiet=True)
    other = majorrl.train(config=first.path / "config.yaml", seed=1, quiet=True)
    assert first.path.parent == again.path.parent
    assert str(first.path.parent) == os.environ["MAJORRL_HOME"]
    assert digest(first.path) == digest(again.path) != digest(other.path)


def test_resume_passes_over_a_damaged_checkpoint_and_a_torn_row(tmp_path, caplog):
    majorrl.train(**DRONES, steps=144, checkpoint_seconds=0, out=tmp_path)
    expected = digest(tmp_path)
    (tmp_path / "checkpoints/blobs" / f"{expected}.safetensors").write_bytes(b"rot")
    with (tmp_path / "metrics.jsonl").open("a") as metrics:
        metrics.write('{"steps": 1')
    majorrl.resume(tmp_path, quiet=True)
    assert "damaged checkpoint" in caplog.text
    assert digest(tmp_path) == expected
    assert [row["steps"] for row in rows(tmp_path)] == [48, 96, 144]


def test_other_settings_are_refused_and_change_nothing(tmp_path):
    majorrl.train(**DRONES, steps=48, out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(majorrl.InputError, match=r"major\.tau is 0\.05, not 0\.5"):
        majorrl.train(**DRONES, steps=96, major={"tau": 0.5}, out=tmp_path)
    assert contents(tmp_path) == before


def test_a_users_own_files_are_never_overwritten(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(majorrl.InputError, match=r"holds config\.yaml"):
        majorrl.train(**DRONES, out=tmp_path)
    assert contents(tmp_path) == {tmp_path / "config.yaml": b"mine"}


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 99}')
    with pytest.raises(majorrl.InputError, match="format 99"):
        majorrl.status(tmp_path)


@pytest.mark.parametrize(
    ("spoil", "error"),
    [("reward", majorrl.RunError), ("observation", majorrl.RunError), ("exception", ZeroDivisionError)],
)
def test_a_failure_keeps_the_last_good_iteration(toy, tmp_path, spoil, error):
    with pytest.raises(error):
        majorrl.train(**toy, env={"spoil": spoil, "spoil_after": 40}, workers=0, out=tmp_path)
    status = majorrl.status(tmp_path)
    assert (status["state"], status["steps"]) == ("failed", 256)


def test_a_full_disk_is_named_and_loses_nothing(tmp_path, monkeypatch):
    whole = majorrl.train(**DRONES, steps=144)
    majorrl.train(**DRONES, steps=48, out=tmp_path)
    sync = os.fsync

    def fail_on_large_files(descriptor):
        if os.fstat(descriptor).st_size > 100_000:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail_on_large_files)
        with pytest.raises(majorrl.RunError, match="No space left on device"):
            majorrl.resume(tmp_path, steps=144, quiet=True)
    assert majorrl.status(tmp_path)["steps"] == 48
    assert not list(tmp_path.rglob("*.partial"))
    majorrl.resume(tmp_path, quiet=True)
    assert digest(tmp_path) == digest(whole.path)


def test_evaluation_takes_one_whole_episode_from_each_copy():
    task = Cues(length=1, constant_reward=True)  # episodes last one step or two
    plan = Plan(configure(), task)
    trials = Trials(plan, range(131), 0, Stream.EVALUATION_EPISODES, most_copies=8)
    returns = trials.play(build_policy(plan.spec, plan.config), np.random.default_rng(0)).returns
    assert returns.tolist() == (1 + trials.seeds % 2).tolist()
    assert len(returns) == 131
    assert set(returns) == {1, 2}
    assert returns.mean() == pytest.approx(1.5, abs=0.1)


def test_the_interval_is_students():
    samples = np.array([1.0, 4.0, 2.0, 8.0])
    interval = stats.ttest_1samp(samples, 0).confidence_interval()
    assert Episodes(samples, samples).half_width == pytest.approx((interval.high - interval.low) / 2)
    assert Episodes(samples[:1], samples[:1]).half_width is None


def test_evaluation_repeats_by_seed_and_takes_changes_to_the_task():
    path = majorrl.train(**DRONES, steps=48).path
    assert (
        majorrl.eval(path, episodes=3)
        == majorrl.eval(path, episodes=3)
        != majorrl.eval(path, episodes=3, seed=1)
    )
    fixed = majorrl.eval(path, episodes=2, greedy=True, env={"start": "fixed", "follow": "z"})
    assert fixed["baseline"] == {"name": "hovering", "return": pytest.approx(-190.6, abs=0.1)}
    assert fixed["return_ci95"] == pytest.approx(0, abs=0.5)
    with pytest.raises(majorrl.InputError, match=r"env\.drones=5"):
        majorrl.eval(path, env={"drones": 5})

import shutil

import numpy as np
import pytest
from commands import rows
from solving import QUIET

import majorrl
from majorrl.runs.folder import RunFolder

BRIEF = QUIET | {"envs": 4, "horizon": 8, "minibatches": 2, "steps": 64, "eval_episodes": 0}
WAYS = {
    "mat+major": {"algo": "mat+major"},
    "mvdan": {"algo": "mvdan", "q": {"warmup": 16, "batch": 8, "every": 4}},
}


def train(out, **settings):
    return majorrl.train(**{"task": "gym/CartPole-v1"} | BRIEF | settings, out=out).path


@pytest.mark.parametrize("algo", WAYS)
def test_it_takes_the_weights_and_nothing_else_and_outlives_its_source(tmp_path, algo):
    old = train(tmp_path / "old", **WAYS[algo])
    given = RunFolder(old).checkpoint().snapshot.state["policy"]
    anew = WAYS[algo] | {"source": old, "seed": 5, "lr": 1e-4}
    new = train(tmp_path / "new", **anew)
    shutil.rmtree(old)
    checkpoints = RunFolder(new).checkpoints
    first = checkpoints._load(new / "checkpoints" / f"{0:012}.json").snapshot.state

    np.testing.assert_equal(first["policy"], given)
    assert not any(array.any() for array in first["optimizer"].values())
    copied = [*first.get("target", first.get("losses")).values()]
    encoder = [x for name, x in given.items() if "encoder" in name and x.ndim == 2] or [*given.values()]
    assert any(np.array_equal(encoder[0], array) for array in copied)
    train(new, **anew, steps=96)
    assert [row["steps"] for row in rows(new)] == [32, 64, 96]


def test_weights_that_do_not_fit_are_refused_before_anything_is_written(tmp_path):
    old = train(tmp_path / "old", steps=32)
    for settings, message in [
        ({"model": {"width": 8}, "frames": 2}, r"built with frames=1 model.width=\d+"),
        ({"algo": "mat"}, "Use --algo ppo"),
        ({"task": "gym/MountainCar-v0"}, "not those that were trained"),
        ({"source": tmp_path}, "not a run folder"),
    ]:
        with pytest.raises(majorrl.InputError, match=message):
            train(tmp_path / "new", **{"source": old} | settings)
    assert not (tmp_path / "new").exists()

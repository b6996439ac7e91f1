import json

import numpy as np
import pytest
from toys import Cues

from majorrl.errors import InputError
from majorrl.runs.checkpoints import Checkpoints
from majorrl.snapshot import Progress, Snapshot


def save(checkpoints, steps, score=0.0):
    state = {"policy": {"w": np.arange(6.0).reshape(2, 3).T + steps, "count": np.array(steps)}, "losses": {}}
    checkpoints.save(Snapshot(Progress(steps, steps, 1.5, (score,)), state), Cues().spec())
    return state


def kept(checkpoints):
    return sorted(int(path.stem) for path in checkpoints.path.glob("*.json"))


def policy_blob(manifest):
    return manifest.parent / "blobs" / f"{json.loads(manifest.read_text())['blobs']['policy']}.safetensors"


def test_a_checkpoint_reads_back_as_written(tmp_path):
    state = save(Checkpoints(tmp_path), 3, score=2.0)
    checkpoint = Checkpoints(tmp_path).load()
    np.testing.assert_equal(checkpoint.snapshot.state, state)
    assert checkpoint.snapshot.state["policy"]["count"].shape == ()
    assert (checkpoint.manifest.spec, checkpoint.snapshot.progress) == (
        Cues().spec(),
        Progress(3, 3, 1.5, (2.0,)),
    )


def test_the_newest_three_and_the_best_are_kept(tmp_path):
    checkpoints = Checkpoints(tmp_path)
    for steps, score in enumerate([1, 9, 2, 3, 4, 5, 6]):
        save(checkpoints, steps, score)
    assert kept(checkpoints) == [1, 4, 5, 6]
    assert len(list((tmp_path / "blobs").iterdir())) == 4 + 1  # the empty group's blob is shared
    assert checkpoints.load(best=True).snapshot.progress.steps == 1


DAMAGE = {
    "flipped bit": lambda path: policy_blob(path).write_bytes(policy_blob(path).read_bytes()[:-1] + b"\x01"),
    "short blob": lambda path: policy_blob(path).write_bytes(b"\x08"),
    "missing blob": lambda path: policy_blob(path).unlink(),
    "empty manifest": lambda path: path.write_text(""),
    "edited manifest": lambda path: path.write_text(
        path.read_text().replace('"iteration": 2', '"iteration": 7')
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_is_passed_over_with_a_message_and_never_counts_as_kept(
    tmp_path, caplog, damage
):
    checkpoints = Checkpoints(tmp_path)
    for steps in range(3):
        save(checkpoints, steps)
    DAMAGE[damage](tmp_path / "000000000002.json")
    assert checkpoints.load().snapshot.progress.steps == 1
    assert "damaged checkpoint" in caplog.text
    assert "000000000002.json" in caplog.text
    save(checkpoints, 3)
    assert kept(checkpoints) == [0, 1, 3]


def test_when_all_are_damaged_nothing_pretends_to_be_a_new_run(tmp_path):
    save(Checkpoints(tmp_path), 2)
    DAMAGE["missing blob"](tmp_path / "000000000002.json")
    with pytest.raises(InputError, match="Every checkpoint"):
        Checkpoints(tmp_path).load()

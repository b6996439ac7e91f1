"""Run folders written by released versions. They are never regenerated: the code must keep opening them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import rows

import majorrl


def stored(number, tmp_path):
    return shutil.copytree(Path(__file__).parent / f"format-{number}", tmp_path / "run")


def test_format_1_acts_as_it_did(tmp_path):
    image = (np.arange(48 * 64) % 251).astype(np.uint8).reshape(48, 64, 1)
    observations = {"drone_0": image, "drone_1": image[::-1]}
    policy = majorrl.load(stored(1, tmp_path))
    assert policy.act(observations, greedy=True)["drone_1"] == pytest.approx(
        [-0.0805, -0.0919, 0.0657, -0.0084], abs=1e-3
    )
    assert policy.value(observations)["drone_0"] == pytest.approx(-36.858, rel=1e-3)


def test_format_2_remembers_and_acts_as_it_did(tmp_path):
    observations = {f"drone_{at}": np.linspace(-1, at, 12, dtype=np.float32) for at in range(2)}
    policy = majorrl.load(stored(2, tmp_path))
    policy.act(observations, greedy=True)
    assert policy.value(observations)["drone_0"] == pytest.approx(-19.201, rel=1e-3)
    assert policy.act(observations, greedy=True)["drone_1"] == pytest.approx(
        [0.0045, -0.0723, 0.1019, 0.1047], abs=1e-3
    )


@pytest.mark.parametrize("number", [1, 2, 4])
def test_every_format_resumes(number, tmp_path):
    folder = stored(number, tmp_path)
    assert majorrl.status(folder)["steps"] == 64
    majorrl.resume(folder, steps=96, quiet=True)
    assert [row["steps"] for row in rows(folder)] == [32, 64, 96]


def test_format_3_has_its_views_and_resumes_with_its_replay(tmp_path):
    folder = stored(3, tmp_path)
    assert majorrl.load(folder).value({"agent": np.float32([0.1, 0, -0.1, 0])})["agent"] == pytest.approx(
        0.28259, rel=1e-2
    )
    majorrl.resume(folder, steps=96, quiet=True)
    assert [row["q/replay"] // 32 for row in rows(folder)] == [1, 2, 3]


def test_a_format_2_league_has_its_members_and_goes_on_to_its_end(tmp_path):
    folder = stored("2-league", tmp_path)
    seen = {
        "basic": np.linspace(-1, 1, 112).reshape(2, 56),
        "buff": np.zeros((2, 8)),
        "element": np.ones((2, 4)),
    }
    values = majorrl.load(folder, "rusher-1").value({"fighter_1": seen | {"action_mask": np.ones(18)}})
    assert values["fighter_1"] == pytest.approx(-0.07085, rel=1e-2)
    before = majorrl.status(folder)["members"]
    assert [member["kind"] for member in before] == ["scripted", "frozen", "frozen", "live"]
    majorrl.resume(folder, steps=10_000, quiet=True)
    after = majorrl.status(folder)
    assert (after["stage"], after["members"][2]["sha256"]) == ("finished", before[2]["sha256"])


def test_format_4_values_as_it_did(tmp_path):
    seen = {"agent": np.float32([0.1, 0, -0.1, 0])}
    assert majorrl.load(stored(4, tmp_path)).value(seen)["agent"] == pytest.approx(7.9164, rel=1e-2)

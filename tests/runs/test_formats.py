"""Run folders written by released versions. They are never regenerated: the code must keep opening them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import rows

import majorrl


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "run")


def test_format_1_acts_as_it_did(folder):
    image = (np.arange(48 * 64) % 251).astype(np.uint8).reshape(48, 64, 1)
    observations = {"drone_0": image, "drone_1": image[::-1]}
    policy = majorrl.load(folder)
    assert policy.act(observations, greedy=True)["drone_1"] == pytest.approx(
        [-0.0805, -0.0919, 0.0657, -0.0084], abs=1e-3
    )
    assert policy.value(observations)["drone_0"] == pytest.approx(-36.858, rel=1e-3)


def test_format_1_resumes(folder):
    assert majorrl.status(folder)["steps"] == 64
    majorrl.resume(folder, steps=96, quiet=True)
    assert [row["steps"] for row in rows(folder)] == [32, 64, 96]

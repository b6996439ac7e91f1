import os
import shutil

import numpy as np
import pytest
import torch
from commands import QUIET, majorrl
from toys import Cues, configure, first_rollout, scramble

from majorrl.learning.compiled import CompiledPPO
from majorrl.learning.learner import Learner
from majorrl.learning.objective import Objective, Stage
from majorrl.learning.preparation import prepare
from majorrl.networks import one_thread
from majorrl.plan import Plan

pytestmark = pytest.mark.skipif(
    not (shutil.which("g++") or shutil.which("clang++")), reason="needs a compiler"
)

SETTINGS = {"algo": "mat+major", "model.width": 16, "major.batch": 8, "major.hidden": 8}


def flat(gradients, names):
    return torch.cat([gradients[name].flatten() for name in names])


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("auto", 0.05)])
@one_thread()
def test_it_gives_the_eager_gradient_for_later_weights_and_other_steps(precision, tolerance):
    config = configure(**SETTINGS, precision=precision)
    learner, trajectory = first_rollout(Cues(), config)
    policy, parameters = learner.policy, learner.optimizer.parameters

    def objective(rows, auxiliaries):
        stage = Stage(prepare(trajectory, policy, config), policy, policy)
        return Objective(stage, config, rows, auxiliaries)

    compiled = CompiledPPO(objective(np.arange(64), {}), parameters, size=32)
    learner.update(trajectory, 0)  # moves the weights and the normalisers
    scramble(policy)
    later = objective(np.arange(20, 121), {"major": (learner.losses["major"], np.array([3, 4, 25]))})
    (eager, expected), (found, metrics) = (
        learner.pool.gradients(later, parameters, way) for way in (None, compiled)
    )
    assert found.keys() == eager.keys()
    assert (flat(found, eager) - flat(eager, eager)).norm() < tolerance * flat(eager, eager).norm()
    assert metrics == pytest.approx(expected, rel=tolerance, abs=tolerance / 10)


def test_it_takes_over_on_time_and_a_resumed_learner_agrees_bit_for_bit():
    config = configure(**SETTINGS, compile_after=128)
    unbroken, trajectory = first_rollout(Cues(), config)
    unbroken.update(trajectory, 0)
    assert unbroken.compiled is None
    unbroken.update(trajectory, 1)
    resumed = Learner(Plan(config, Cues()), threads=2)
    resumed.load_state_dict(unbroken.state_dict())
    assert unbroken.update(trajectory, 2) == resumed.update(trajectory, 2)
    assert None not in (unbroken.compiled, resumed.compiled)
    np.testing.assert_equal(resumed.state_dict(), unbroken.state_dict())


def test_training_goes_on_without_a_compiler(tmp_path):
    env = os.environ | {"CXX": str(tmp_path / "none"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    words = ["gym/CartPole-v1", "compile_after=0", "--steps=2048", "--workers=0", *QUIET]
    assert majorrl("train", *words, env=env).stderr.count("Going on without compiling") == 1

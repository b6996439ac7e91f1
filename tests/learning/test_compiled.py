import os
import shutil

import numpy as np
import pytest
import torch
from commands import QUIET, majorrl
from toys import Cues, configure, first_rollout, scramble

from majorrl.compiling import lowerings, traced
from majorrl.compiling.graph import graph_of
from majorrl.learning.batch import Batch
from majorrl.learning.compiled import CompiledPPO
from majorrl.learning.happo import sweep
from majorrl.learning.learner import Learner
from majorrl.learning.major import window_starts
from majorrl.learning.objective import Objective, Stage
from majorrl.learning.preparation import prepare
from majorrl.networks import one_thread, to_arrays
from majorrl.plan import Plan
from majorrl.rollout.collector import Collector

pytestmark = pytest.mark.skipif(
    not (shutil.which("g++") or shutil.which("clang++")), reason="needs a compiler"
)

SETTINGS = {
    "algo": "mat+major",
    "model.width": 16,
    "major.batch": 8,
    "major.hidden": 8,
    "precision": "float32",
}


@pytest.fixture(params=["traced", pytest.param("native", marks=pytest.mark.slow)])
def each_backend(request, monkeypatch):
    """First the traced graph as it is: all of our own work, without the minutes that the compiler takes."""

    def graph(function, inputs, recipe, threads):
        module = torch.no_grad()(graph_of(function, inputs, lowerings.LOWERINGS))
        return lambda tensors: module(*tensors)

    if request.param == "traced":
        monkeypatch.setattr(traced, "native", graph)


def assert_alike(learner, objective, compiled, tolerance):
    (eager, expected), (found, metrics) = (
        learner.pool.gradients(objective, learner.optimizer.parameters, way) for way in (None, compiled)
    )
    assert set(found) == set(eager)
    assert (
        torch.cat([found[name].flatten() for name in eager]) - eager.flat
    ).norm() < tolerance * eager.flat.norm()
    assert metrics == pytest.approx(expected, rel=tolerance, abs=tolerance / 10)


@pytest.mark.usefixtures("each_backend")
@one_thread()
def test_it_gives_the_eager_gradient_for_later_weights_and_other_steps():
    config = configure(**SETTINGS, **{"major.horizon": 2})
    learner, trajectory = first_rollout(Cues(), config)
    policy, major = learner.policy, learner.losses["major"]

    def objective(rows, windows):
        stage = Stage(prepare(trajectory, policy, config), policy, policy)
        return Objective(stage, config, rows, {"major": (major, window_starts(trajectory.ended, 2)[windows])})

    first = objective(np.arange(64), slice(8))
    compiled = CompiledPPO(first, learner.optimizer.parameters, size=32)
    assert compiled.jobs(first)[1] is None
    learner.update(trajectory, 0)  # moves the weights and the normalisers
    scramble(major.transition)
    scramble(policy)
    assert_alike(learner, objective(np.arange(20, 121), slice(3, 43, 5)), compiled, 1e-4)
    assert_alike(learner, objective(np.arange(20, 121), slice(3)), compiled, 1e-4)  # too few, so eager


@pytest.mark.usefixtures("each_backend")
@one_thread()
def test_it_takes_over_on_time_for_each_of_happos_actors_and_a_resumed_learner_agrees_bit_for_bit():
    config = configure(algo="happo", lag=1, compile_after=128, minibatches=1)
    unbroken, trajectory = first_rollout(Cues(), config)
    unbroken.update(trajectory, 0)
    assert not unbroken.compiled
    unbroken.update(trajectory, 1)
    resumed = Learner(Plan(config, Cues()), threads=2)
    resumed.load_state_dict(unbroken.state_dict())
    assert unbroken.update(trajectory, 2) == resumed.update(trajectory, 2)
    np.testing.assert_equal(resumed.state_dict(), unbroken.state_dict())

    policy = resumed.policy
    batch, measured = (
        prepare(trajectory, policy, config, None, x) for x in (Batch.measure, resumed.compiled_measure)
    )
    assert resumed.compiled_measure.traced
    torch.testing.assert_close(measured.tensors(), batch.tensors(), atol=0.05, rtol=0.05)
    for stage in [*sweep(policy.actors, batch), Stage(batch, team=policy)]:
        objective = Objective(stage, config, np.arange(128), {})
        assert resumed.compiled[bool(stage.team)]
        assert_alike(resumed, objective, resumed.compiled[bool(stage.team)], 0.05)


def test_a_worker_plays_as_it_would_have_with_the_weights_that_it_is_given():
    eager, compiled = (
        Collector(Plan(configure(**SETTINGS, compile_after=at), Cues()), range(8)) for at in (None, 128)
    )
    policy = Learner(Plan(configure(**SETTINGS), Cues())).policy
    for iteration in range(3):
        scramble(policy)
        expected, found = (
            one.collect(to_arrays(policy.state_dict()), iteration) for one in (eager, compiled)
        )
        assert bool(compiled.compiled.traced) == (iteration > 0)
        for name in ("actions", "log_probs", "values"):
            np.testing.assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-3)


def test_gelu_is_lowered_to_within_its_stated_error():
    x = torch.linspace(-8, 8, 10_001, requires_grad=True)
    exact = torch.nn.functional.gelu(x)
    torch.testing.assert_close(lowerings.gelu(x), exact, atol=1e-5, rtol=0)
    slopes = lowerings.gelu_backward(torch.ones_like(x), x)
    torch.testing.assert_close(slopes, *torch.autograd.grad(exact.sum(), x), atol=1e-5, rtol=0)


def test_training_goes_on_without_a_compiler(tmp_path):
    env = os.environ | {"CXX": str(tmp_path / "none"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    words = ["gym/CartPole-v1", "compile_after=0", "--steps=2048", "--workers=0", *QUIET]
    assert majorrl("train", *words, env=env).stderr.count("Going on without compiling") == 1

"""The drone tasks on gym-pybullet-drones, against the built-in simulator."""

import subprocess
import sys
from contextlib import closing
from dataclasses import asdict
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from majorrl_envs import InputError, benchmark, make, parallel_env
from majorrl_envs.drones.sensors import FLOOR_LABEL, OBJECT_LABELS, SKY_LABEL, drone_labels
from majorrl_envs.registry import find
from majorrl_envs.shapes import check_step_shapes

needs_pybullet = pytest.mark.skipif(
    not find_spec("gym_pybullet_drones"), reason="needs gym-pybullet-drones: see docs/drones.md"
)


@pytest.fixture
def build():
    made = []

    def build(simulator="pybullet", count=1, task="flock", **options):
        made.append(make(f"drones/{task}", count, simulator=simulator, start="random", **options))
        return made[-1]

    yield build
    for env in made:
        env.close()


def some_actions(count=1, drones=4):
    return np.random.default_rng(0).normal(size=(count, drones, 4))  # a third of them need clipping


@needs_pybullet
@pytest.mark.parametrize("task", ["flock", "leader-follower", "meetup"])
def test_both_simulators_start_fly_and_pay_alike(build, task):
    envs = [build(simulator, 2, task, observation="state") for simulator in ("pybullet", "native")]
    assert envs[0].spec == envs[1].spec
    assert_equal(*(asdict(env.reset(np.array([4, 9])))["info"]["position"] for env in envs))
    bullet, native = (env.step(some_actions(2), repeat=10) for env in envs)
    assert_allclose(bullet.view.observations["vector"], native.view.observations["vector"], atol=1e-5)
    assert_allclose(bullet.rewards, native.rewards, rtol=1e-6)

    bullet, native = (env.step(np.zeros((2, 4, 4)), repeat=1000) for env in envs)
    check_step_shapes(bullet, envs[0].spec, 2)
    assert (bullet.ended & bullet.truncated).all()
    assert not bullet.terminated.any()
    assert_allclose(bullet.rewards, native.rewards, rtol=0.05)
    assert_allclose(bullet.final.info["position"], native.final.info["position"], atol=0.05)
    assert_equal(bullet.view.info["position"], native.view.info["position"])


@needs_pybullet
@pytest.mark.parametrize("observation", ["rgb", "depth", "segmentation", "none"])
def test_both_simulators_see_alike_from_chosen_poses(build, observation):
    yaws = np.pi / 2 * np.arange(4)  # each faces an object, and sees its own rotors
    places = np.column_stack([0.6 * np.cos(yaws), 0.6 * np.sin(yaws), [0.1, 0.15, 0.2, 0.25]])
    options = {"positions": places, "attitudes": np.outer(yaws, (0, 0, 1))}
    views = [
        build(name, observation=observation).reset(np.array([0]), options) for name in ("pybullet", "native")
    ]
    (bullet,), (native,) = (view.observations.values() for view in views)
    assert (bullet.shape, bullet.dtype) == (native.shape, native.dtype)
    assert_allclose(views[0].info["position"][0], places, atol=1e-7)
    assert np.abs(bullet.astype(float) - native).mean() < 3
    if observation == "segmentation":
        assert set(np.unique(bullet)) == {SKY_LABEL, FLOOR_LABEL, *OBJECT_LABELS, *drone_labels(4)}
        for label in OBJECT_LABELS:
            assert ((bullet == label) & (native == label)).any()


@needs_pybullet
@pytest.mark.parametrize(("repeat", "drawn"), [(1, 1), (4, 1), (5, 1), (1000, 2)])
def test_a_held_action_draws_only_the_frames_that_it_returns(build, monkeypatch, repeat, drawn):
    env = build(drones=1)
    env.reset(np.array([0]))
    (world,), calls = env._worlds, []
    draw = world._getDroneImages
    monkeypatch.setattr(
        world, "_getDroneImages", lambda *given, **named: calls.append(1) or draw(*given, **named)
    )
    env.step(some_actions(drones=1), repeat)
    assert len(calls) == drawn


@needs_pybullet
def test_a_held_action_equals_single_steps_and_frames_follow_odd_ticks(build):
    env, actions = build(drones=2), some_actions(drones=2)
    env.reset(np.array([1]))
    singles = [env.step(actions) for _ in range(6)]
    frames = [step.view.observations["camera"] for step in singles]
    assert [np.array_equal(*frames[at : at + 2]) for at in range(5)] == [True, False, True, False, True]
    for repeat in (5, 6):
        env.reset(np.array([1]))  # in mid-flight, so the controllers must forget
        held = env.step(actions, repeat)
        assert_equal(asdict(held.view), asdict(singles[repeat - 1].view))
        assert_allclose(held.rewards, sum(step.rewards for step in singles[:repeat]))


@needs_pybullet
def test_a_copy_does_not_depend_on_its_batch(build):
    pair, alone = (build(count=count, observation="state") for count in (2, 1))
    pair.reset(np.array([1, 2])), alone.reset(np.array([2]))
    actions = some_actions(2)
    assert_equal(pair.step(actions, 40).view.state[1:], alone.step(actions[1:], 40).view.state)
    assert pair.state_dict() == {}


@needs_pybullet
def test_closing_disconnects_and_pettingzoo_works():
    import pybullet

    with closing(parallel_env("drones/meetup", simulator="pybullet", drones=2)) as env:
        env.reset(seed=0)
        observations, *_, infos = env.step({name: np.ones(4) for name in env.agents})
        assert env.observation_space("drone_0").contains(observations["drone_0"])
        assert infos["drone_1"].keys() == {"position", "attitude"}
        assert pybullet.isConnected(0)
    env.close()
    assert not pybullet.isConnected(0)


@needs_pybullet
def test_nothing_is_printed_where_json_goes(tmp_path):
    program = "import majorrl_envs; majorrl_envs.parallel_env('drones/flock', simulator='pybullet').reset()"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (0, "", [])
    assert "Warning" not in done.stderr


@needs_pybullet
def test_more_worlds_than_fit_are_refused(build):
    assert not find("drones/flock", {"simulator": "pybullet"}).light_copies
    with pytest.raises(InputError, match="Lower envs"):
        build(count=768)


@pytest.mark.parametrize("missing", ["gym_pybullet_drones", "pkg_resources"])
def test_a_missing_package_gets_the_install_command(monkeypatch, missing):
    monkeypatch.setattr(benchmark, "find_spec", lambda module: None if module == missing else object())
    with pytest.raises(InputError, match=f"needs {missing}.*pip install 'setuptools<81' git"):
        make("drones/flock", 1, simulator="pybullet")

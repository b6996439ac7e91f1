"""Multi-Agent MuJoCo against gymnasium-robotics' own wrapper."""

import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

import majorrl_envs
from majorrl_envs import benchmark
from majorrl_envs.errors import InputError
from majorrl_envs.inspection import inspect
from majorrl_envs.mujoco.task import SCENARIOS, parse
from majorrl_envs.registry import find, make
from majorrl_envs.shapes import check_step_shapes

mamujoco = pytest.importorskip("gymnasium_robotics", reason="needs the mujoco extra").mamujoco_v1


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs its warnings to a file here


def spec_of(scenario, **options):
    return find(f"mujoco/{scenario}", options).spec()


def started(scenario, seeds, **options):
    env = make(f"mujoco/{scenario}", len(seeds), **options)
    return env, env.reset(np.array(seeds))


def noise(env, *shape, seed=0):
    return np.random.default_rng(seed).normal(size=(*shape, *env.spec.used_slots.shape)).astype(np.float32)


def assert_same_view(view, row, observations, theirs):
    for ours, expected in zip(view.observations["vector"][row], observations.values(), strict=True):
        assert np.array_equal(ours[: len(expected)], expected.astype(np.float32))
        assert not ours[len(expected) :].any()
    assert np.array_equal(view.state[row], theirs.state().astype(np.float32))


DEEPER = ["HalfCheetah-6x1", "Ant-4x2", "Hopper-3x1", "Humanoid-9|8", "Reacher-2x1", "ManySegmentAnt-3x1"]


@pytest.mark.parametrize(
    ("scenario", "depth"),
    [*((name, 0) for name in SCENARIOS), *((name, 1) for name in DEEPER), ("Walker2d-2x3", 3)],
)
def test_a_whole_episode_equals_mamujoco(scenario, depth):
    theirs = mamujoco.parallel_env(*parse(scenario), agent_obsk=depth)
    if scenario == "Pusher-3p":  # upstream orders these two joints by their addresses in memory
        theirs.k_dicts[0][0][1:] = theirs.agent_action_partitions[0][:2]
    reach = theirs.single_agent_env.unwrapped.model.actuator_ctrlrange[0, 1]
    env, view = started(scenario, [3, 7], agent_obsk=depth)  # the first copy must leave no trace
    assert_same_view(view, 1, theirs.reset(seed=7)[0], theirs)
    assert [agent.name for agent in env.spec.agents] == theirs.possible_agents

    for actions in noise(env, 1000, 2):
        step = env.step(actions)
        controls = reach * actions[1].clip(-1, 1).astype(float)
        observations, rewards, terminated, truncated, _ = theirs.step(
            {
                agent.name: row[: agent.continuous]
                for agent, row in zip(env.spec.agents, controls, strict=True)
            }
        )
        assert step.rewards[1] == pytest.approx(list(rewards.values()), rel=1e-9, abs=1e-9)
        assert step.terminated[1].tolist() == list(terminated.values())
        assert step.truncated[1] == (truncated["agent_0"] and not terminated["agent_0"])
        assert step.ended[1] == (not theirs.agents)
        if step.ended[1]:
            check_step_shapes(step, env.spec, 2)
            assert_same_view(step.final, -1, observations, theirs)
            return
        assert_same_view(step.view, 1, observations, theirs)
    pytest.fail("The episode never ended.")


@pytest.mark.parametrize("depth", [0, 2])
def test_pushers_columns_mean_the_same_in_every_worker(depth):
    from majorrl_envs.mujoco.layout import Layout

    layouts = [Layout("Pusher", "3p", depth) for _ in range(12)]
    assert len({layout.observations.columns.tobytes() for layout in layouts}) == 1


def test_the_default_is_the_papers_local_view():
    spec = spec_of("HalfCheetah-6x1")
    assert (len(spec.agents), spec.observations["vector"].shape, spec.state_size) == (6, (7,), 17)
    assert not spec.observed_alike


def test_no_depth_keeps_the_team_and_shows_it_the_state():
    env, _ = started("Ant-4x2", [0], agent_obsk=None)
    view = env.step(noise(env, 1)).view
    assert np.array_equal(view.observations["vector"][0], view.state.repeat(4, axis=0))
    assert env.spec.observed_alike


def test_humanoids_agents_differ_in_size_under_either_spelling():
    spec = spec_of("Humanoid-9|8")
    assert spec == spec_of("Humanoid-9_8")
    assert [agent.continuous for agent in spec.agents] == [9, 8]


def test_ant_feels_its_contacts():
    env, _ = started("Ant-4x2", [0])
    forces = np.array([env.step(actions).view.state[0, 27:] for actions in noise(env, 30, 1)])
    assert np.abs(forces).max() == 1


def test_repeat_adds_up_ticks_and_stops_at_an_end():
    (held, _), (single, _) = started("Hopper-3x1", [1, 2]), started("Hopper-3x1", [2])
    actions, steps = noise(held, 2), []
    while not (steps and steps[-1].ended[0]):
        steps.append(single.step(actions[1:]))
    step = held.step(actions, repeat=500)
    assert step.rewards[1] == pytest.approx(sum(each.rewards[0] for each in steps))
    assert np.array_equal(step.final.state[1], steps[-1].final.state[0])
    assert np.array_equal(step.view.state[1], steps[-1].view.state[0])


def test_episodes_differ_and_reset_brings_back_the_first():
    env, first = started("Hopper-3x1", [5])
    assert not np.array_equal(env.step(noise(env, 1), repeat=1000).view.state, first.state)
    env.step(noise(env, 1))
    assert np.array_equal(env.reset(np.array([5])).state, first.state)


@pytest.mark.parametrize("scenario", ["Ant-4x2", "Humanoid-9_8", "Walker2d-2x3", "Reacher-2x1"])
def test_a_saved_row_goes_on_exactly_in_another_batch(scenario):
    env, _ = started(scenario, [1, 2, 3])
    for actions in noise(env, 15, 3):
        view = env.step(actions).view
    other = make(f"mujoco/{scenario}", 1)
    loaded = other.load_state_dict({name: array[1:2] for name, array in env.state_dict().items()})
    assert np.array_equal(loaded.observations["vector"], view.observations["vector"][1:2])
    for actions in noise(env, 60, 3, seed=1):
        step, twin = env.step(actions), other.step(actions[1:2])
        assert np.array_equal(step.rewards[1:2], twin.rewards)
        assert np.array_equal(step.view.state[1:2], twin.view.state)


def test_a_diverged_step_is_void_and_spares_the_other_copies():
    (env, _), (sound, _) = started("HalfCheetah-6x1", [1, 2]), started("HalfCheetah-6x1", [2])
    actions = noise(env, 2)
    env.step(actions), sound.step(actions[1:])
    state = env.state_dict()
    state["physics"][0, 12] = 1e12  # a velocity
    before = env.load_state_dict(state)
    step = env.step(actions)
    assert step.void.tolist() == step.ended.tolist() == step.truncated.tolist() == [True, False]
    assert not step.rewards[0].any()
    assert np.array_equal(step.final.state[0], before.state[0])
    assert np.array_equal(step.view.state[1], sound.step(actions[1:]).view.state[0])


def test_arrays_belong_to_the_caller():
    env, _ = started("HalfCheetah-2x3", [0])
    step = env.step(noise(env, 1))
    kept = astuple(step)
    env.step(noise(env, 1))
    np.testing.assert_equal(astuple(step), kept)


def test_check_and_pettingzoo_accept_it():
    report = inspect(find("mujoco/Humanoid-9_8", {}), steps=60)
    assert report["problems"] == report["warnings"] == []
    parallel_api_test(majorrl_envs.parallel_env("mujoco/Hopper-3x1"), num_cycles=60)


def test_loading_is_quiet_light_and_leaves_no_file(tmp_path):
    code = (
        "import sys, majorrl_envs.mujoco.task, majorrl_envs.registry as registry;"
        "assert 'mujoco' not in sys.modules;"
        "registry.make('mujoco/HalfCheetah-6x1', 1);"
        "assert not {'torch', 'numba'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr, list(tmp_path.iterdir())) == (0, "", "", [])


def test_segmented_bodies_write_nothing_into_the_package(monkeypatch):
    monkeypatch.setattr(mamujoco.parallel_env, "_create_base_gym_env", None)
    assert len(started("ManySegmentSwimmer-3x2", [0])[0].spec.agents) == 3


def test_coupled_half_cheetah_is_refused_while_upstream_cannot_run_it():
    with pytest.raises(IndexError):
        mamujoco.parallel_env("CoupledHalfCheetah", "1p1")
    with pytest.raises(InputError, match="cannot run CoupledHalfCheetah"):
        spec_of("CoupledHalfCheetah-1p1")


@pytest.mark.parametrize(
    ("scenario", "options", "message"),
    [
        ("Halfcheetah-6x1", {}, "Did you mean 'HalfCheetah-6x1'"),
        ("Ant-8x1", {}, "Unknown MuJoCo scenario"),
        ("ManySegmentAnt-0x2", {}, "Unknown MuJoCo scenario"),
        ("ManySegmentSwimmer-1x1", {}, "cannot run ManySegmentSwimmer with partition 1x1"),
        ("Ant-4x2", {"agent_obsk": -1}, "env.agent_obsk=-1"),
    ],
)
def test_bad_names_and_options_are_refused(scenario, options, message):
    with pytest.raises(InputError, match=message):
        spec_of(scenario, **options)


def test_bad_calls_are_refused():
    env, _ = started("Swimmer-2x1", [0])
    with pytest.raises(InputError, match="NaN"):
        env.step(noise(env, 1) * np.nan)
    with pytest.raises(InputError, match="no reset options"):
        env.reset(np.array([0]), {"positions": 1})


def test_a_missing_simulator_names_its_extra(monkeypatch):
    monkeypatch.setattr(benchmark, "find_spec", lambda module: None)
    with pytest.raises(InputError, match=r"pip install '\.\[mujoco\]'"):
        spec_of("Ant-4x2")

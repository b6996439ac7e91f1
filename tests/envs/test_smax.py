import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from majorrl.rollout.trajectory import team_reward, who_is_paid
from majorrl_envs import make, parallel_env
from majorrl_envs.errors import InputError
from majorrl_envs.random_play import random_actions
from majorrl_envs.registry import find
from majorrl_envs.shapes import check_step_shapes
from majorrl_envs.smax.startup import import_smax
from majorrl_envs.smax.tasks import MAPS

# Not importorskip, since importing all of jaxmarl takes seconds and replaces sys.stdout.
needs_jaxmarl = pytest.mark.skipif(
    not find_spec("jaxmarl"), reason="jaxmarl is not installed: pip install '.[smax]'"
)

COUNT = 4  # one size throughout, as each is compiled anew
STOP, FIRST_ATTACK = 4, 5
FACING = [[15, 10], [15, 16], [15, 22], [17, 10], [17, 16], [17, 22]]  # each marine has one foe in range


@pytest.fixture
def env():
    env = make("smax/3m", COUNT)
    env.reset(np.arange(COUNT))
    return env


def staged(env, health, step=0):
    """Marines face to face in every copy, with these healths: three allies', then three enemies'."""
    state = env.state_dict()
    state["unit_positions"][:], state["unit_health"][:], state["step"][:] = FACING, health, step
    state["unit_alive"] = state["unit_health"] > 0
    return env.load_state_dict(state)


def everyone(action):
    return np.full((COUNT, 3, 1), action, np.float32)


def play(env, view, steps):
    """Each copy takes its last legal action, and otherwise walks east."""
    seen = []
    for _ in range(steps):
        last = 7 - view.action_mask[..., ::-1].argmax(axis=-1)
        step = env.step(np.where(last > STOP, last, 1)[..., None].astype(np.float32))
        view = step.view
        seen.append(
            np.column_stack([view.observations["vector"][:, 0], view.state, step.rewards, step.ended])
        )
    assert np.stack(seen)[..., -1].any(axis=0).all()
    return np.stack(seen, axis=1)


def test_a_missing_simulator_names_its_command(monkeypatch):
    monkeypatch.setattr("majorrl_envs.benchmark.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install '\.\[smax\]'"):
        make("smax/3m", 1)


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="Did you mean '27m_vs_30m'"):
        make("smax/27m_vs_31m", 1)
    with pytest.raises(InputError, match="Unknown SMAX map 'MMM2'"):
        make("smax/MMM2", 1)
    with pytest.raises(InputError, match=r"env\.attack_mode='weakest'"):
        make("smax/3m", 1, attack_mode="weakest")


@needs_jaxmarl
def test_sizes_equal_those_of_jaxmarl():
    smax = import_smax()
    assert MAPS.keys() == smax.smax_env.MAP_NAME_TO_SCENARIO.keys()
    for name in MAPS:
        theirs = smax.HeuristicEnemySMAX(scenario=smax.map_name_to_scenario(name))
        task = find(f"smax/{name}", {})
        spec = task.spec()
        assert [agent.name for agent in spec.agents] == theirs.agents
        assert spec.observations["vector"].shape == (theirs.obs_size,)
        assert (spec.choices, spec.state_size) == ((theirs.num_ally_actions,), theirs.state_size)
        assert task.without_state().spec().state_size == 0


@needs_jaxmarl
def test_whole_episodes_equal_those_of_jaxmarl(env):
    smax = import_smax()
    import jax

    theirs = smax.HeuristicEnemySMAX(scenario=smax.map_name_to_scenario("3m"))

    def compare(view, row, observations, state):
        masks = theirs.get_avail_actions(state)
        own = [observations[agent] for agent in theirs.agents]
        np.testing.assert_allclose(view.observations["vector"][row], own, atol=1e-4)
        np.testing.assert_allclose(view.state[row], observations["world_state"], atol=1e-4)
        np.testing.assert_array_equal(view.action_mask[row], [masks[agent] for agent in theirs.agents])
        np.testing.assert_array_equal(view.present[row], state.state.unit_alive[:3])

    view, generator, key = env.reset(np.arange(COUNT) + 7), np.random.default_rng(0), jax.random.PRNGKey(7)
    for _ in range(3):
        key, draw = jax.random.split(key)
        observations, state = jax.device_get(theirs.reset(draw))
        done = False
        while not done:
            compare(view, 0, observations, state)
            actions = random_actions(env.spec, view, generator)
            key, draw = jax.random.split(key)
            by_agent = dict(zip(theirs.agents, actions[0, :, 0].astype(np.int32), strict=True))
            observations, state, rewards, dones, _ = jax.device_get(theirs.step_env(draw, state, by_agent))
            step, done = env.step(actions), dones["__all__"]
            check_step_shapes(step, env.spec, COUNT)
            assert step.ended[0] == done
            assert step.rewards[0] == pytest.approx(rewards["ally_0"] * view.present[0], abs=1e-6)
            view = step.view
        compare(step.final, 0, observations, state)


@needs_jaxmarl
def test_the_dead_are_absent_and_a_win_is_paid_once(env):
    view = staged(env, [45, 0, 45, 9, 0, 0])
    assert view.present.tolist() == view.acting.tolist() == [[True, False, True]] * COUNT
    step = env.step(everyone(FIRST_ATTACK))
    assert step.won.all()
    assert step.ended.all()
    assert not step.truncated.any()
    np.testing.assert_array_equal(step.terminated, view.present)
    assert team_reward(step.rewards, who_is_paid(view, step), "mean") == pytest.approx(1 + 9 / 45 / 3)
    assert step.view.present.all()


@needs_jaxmarl
def test_an_ally_that_falls_terminates_alone(env):
    staged(env, [1, 45, 45, 45, 45, 45])
    step = env.step(everyone(STOP))
    assert step.terminated.tolist() == (~step.view.present).tolist() == [[True, False, False]] * COUNT
    assert not (step.ended.any())
    assert not (step.won.any())
    assert not (env.step(everyone(STOP)).terminated.any())


@needs_jaxmarl
def test_killing_each_other_is_no_win(env):
    staged(env, [9, 0, 0, 9, 0, 0])
    step = env.step(everyone(FIRST_ATTACK))
    assert step.ended.all()
    assert not step.won.any()
    assert not step.truncated.any()
    assert step.rewards[:, 0] == pytest.approx(9 / 45 / 3)


@needs_jaxmarl
def test_a_time_out_is_a_truncation_with_the_last_view(env):
    staged(env, 45, step=[99, 100, 99, 100])  # jaxmarl looks at the clock before it moves it on
    step = env.step(everyone(STOP))
    assert step.truncated.tolist() == step.ended.tolist() == [False, True, False, True]
    assert not step.terminated.any()
    assert not step.won.any()
    own_health = -10
    assert step.final.observations["vector"][..., own_health] == pytest.approx(36 / 45)
    assert step.view.observations["vector"][1, :, own_health] == pytest.approx(1)

    staged(env, [45, 0, 0, 9, 0, 0], step=100)
    step = env.step(everyone(FIRST_ATTACK))
    assert step.won.all()
    assert not step.truncated.any()


@needs_jaxmarl
def test_a_held_action_ends_with_its_episode(env):
    staged(env, [[45, 0, 0, 9, 0, 0]] + [[45] * 6] * 3)
    start, actions = env.state_dict(), everyone(FIRST_ATTACK)
    singles = [env.step(actions) for _ in range(3)]
    env.load_state_dict(start)
    held = env.step(actions, repeat=3)
    assert held.won.tolist() == held.ended.tolist() == [True, False, False, False]
    np.testing.assert_array_equal(held.rewards[0], singles[0].rewards[0])
    np.testing.assert_array_equal(held.rewards[1:], sum(step.rewards[1:] for step in singles))
    np.testing.assert_array_equal(held.final.state, singles[0].final.state)
    np.testing.assert_array_equal(held.view.state, [singles[0].view.state[0], *singles[2].view.state[1:]])


@needs_jaxmarl
def test_a_copy_follows_from_its_own_seed(env):
    first = play(env, env.reset(np.array([1, 2**63 - 1, 2**32 + 1, 3])), 40)
    second = play(env, env.reset(np.array([2**63 - 1, 8, 9, 1])), 40)
    np.testing.assert_array_equal(first[[0, 1]], second[[3, 0]])
    assert not np.array_equal(first[0], first[2])


@needs_jaxmarl
def test_saved_rows_go_on_exactly_in_another_batch(env):
    for _ in range(5):
        view = env.step(everyone(1)).view
    state, other = env.state_dict(), make("smax/3m", COUNT)
    expected = play(env, view, 40)
    restored = other.load_state_dict({name: rows[::-1] for name, rows in state.items()})
    np.testing.assert_array_equal(restored.observations["vector"][::-1], view.observations["vector"])
    np.testing.assert_array_equal(play(other, restored, 40)[::-1], expected)


@needs_jaxmarl
def test_pettingzoo_gets_masks_and_state():
    env = parallel_env("smax/3m")
    observations, _ = env.reset(seed=0)
    assert observations["ally_0"]["action_mask"].tolist() == [1] * 5 + [0] * 3
    assert env.state().shape == (72,)


@needs_jaxmarl
def test_it_starts_late_silently_and_on_the_cpu():
    code = """
import sys
from majorrl_envs.registry import find
from majorrl_envs.smax.startup import import_smax
find("smax/3m", {}).spec()
assert "jax" not in sys.modules
import_smax()
assert sys.modules["jax"].config.jax_platforms == "cpu"
assert not {"jaxmarl", "jaxmarl.environments", "matplotlib"} & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@needs_jaxmarl
def test_the_picture_of_a_won_battle_has_no_enemy_left(env):
    def enemy_pixels():
        return (env.render(0) == (0xFF, 0x7B, 0x72)).all(axis=2).sum()

    staged(env, [45, 45, 45, 1, 0, 0])
    assert enemy_pixels() > 100
    assert env.step(everyone(FIRST_ATTACK), repeat=4).won.all()
    assert enemy_pixels() == 0
    env.step(everyone(STOP))
    assert enemy_pixels() > 300

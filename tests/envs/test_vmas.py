import random
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from pettingzoo.test import parallel_api_test

import majorrl
from majorrl_envs import make, parallel_env
from majorrl_envs.errors import InputError
from majorrl_envs.random_play import random_actions
from majorrl_envs.registry import find
from majorrl_envs.shapes import check_step_shapes

needs_vmas = pytest.mark.skipif(not find_spec("vmas"), reason="vmas is not installed: pip install '.[vmas]'")


def started(scenario, count, **options):
    env = make(f"vmas/{scenario}", count, **options)
    return env, env.reset(np.arange(count))


def still(env, count):
    return np.zeros((count, *env.spec.used_slots.shape), np.float32)


def vectors(view):
    return view.observations["vector"]


def reach_goals(env, row):
    """Ends a copy of navigation on its next step."""
    for agent in env._world.agents:
        agent.state.pos.numpy()[row] = agent.goal.state.pos.numpy()[row]


def test_a_missing_simulator_names_its_command(monkeypatch):
    monkeypatch.setattr("majorrl_envs.benchmark.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install '\.\[vmas\]'"):
        make("vmas/balance", 1)


@needs_vmas
@pytest.mark.parametrize("continuous", [True, False])
@pytest.mark.parametrize("scenario", ["simple_spread", "simple_world_comm", "navigation", "give_way"])
def test_outputs_equal_those_of_vmas(scenario, continuous):
    import vmas

    env, view = started(scenario, 3, continuous_actions=continuous, max_steps=6)
    theirs = vmas.make_env(scenario, 3, continuous_actions=continuous)
    torch_state = env._isolated._states[0]
    with env._isolated():
        env._world.reset()
    with torch.random.fork_rng(devices=[]):
        torch.set_rng_state(torch_state)
        theirs.scenario.env_reset_world_at(None)

    generator = np.random.default_rng(0)
    for _ in range(6):
        actions = random_actions(env.spec, view, generator) * (2 if continuous else 1)
        native = []
        for own, space in zip(actions.swapaxes(0, 1), theirs.action_space, strict=True):
            if continuous:
                own = space.low + (own[:, : space.shape[0]].clip(-1, 1) + 1) / 2 * (space.high - space.low)
            native.append(torch.tensor(own))
        observations, rewards, _, _ = theirs.step(native)
        step = env.step(actions)
        check_step_shapes(step, env.spec, 3)
        np.testing.assert_allclose(step.rewards, np.stack(rewards, axis=1), atol=1e-5)
        for ours, own in zip(vectors(step.final or step.view).swapaxes(0, 1), observations, strict=True):
            np.testing.assert_allclose(ours[:, : own.shape[1]], own, atol=1e-5)
            assert not ours[:, own.shape[1] :].any()
    assert step.truncated.all()
    assert not step.terminated.any()
    assert not np.array_equal(vectors(step.final), vectors(step.view))


@needs_vmas
def test_a_finished_copy_terminates_and_restarts_alone():
    (env, _), (twin, _) = (started("navigation", 3, max_steps=2, collisions=False) for _ in range(2))
    reach_goals(env, 1)
    step, undisturbed = env.step(still(env, 3)), twin.step(still(env, 3))
    assert step.ended.tolist() == step.terminated.all(axis=1).tolist() == [False, True, False]
    assert not step.truncated.any()
    gaps = slice(4, 6)
    assert not vectors(step.final)[..., gaps].any()
    assert vectors(step.view)[1, :, gaps].all()
    np.testing.assert_array_equal(vectors(step.view)[[0, 2]], vectors(undisturbed.view)[[0, 2]])

    reach_goals(env, 0)  # on the last step, which makes it no time-out
    step = env.step(still(env, 3))
    assert (step.ended.tolist(), step.truncated.tolist()) == ([True, False, True], [False, False, True])


@needs_vmas
def test_a_held_action_stops_counting_when_its_episode_ends():
    (env, _), (twin, _) = (started("navigation", 2, collisions=False) for _ in range(2))
    reach_goals(env, 0)
    reach_goals(twin, 0)
    actions = still(env, 2) + 0.1
    held, singles = env.step(actions, repeat=3), [twin.step(actions) for _ in range(3)]
    assert held.ended.tolist() == [True, False]
    assert held.terminated[0].all()
    np.testing.assert_array_equal(held.rewards[0], singles[0].rewards[0])
    np.testing.assert_array_equal(held.rewards[1], sum(step.rewards[1] for step in singles))
    np.testing.assert_array_equal(vectors(held.final), vectors(singles[0].final))
    np.testing.assert_array_equal(vectors(held.view)[0], vectors(singles[0].view)[0])
    np.testing.assert_array_equal(vectors(held.view)[1], vectors(singles[2].view)[1])


@needs_vmas
def test_copies_that_end_together_restart_in_one_call():
    env, _ = started("simple_spread", 4, max_steps=1)
    env._world.reset_at = None
    assert env.step(still(env, 4)).ended.all()


@needs_vmas
def test_seeds_fix_a_batch_whatever_else_draws_numbers():
    def play(env, seeds, between):
        views = [env.reset(np.array(seeds))]
        for _ in range(5):
            between()
            views.append(env.step(still(env, 2)).view)
        return np.stack([vectors(view) for view in views])

    (env, _), (other, _) = (started("simple_spread", 2, max_steps=2) for _ in range(2))
    first = play(env, [2**63 - 1, 5], lambda: None)
    again = play(env, [2**63 - 1, 5], lambda: (torch.rand(1), other.step(still(other, 2))))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, play(env, [2**63 - 1, 6], lambda: None))


@needs_vmas
def test_the_callers_generators_and_threads_are_left_alone():
    def surroundings():
        numpy_state = np.random.get_state()[1].tolist(), np.random.get_state()[2]
        return torch.get_rng_state().tolist(), numpy_state, random.getstate(), torch.get_num_threads()

    before = surroundings()
    env, _ = started("het_mass", 2, max_steps=1)  # it draws from NumPy's too
    env.step(still(env, 2))
    with pytest.raises(InputError):
        started("balance", 1, n_agents=1)
    assert surroundings() == before


@needs_vmas
def test_agents_of_different_sizes_are_padded():
    spec = find("vmas/simple_speaker_listener", {}).spec()
    assert [agent.continuous for agent in spec.agents] == [5, 2]
    assert spec.observations["vector"].shape == (11,)
    assert not spec.observed_alike
    assert find("vmas/simple_spread", {"n_agents": 5}).spec().observed_alike


@needs_vmas
def test_a_dict_observation_becomes_parts():
    env, view = started("football", 2, dict_obs=True)
    own = env._world.scenario.observation(env._world.agents[1])
    assert own.keys() == view.observations.keys()
    for name, part in view.observations.items():
        np.testing.assert_array_equal(part[:, 1], own[name])


@needs_vmas
@pytest.mark.parametrize(
    ("scenario", "options", "message"),
    [
        ("simple_sprad", {}, "Did you mean 'simple_spread'"),
        ("simple_spread", {"n_agent": 4}, "Did you mean 'env.n_agents'"),
        ("simple_spread", {"max_step": 4}, "Did you mean 'env.max_steps'"),
        ("simple_spread", {"seed": 4}, "Unknown key 'env.seed'"),
        ("simple_spread", {"n_agents": "many"}, "cannot be built with env.n_agents='many'"),
        ("simple_spread", {"n_agents": 0}, "no agents"),
        ("simple_spread", {"max_steps": 0}, "env.max_steps=0"),
    ],
)
def test_bad_input_is_refused(scenario, options, message):
    with pytest.raises(InputError, match=message):
        find(f"vmas/{scenario}", options).spec()


@needs_vmas
def test_it_loads_late_and_silently():
    code = (
        "import sys; from majorrl_envs.registry import find\n"
        "task = find('vmas/simple', {}); task.source(); assert 'torch' not in sys.modules; task.spec()"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@needs_vmas
def test_it_trains_and_the_policy_plays_through_pettingzoo(tmp_path):
    task, options = "vmas/simple_tag", {"max_steps": 5, "num_adversaries": 2}
    sizes = {"steps": 32, "envs": 4, "horizon": 8, "minibatches": 1, "eval_episodes": 4, "workers": 0}
    run = majorrl.train(task, algo="mappo", env=options, out=tmp_path, tracking=False, quiet=True, **sizes)
    env = parallel_env(task, **options)
    parallel_api_test(env, num_cycles=10)
    observations, _ = env.reset(seed=0)
    assert len(env.step(majorrl.load(run.path).act(observations))[1]) == 3

import subprocess
import sys

import numpy as np
import pytest

import majorrl
import majorrl_envs


@pytest.fixture(scope="module")
def flock():
    settings = {
        "envs": 4,
        "horizon": 8,
        "minibatches": 2,
        "steps": 64,
        "action_repeat": 8,
        "eval_episodes": 0,
    }
    return majorrl.train("drones/flock", workers=0, tracking=False, quiet=True, **settings).path


def test_a_loaded_policy_ticking_through_pettingzoo_earns_what_evaluation_reports(flock):
    policy, env = majorrl.load(flock), majorrl_envs.parallel_env("drones/flock")
    observations, _ = env.reset(seed=0)
    policy.reset()
    total = 0.0
    while env.agents:
        actions = policy.act(observations, greedy=True)
        assert all(env.action_space(name).contains(action) for name, action in actions.items())
        observations, rewards, *_ = env.step(actions)
        total += rewards["drone_0"]
    assert total == pytest.approx(majorrl.eval(flock, episodes=1, greedy=True)["return"], rel=1e-6)


def test_an_action_is_held_until_its_ticks_pass_or_the_policy_is_reset(flock):
    policy, (observations, _) = majorrl.load(flock), majorrl_envs.parallel_env("drones/flock").reset()
    policy.reset(seed=1)
    actions = [tuple(policy.act(observations)["drone_2"]) for _ in range(9)]
    assert len(set(actions[:8])) == 1
    assert actions[8] != actions[0]
    policy.reset(seed=1)
    assert tuple(policy.act(observations)["drone_2"]) == actions[0]


@pytest.mark.parametrize(
    ("observations", "message"),
    [
        ({"drone_9": np.zeros((48, 64, 3))}, "Unknown agent 'drone_9'"),
        ({"drone_1": np.zeros((48, 64))}, r"drone_1.*\(48, 64\)"),
        ({"drone_1": np.full((48, 64, 3), np.nan)}, "drone_1.*not finite"),
        ({"drone_1": np.full((48, 64, 3), 0.5)}, "drone_1.*0 to 255"),
    ],
)
def test_a_wrong_observation_is_named(flock, observations, message):
    with pytest.raises(majorrl.InputError, match=message):
        majorrl.load(flock).act(observations)


def test_loading_needs_no_ray_and_no_simulator(flock):
    script = (
        "import sys, majorrl; majorrl.load(sys.argv[1]); print({'ray', 'numba', 'mlflow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, flock], text=True) == "set()\n"


def test_a_mixed_team_gets_native_actions_within_its_masks(toy):
    policy = majorrl.load(majorrl.train(**toy, steps=128, workers=0, eval_episodes=0).path)
    vector = np.zeros(4, dtype=np.float32)
    observations = {
        "picker": {"vector": vector, "action_mask": np.array([0, 0, 0, 1], dtype=np.int8)},
        "visitor": {"vector": vector, "action_mask": np.array([0, 1, 0], dtype=np.int8)},
    }
    for _ in range(20):
        actions = policy.act(observations)
        assert (actions["picker"], actions["visitor"][0], actions["visitor"][1].shape) == (3, 1, (1,))
    assert actions.keys() == policy.value(observations).keys() == {"picker", "visitor"}

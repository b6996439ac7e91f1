import subprocess
import sys

import numpy as np
import pytest

from majorrl_envs import InputError, make
from majorrl_envs.drones.rewards import team_reward
from majorrl_envs.drones.starts import start_positions
from majorrl_envs.registry import find

POSITIONS = np.array([[1.0, 2.0, 3.0], [0.0, 4.0, 2.0], [3.0, 7.0, 6.0]])


@pytest.mark.parametrize(
    ("name", "options", "cost"),
    [
        ("flock", {}, (1 + 4 + 4) + 4 + 9),
        ("flock", {"follow": "z"}, (1 + 4 + 4) + 1 + 16),
        ("leader-follower", {}, (1 + 4 + 6.25) + (1 + 9) / 3),
        ("meetup", {}, 2 * (4 + 25 + 9)),  # the middle drone is its own partner
    ],
)
def test_rewards_match_values_worked_by_hand(name, options, cost):
    gaps = np.array(find(f"drones/{name}", {"drones": 3, **options}).gaps())
    assert team_reward(gaps, POSITIONS) == pytest.approx(-cost)


def test_every_agent_is_paid_the_team_reward_for_each_tick():
    env = make("drones/flock", 1, observation="none")
    env.reset(np.array([0]))
    rewards = env.step(np.zeros((1, 4, 4)), repeat=1000).rewards
    assert rewards == pytest.approx(np.full((1, 4), -242 * (0.8875**2 + 3 * 0.1588**2)))


def test_random_starts_fill_their_box_and_never_overlap():
    seeds = np.arange(300)
    positions = start_positions("random", 8, seeds, seeds * 0)
    offsets = positions - 0.1588 * np.arange(8)[:, None] * (1, 1, 0)
    assert offsets.min(axis=(0, 1)) == pytest.approx([-0.3, -0.3, 0.3], abs=0.01)
    assert offsets.max(axis=(0, 1)) == pytest.approx([0.3, 0.3, 1.7], abs=0.01)
    first, second = np.triu_indices(8, 1)
    assert np.linalg.norm(positions[:, first] - positions[:, second], axis=-1).min() > np.hypot(0.12, 0.025)


def test_each_seed_and_episode_has_a_start_of_its_own():
    positions = start_positions("random", 4, np.array([0, 0, 1, 1, 0]), np.array([0, 1, 0, 1, 1]))
    assert len(np.unique(positions, axis=0)) == 4
    assert np.array_equal(positions[1], positions[4])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("flock", {"drones": 0}),
        ("flock", {"drones": 65}),
        ("flock", {"observation": "sonar"}),
        ("flock", {"simulator": "gazebo"}),
        ("meetup", {"follow": "z"}),
    ],
)
def test_a_bad_option_is_named(name, options):
    with pytest.raises(InputError, match=f"env.{next(iter(options))}"):
        make(f"drones/{name}", 1, **options)


def test_checking_a_task_loads_no_simulator():
    program = (
        "import sys, majorrl_envs.registry as registry; registry.find('drones/flock', {}).spec();"
        "print(sorted({'numba', 'gymnasium', 'pettingzoo'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"

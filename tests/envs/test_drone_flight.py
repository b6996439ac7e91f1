import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from majorrl_envs import make
from majorrl_envs.drones import algebra, body

RESTING_HEIGHT = 0.0135
UP, DOWN = (0, 0, 1, 1), (0, 0, -1, 1)


def fly(positions, plan, attitudes=None):
    """Each drone's kinematics after every tick of a plan of (actions, ticks)."""
    env = make("drones/flock", 1, drones=len(positions), observation="state")
    attitudes = np.zeros((len(positions), 3)) if attitudes is None else attitudes
    env.reset(np.array([0]), {"positions": positions, "attitudes": attitudes})
    steps = [env.step(np.array([actions])) for actions, ticks in plan for _ in range(ticks)]
    return np.array([step.view.observations["vector"][0] for step in steps])


def as_scipy(rotation):
    return Rotation.from_quat([*rotation[1], rotation[0]])


@pytest.mark.parametrize("seed", range(5))
def test_rotations_agree_with_scipy(seed):
    random = np.random.default_rng(seed)
    attitude, angles = random.uniform(-1, 1, 3) * (3, 1.5, 3), random.uniform(-0.4, 0.4, 3)
    rotation, expected = algebra.rotation_of(attitude), Rotation.from_euler("xyz", attitude)
    assert np.transpose(algebra.axes_of(rotation)) == pytest.approx(expected.as_matrix())
    assert algebra.attitude_of(algebra.axes_of(rotation)) == pytest.approx(attitude)
    turned = as_scipy(algebra.turn(rotation, angles))
    assert turned.approx_equal(Rotation.from_rotvec(angles) * expected, atol=1e-6)


def test_a_substep_follows_eulers_equations():
    pose, spin, stale_axis = Rotation.from_euler("xyz", [0.3, -0.5, 1.0]), [3.0, -4.0, 12.0], [0.6, 0.0, 0.8]
    drone = np.zeros(body.FIELDS)
    drone[body.ROTATION :][:4] = np.roll(pose.as_quat(), 1)
    drone[body.SPIN :][:3], drone[body.THRUST_AXIS :][:3] = spin, stale_axis
    drone[body.LEVERAGE], drone[body.YAW_TORQUE], drone[body.THRUST] = 1e-4, 2e-4, 0.27
    body.accelerate(drone)

    inertia = pose.as_matrix() @ np.diag([1.4e-5, 1.4e-5, 2.17e-5]) @ pose.as_matrix().T
    torque = np.cross(pose.apply([1e-4, 0, 0]), stale_axis) + 2e-4 * np.array(stale_axis)
    change = np.linalg.solve(inertia, torque - np.cross(spin, inertia @ spin)) - 0.04 * 14 * np.array(spin)
    assert drone[body.SPIN :][:3] == pytest.approx(spin + change / 240)
    assert drone[body.VELOCITY :][:3] == pytest.approx(np.array([6, 0, 8 - 9.8]) / 240)


def test_the_first_tick_of_a_climb_matches_a_value_worked_by_hand():
    # 0.5 x 0.25 N beyond the weight for five substeps, less a little damping.
    gained = 0.125 / 0.027 / 240
    kinematics = fly([(0, 0, 1)], [([UP], 1)])[0, 0]
    assert kinematics[8] == pytest.approx(5 * gained, rel=1e-3)
    assert kinematics[2] - 1 == pytest.approx((1 + 2 + 3 + 4 + 5) * gained / 240, rel=1e-3)


def test_a_climb_follows_its_differential_equation():
    def slope(_, state):
        speed = state[1]
        return speed, 0.5 * (0.25 - speed) / 0.027 - 0.04 * (1 + speed) * speed

    height, speed = solve_ivp(slope, (0, 5), (1, 0), rtol=1e-8).y[:, -1]
    last = fly([(0, 0, 1)], [([UP], 240)])[-1, 0]
    assert last[2] == pytest.approx(height, abs=0.005)
    assert last[8] == pytest.approx(speed, rel=1e-4)


@pytest.mark.parametrize("yaw", [0.0, 2.0])
@pytest.mark.parametrize(
    ("action", "velocity"), [((0.3, -0.4, 0, -0.8), (0.12, -0.16, 0)), ((0, 0, 0, 1), (0, 0, 0))]
)
def test_an_action_is_a_world_direction_and_a_speed(action, velocity, yaw):
    kinematics = fly([(0, 0, 1)], [([action], 240)], attitudes=[(0, 0, yaw)])
    assert kinematics[48:, 0, 6:9].mean(axis=0) == pytest.approx(velocity, abs=0.02)


def test_actions_are_clipped_before_the_direction_is_taken():
    wild, clipped = (fly([(0, 0, 1)], [([action], 20)]) for action in [(9, 0.5, -np.inf, 4), (1, 0.5, -1, 1)])
    assert np.array_equal(wild, clipped)


def test_a_drone_lands_is_held_by_friction_and_takes_off():
    path = fly([(0, 0, 0.1)], [([DOWN], 48), ([(0.1, 0, -1, 1)], 48), ([UP], 48)])[:, 0, :3]
    assert path[:, 2].min() > RESTING_HEIGHT - 0.001
    assert path[95] == pytest.approx([0, 0, RESTING_HEIGHT], abs=0.001)
    assert path[-1, 2] == pytest.approx(0.25, abs=0.02)


def test_drones_flying_at_each_other_stop_rim_to_rim():
    paths = fly([(0, 0, 1), (0.3, 0, 1)], [([(1, 0, 0, 1), (-1, 0, 0, 1)], 60)])[..., :3]
    assert np.linalg.norm(paths[:, 0] - paths[:, 1], axis=-1).min() == pytest.approx(0.122, abs=0.003)


def test_a_drone_pushes_the_one_below_down_at_half_its_speed():
    last = fly([(0, 0, 1), (0, 0, 1.1)], [([(0, 0, 0, 0), DOWN], 96)])[-1]
    assert last[1, 2] - last[0, 2] == pytest.approx(0.027, abs=0.001)
    assert last[:, 8] == pytest.approx([-0.125, -0.125], abs=0.005)


def test_tumbling_and_overlapping_drones_stay_finite_and_above_the_floor():
    random = np.random.default_rng(0)
    env = make("drones/meetup", 16, drones=8, observation="state")
    positions = random.uniform(0, 0.15, (16, 8, 3))
    positions[0] = 0
    env.reset(np.arange(16), {"positions": positions, "attitudes": random.uniform(-4, 4, (16, 8, 3))})
    for _ in range(24):
        view = env.step(random.uniform(-1, 1, (16, 8, 4)), repeat=10).view
        assert np.isfinite(view.state).all()
    assert view.info["position"][..., 2].min() > 0.01

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from majorrl_envs import make
from majorrl_envs.drones import scene
from majorrl_envs.drones.sensors import drone_labels, encode_depth

SKY, FLOOR, FIRST_DRONE = 0, 32, 255
EYE = np.array([0, 0, 0.0397])


def look(observation, positions, attitudes=None, ticks=0):
    """The first drone's frame."""
    env = make("drones/flock", 1, drones=len(positions), observation=observation)
    attitudes = np.zeros((len(positions), 3)) if attitudes is None else attitudes
    view = env.reset(np.array([0]), {"positions": positions, "attitudes": attitudes})
    if ticks:
        view = env.step(np.zeros((1, len(positions), 4)), ticks).view
    return view.observations["camera"][0, 0].squeeze()


def rays(attitude):
    """Every pixel's ray in world coordinates, scaled to a depth of one."""
    forward = 1000 * Rotation.from_euler("xyz", attitude).apply([1, 0, 0]) - EYE
    forward /= np.linalg.norm(forward)
    right = np.cross(forward, [0, 0, 1]) / np.hypot(*forward[:2])
    row, column = np.mgrid[:48, :64][..., None]
    return forward + (right * (column / 32 - 1) + np.cross(right, forward) * (1 - (row + 1) / 24)) / 3**0.5


def test_depth_bytes_match_values_worked_by_hand():
    assert encode_depth(np.array([0.25, 2, 4, 1000])).tolist() == [204, 85, 51, 0]


@pytest.mark.parametrize("drones", [1, 4, 37, 64])
def test_drone_labels_are_distinct_from_all_others(drones):
    labels = drone_labels(drones)
    assert len(set(labels)) == drones
    assert labels.min() >= 128


@pytest.mark.parametrize("attitude", [(0, 0, 0), (0.4, 0.3, 2.0), (-0.2, -0.2, -1.0)])
def test_the_floor_is_a_chequerboard_at_the_depth_of_each_ray(attitude):
    position = np.array([5.3, -4.6, 0.8])
    rgb, depth, labels = (look(kind, [position], [attitude]) for kind in ("rgb", "depth", "segmentation"))
    directions = rays(attitude)
    distance = -(position + EYE)[2] / directions[..., 2]
    hit = (position + directions * distance[..., None])[..., :2]
    floor, background = (distance > 0) & (np.abs(hit).max(axis=-1) < 100), labels <= FLOOR
    assert np.array_equal(labels[background], FLOOR * floor[background])
    assert (rgb[labels == SKY] == 255).all()
    seen = labels == FLOOR
    assert np.array_equal(rgb[seen, 2] > rgb[seen, 0], np.floor(hit[seen]).sum(axis=-1) % 2 == 1)
    assert np.abs(depth[seen] - 255 / (1 + distance[seen])).max() < 0.501


@pytest.mark.parametrize(
    ("x", "yaw", "whites"), [(-5.0, np.pi, {239}), (5.0, 0.0, {222}), (-0.5, 0.0, {222, 239})]
)
def test_the_floor_is_lit_towards_the_sun_shaded_away_from_it_and_striped_between(x, yaw, whites):
    pose = [(x, 0.3, 0.2)], [(0, 0.5, yaw)]
    floor = look("rgb", *pose)[look("segmentation", *pose) == FLOOR]
    assert set(floor[floor[:, 0] == floor[:, 2], 0].tolist()) == whites


@pytest.mark.parametrize("seed", range(8))
def test_drones_cover_the_pixels_that_testing_every_ray_finds(seed):
    random = np.random.default_rng(seed)
    attitudes = random.uniform(-1, 1, (6, 3)) * (0.5, 0.5, 3)
    directions, own = rays(attitudes[0]), np.array([[20.0, 20.0, 5.0]])
    towards = directions[random.choice([0, 20, 47], 5), random.choice([0, 30, 63], 5)]
    positions = np.vstack([own, own + EYE + towards * random.uniform(0.04, 0.4, (5, 1))])

    nearest, expected = np.full((48, 64), np.inf), np.zeros((48, 64))
    for label, position, attitude in zip(drone_labels(6), positions, attitudes, strict=True):
        pose = Rotation.from_euler("xyz", attitude)
        for box in scene.DRONE:
            axes = (pose * Rotation.from_euler("z", np.arctan2(box[7], box[6]))).as_matrix()
            centre = (position + pose.apply(box[:3]) - own[0] - EYE) @ axes
            faces = np.array([centre - box[3:6], centre + box[3:6]])[:, None, None] / (directions @ axes)
            enter, leave = faces.min(axis=0).max(axis=-1), faces.max(axis=0).min(axis=-1)
            hit = (enter >= 0.0397) & (enter <= leave) & (enter < nearest)
            nearest[hit], expected[hit] = enter[hit], label

    labels = look("segmentation", positions, attitudes)
    assert len(np.unique(expected)) > 2
    assert np.array_equal(np.where(labels > 127, labels, 0), expected)


def test_a_level_drone_sees_its_own_rotors_in_the_lower_corners():
    own = look("segmentation", [(0, 0, 1)]) == FIRST_DRONE
    assert own[47, 4]
    assert own[46, 57]
    assert not own[:43].any()
    assert not own[:, 18:46].any()
    assert (look("rgb", [(0, 0, 1)])[own] == 76).all()


@pytest.mark.parametrize(
    ("label", "place"), [(56, (1, 0)), (72, (0, 1)), (88, (-0.98, -0.02)), (104, (0.07, -0.95))]
)
def test_each_object_stands_in_its_place_and_falls_to_the_floor(label, place):
    pose = [(place[0] - 0.4, place[1], 0.06)]
    before, after = (np.argwhere(look("segmentation", pose, ticks=ticks) == label) for ticks in (0, 21))
    assert before.mean(axis=0) == pytest.approx([23, 32], abs=3)
    assert after.mean(axis=0) == pytest.approx([31, 32], abs=3)

from dataclasses import asdict

import numpy as np
import pytest
from numpy.testing import assert_equal

from majorrl_envs import InputError, make

SEEDS = np.array([5, 6, 7])


def started(seeds=SEEDS, **options):
    env = make("drones/flock", len(seeds), start="random", **options)
    return env, env.reset(seeds)


def some_actions(seed, drones=4):
    return np.random.default_rng(seed).uniform(-1, 1, (len(SEEDS), drones, 4)).astype(np.float32)


@pytest.mark.parametrize("drones", [1, 64])
@pytest.mark.parametrize("observation", ["rgb", "depth", "segmentation", "state", "none"])
def test_views_match_the_spec(observation, drones):
    env, _ = started(observation=observation, drones=drones)
    view = env.step(some_actions(0, drones)).view
    found = {name: (array.shape, array.dtype) for name, array in view.observations.items()}
    assert found == {
        name: ((3, drones, *part.shape), part.dtype) for name, part in env.spec.observations.items()
    }
    assert view.state.shape == (3, env.spec.state_size)
    assert_equal(view.state.reshape(3, drones, 12)[..., :6], np.dstack([*view.info.values()]))


@pytest.mark.parametrize("repeat", [7, 8])
def test_a_held_action_equals_single_steps_bit_for_bit(repeat):
    (held, _), (single, _) = started(), started()
    for decision in range(40):
        step, total = held.step(some_actions(decision), repeat), 0
        for _ in range(repeat):
            last = single.step(some_actions(decision))
            total += last.rewards
            if last.ended.all():
                break
        assert_equal(asdict(step), asdict(last) | {"rewards": total})


def test_frames_are_taken_at_reset_and_after_odd_ticks():
    env, view = started()
    views = [view] + [env.step(some_actions(0)).view for _ in range(6)]
    changed = np.diff([view.observations["camera"] for view in views], axis=0).any(axis=(1, 2, 3, 4, 5))
    assert changed.tolist() == [True, False, True, False, True, False]


def test_an_episode_is_truncated_after_242_ticks_and_the_next_begins():
    env, first = started()
    before = env.step(some_actions(0), 241)
    assert not before.ended.any()
    assert before.final is None
    last = env.step(some_actions(0))
    assert last.ended.all()
    assert last.truncated.all()
    assert not last.terminated.any()
    assert_equal(last.final.observations, before.view.observations)
    assert 0 < np.abs(last.final.info["position"] - before.view.info["position"]).max() < 0.02
    assert not last.view.state.reshape(3, 4, 12)[..., 3:].any()
    assert (last.view.info["position"] != first.info["position"]).all()


def test_a_copy_does_not_depend_on_its_batch():
    (together, _), (alone, _) = started(), started(SEEDS[2:])
    for decision in range(8):
        actions = some_actions(decision)
        one, other = together.step(actions, 100), alone.step(actions[2:], 100)
        assert_equal(one.view.observations["camera"][2:], other.view.observations["camera"])
        assert_equal(one.rewards[2:], other.rewards)


@pytest.mark.parametrize("ticks", [1, 10])
def test_saved_rows_replay_exactly_in_another_batch(ticks):
    (env, _), (other, _) = started(), started(SEEDS[:2] + 50)
    other.step(some_actions(1)[:2], ticks)  # it now holds frames of the same tick, from other flights
    env.step(some_actions(0), 242)
    view = env.step(some_actions(0), ticks).view
    state, rows = env.state_dict(), [2, 0]
    assert sum(array.nbytes for array in state.values()) < 4000

    loaded = other.load_state_dict({name: array[rows] for name, array in state.items()})
    assert_equal(loaded.observations["camera"], view.observations["camera"][rows])
    for decision in range(6):
        actions = some_actions(decision)
        assert_equal(other.step(actions[rows], 70).view.state, env.step(actions, 70).view.state[rows])


def test_copies_at_different_ticks_end_apart():
    env, _ = started()
    state = env.state_dict()
    state["tick"][1] = 240
    env.load_state_dict(state)
    step = env.step(some_actions(0), 8)
    assert step.ended.tolist() == [False, True, False]
    assert step.final.observations["camera"].shape == (1, 4, 48, 64, 3)
    assert np.abs(step.final.info["position"] - state["drones"][1, :, :3]).max() < 0.01
    assert env.state_dict()["tick"].tolist() == [8, 0, 8]


def test_returned_arrays_belong_to_the_caller():
    (env, _), (untouched, _) = started(), started()
    view = env.step(some_actions(0)).view
    for array in (*view.observations.values(), *view.info.values(), view.state, view.present, view.acting):
        array[...] = 0
    assert_equal(asdict(env.step(some_actions(0)).view), asdict(untouched.step(some_actions(0), 2).view))


def test_chosen_poses_start_one_episode():
    env = make("drones/meetup", 1, drones=2)
    poses = {"positions": [(1, 2, 3), (0, 0, 0.5)], "attitudes": [(0.1, -0.2, 3), (0, 0, 0)]}
    info = env.reset(np.array([0]), poses).info
    assert info["position"][0] == pytest.approx(np.array(poses["positions"]))
    assert info["attitude"][0] == pytest.approx(np.array(poses["attitudes"]))
    following = env.step(np.zeros((1, 2, 4)), 242).view.info["position"][0]
    assert following == pytest.approx(np.array([(0, 0, 0.1125), (0.1588, 0.1588, 0.1125)]))


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda env: env.reset(SEEDS[:2]), "3 integer seeds"),
        (lambda env: env.reset(SEEDS, {"position": 0}), "Did you mean 'positions'"),
        (lambda env: env.reset(SEEDS, {"positions": np.ones((2, 3))}), r"shape \(4, 3\)"),
        (lambda env: env.reset(SEEDS, {"positions": -np.ones((4, 3))}), "above the floor"),
        (lambda env: env.reset(SEEDS, {"attitudes": np.full((4, 3), np.nan)}), "finite"),
        (lambda env: env.reset(SEEDS, {"attitudes": "level"}), "finite numbers"),
        (lambda env: env.step(np.zeros((3, 2, 4))), r"shape \(3, 4, 4\)"),
        (lambda env: env.step(np.full((3, 4, 4), np.nan)), "NaN"),
        (lambda env: env.step(some_actions(0), 0), "repeat"),
        (lambda env: env.load_state_dict(started(drones=2)[0].state_dict()), "does not fit"),
        (lambda _: make("drones/flock", 3).step(some_actions(0)), "reset before step"),
        (lambda _: make("drones/flock", 0), "at least one"),
    ],
)
def test_misuse_is_refused_and_changes_nothing(misuse, message):
    env, _ = started()
    state = env.state_dict()
    with pytest.raises(InputError, match=message):
        misuse(env)
    assert_equal(env.state_dict(), state)

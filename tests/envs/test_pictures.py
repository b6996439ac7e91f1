"""What every simulator that draws itself must keep to."""

from contextlib import closing

import numpy as np
import pytest

from majorrl_envs.registry import find

# A task, the module that it needs, its ticks a second, and options that make its episodes short.
TASKS = [
    ("drones/meetup", "numba", 48, {"start": "random", "observation": "depth", "drones": 5}),
    ("atari/pong", "ale_py", 15, {"max_frames": 300, "sticky_actions": 0.25}),
    ("minatar/breakout", "minatar", 10, {}),
    ("mujoco/Hopper-3x1", "gymnasium_robotics", 125, {}),
    ("vmas/balance", "vmas", 10, {"max_steps": 12}),
    ("football/academy_empty_goal_close", "gfootball_engine", 10, {}),
]


def act(spec, random):
    choices = [random.integers(size, size=len(spec.agents)) for size in spec.choices]
    return np.stack([*choices, *random.uniform(-1, 1, (spec.continuous, len(spec.agents)))], axis=1)[None]


@pytest.mark.parametrize(("name", "module", "rate", "options"), TASKS, ids=[task[0] for task in TASKS])
def test_drawing_changes_nothing_and_shows_the_last_moment(name, module, rate, options):
    pytest.importorskip(module)
    task, random, played = find(name, options), np.random.default_rng(0), []
    with closing(task.build(1)) as plain:
        plain.reset(np.array([1]))
        while not (len(played) > 1 and played[-2][1].ended[0]):
            played.append((actions := act(plain.spec, random), plain.step(actions)))
    with closing(task.build_drawn()) as env:
        env.reset(np.array([1]))
        pictures = [env.render(0)]
        for ticks_left, (actions, expected) in zip(range(len(played), 0, -1), played, strict=True):
            step = env.step(actions)
            np.testing.assert_equal(step.view.observations, expected.view.observations)
            np.testing.assert_equal(step.rewards, expected.rewards)
            pictures += [env.render(0)] if ticks_left <= 3 else []
    first, before, last, after = np.array(pictures, int)
    assert (pictures[0].dtype, first.shape[2], env.tick_rate) == (np.uint8, 3, pytest.approx(rate))
    assert abs(last - before).sum() < abs(last - after).sum()


def test_atari_shows_the_game_that_is_played():
    pytest.importorskip("ale_py")
    env, random = find("atari/pong", {"sticky_actions": 0.25}).build_drawn(), np.random.default_rng(0)
    env.reset(np.array([5]))
    seen, shown = [], []
    for _ in range(150):
        image = env.step(act(env.spec, random)).view.observations["image"][0, 0, 14:77, 74, 0]
        paddle = env.render(0)[70:385, 141 * 3, 1]
        seen.append((14.5 + np.median(np.flatnonzero((image > 120) & (image < 160)))) / 84)
        shown.append((70.5 + np.median(np.flatnonzero((paddle > 150) & (paddle < 200)))) / 420)
    assert np.ptp(seen) > 0.2
    assert shown == pytest.approx(seen, abs=0.02)


def test_each_drones_camera_is_beside_the_outside_view():
    env = find("drones/flock", {"start": "random"}).build(2)
    env.reset(np.arange(2))
    last = env.step(np.zeros((2, 4, 4)), repeat=242).final.observations["camera"][1]
    picture = env.render(1)
    for camera, (top, left) in zip(last, [(52, 484), (52, 684), (226, 484), (226, 684)], strict=True):
        assert (picture[top + 4 : top + 141 : 3, left + 4 : left + 189 : 3] == camera[1:-1, 1:-1]).all()

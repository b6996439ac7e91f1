"""The renderer."""

import numpy as np
import pytest
from arenas import Bout, brawl

import majorrl_envs

GAUGES, FLOOR = np.s_[:160], np.s_[160:]


@pytest.mark.parametrize(
    ("field", "value", "where"),
    [
        ("health", 300, GAUGES),
        ("mana", 90, GAUGES),
        ("statuses", 9, GAUGES),
        ("y", 80, FLOOR),
        ("down", 3, FLOOR),
    ],
)
def test_a_fighters_state_shows_in_its_place(tmp_path, field, value, where):
    bout = Bout(tmp_path)
    before = bout.env.render()
    bout.fighters[field][1] = value
    changed = bout.env.render() != before
    assert changed[where].sum() == changed.sum() > 0


@pytest.mark.parametrize("kind", ["missiles", "companions"])
def test_what_is_on_the_floor_shows(tmp_path, kind):
    bout = Bout(tmp_path, gap=600)
    before = bout.env.render()
    bout.env.matches["sides"][kind]["life"][0, 0, 0] = 1
    assert (bout.env.render() != before)[FLOOR, 300:500].any()


def test_the_last_frame_is_the_knockout_and_not_the_next_match(tmp_path):
    bout = Bout(tmp_path)
    bout.fighters["health"][1] = 1
    bout.play("attack .")
    last = bout.env.render()
    bout.play(".")
    middle_of_the_bar = np.s_[35, 500, 1]
    assert last[middle_of_the_bar] < 100 < bout.env.render()[middle_of_the_bar]


def test_any_moment_can_be_drawn():
    env, random = majorrl_envs.make("arena", 12), np.random.default_rng(0)
    view = env.reset(np.arange(12))
    for tick in range(300):
        view = env.step(brawl(view, random)).view
        frame = env.render(tick % 12)
        assert (frame.shape, frame.dtype) == ((448, 800, 3), np.uint8)


def test_pettingzoo_renders_it():
    env = majorrl_envs.parallel_env("arena", render_mode="rgb_array")
    env.reset(seed=0)
    assert env.render().std() > 10
    assert env.metadata["render_modes"] == [env.render_mode]

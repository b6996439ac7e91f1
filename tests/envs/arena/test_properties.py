"""What holds in every match, over seeded random play on the built-in roster."""

import numpy as np
import pytest
from arenas import brawl
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo.test import parallel_api_test

import majorrl
import majorrl_envs
from majorrl_envs import InputError, make
from majorrl_envs.arena import terms as t
from majorrl_envs.registry import find

COUNT = 64
NAMES = find("arena", {}).spec().groups["character"]
SEEDS = st.integers(0, 2**62)
few = settings(max_examples=4)


def started(seed, count=COUNT, options=None, **settings):
    env = make("arena", count, **settings)
    return env, env.reset(seed + np.arange(count), options), np.random.default_rng(seed)


def assert_same_sight(one, other):
    np.testing.assert_equal(one.observations, other.observations)
    assert np.array_equal(one.action_mask, other.action_mask)


@settings(max_examples=8)
@given(SEEDS, st.sampled_from(NAMES), st.sampled_from(NAMES))
def test_swapping_seats_negates_the_outcome(seed, first, second):
    env, view, random = started(seed, options={"characters": (first, second)})
    swapped, *_ = started(seed, options={"characters": (second, first)})
    playing, results = np.ones(COUNT, dtype=bool), []
    while playing.any():
        actions = brawl(view, random) * playing[:, None, None]
        step, twin = env.step(actions), swapped.step(actions[:, ::-1])
        assert np.array_equal(step.rewards[playing], twin.rewards[playing, ::-1])
        assert np.array_equal(step.ended[playing], twin.ended[playing])
        if (over := step.ended & playing).any():
            results += step.final.info["result"][over[step.ended], 0].tolist()
            assert results[-over.sum() :] == (-twin.final.info["result"][over[twin.ended], 0]).tolist()
        view, playing = step.view, playing & ~step.ended
        for name, part in view.observations.items():
            assert np.array_equal(part[playing], twin.view.observations[name][playing, ::-1])
    assert any(results)


@few
@given(SEEDS)
def test_rewards_masks_resources_and_combos_stay_within_bounds(seed):
    env, view, random = started(seed)
    fighters, helpless, longest_combo = env.matches["sides"]["fighter"], np.zeros((COUNT, 2)), 0
    full = np.array([character.health for character in find("arena", {}).cast.characters.values()])
    for _ in range(700):
        step = env.step(brawl(view, random))
        view = step.view
        assert not step.rewards.sum(1).any()
        assert view.action_mask.any(2).all()
        assert all(np.abs(view.observations[part]).max() < 5 for part in ("basic", "buff"))
        for field in ("health", "mana", "cooldowns", "statuses", "stun", "down"):
            assert fighters[field].min() >= 0
        assert (fighters["health"] <= full[fighters["character"]]).all()
        assert fighters["mana"].max() <= 100
        assert np.abs(fighters["x"]).max() <= t.HALF_LENGTH
        assert np.abs(fighters["y"]).max() <= t.HALF_DEPTH
        helpless = (helpless + 1) * (fighters["stun"] + fighters["down"] > 0)
        assert helpless.max() <= t.STAGGER_TICKS + t.LONGEST_COMBO * t.LONGEST_STUN + t.DOWN_TICKS
        longest_combo = max(longest_combo, fighters["combo"].max())
    assert 3 <= longest_combo < t.LONGEST_COMBO


@few
@given(SEEDS, st.sampled_from([None, "trees"]))
def test_a_restored_state_replays_exactly_in_another_batch(seed, opponent):
    env, view, random = started(seed, opponent=opponent)
    for _ in range(90):
        view = env.step(brawl(view, random)).view
    other = make("arena", 3, opponent=opponent)
    loaded = other.load_state_dict({name: rows[5:8] for name, rows in env.state_dict().items()})
    assert np.array_equal(loaded.observations["basic"], view.observations["basic"][5:8])
    for _ in range(650):
        actions = brawl(view, random)
        step, twin = env.step(actions), other.step(actions[5:8])
        view = step.view
        assert np.array_equal(step.rewards[5:8], twin.rewards)
    np.testing.assert_equal(other.state_dict(), {name: rows[5:8] for name, rows in env.state_dict().items()})


def test_a_tree_plays_the_second_seat_as_it_would_by_hand():
    (alone, view, random), (both, *_) = started(3, opponent="veteran"), started(3)
    for _ in range(400):
        actions = brawl(view, random)
        step = alone.step(actions)
        twin = both.step(np.concatenate([actions, both.tree_actions("veteran", 1)[:, None, None]], axis=1))
        view = step.view
        assert np.array_equal(step.rewards[:, 0], twin.rewards[:, 0])
        if step.final:
            assert np.array_equal(step.won[step.ended], twin.final.info["result"][:, 0] > 0)


def test_a_held_action_idles_while_it_is_masked():
    (held, view, random), (single, *_) = started(1), started(1)
    actions, total = brawl(view, random), 0
    for _ in range(25):
        step = single.step(actions * np.take_along_axis(view.action_mask, actions, 2))
        view, total = step.view, total + step.rewards
    step = held.step(actions, repeat=25)
    assert step.rewards.any()
    assert step.rewards == pytest.approx(total)
    assert_same_sight(step.view, view)


def test_every_character_and_piece_of_equipment_is_drawn_unless_named():
    ids = started(0, 300)[1].observations["element"][:, :, 0]
    assert [len(np.unique(ids[..., column])) for column in range(3)] == [6, 3, 3]
    ids = started(0, character="hexer", scroll="mend", opponent_character="zoner")[1].observations["element"]
    assert (ids[:, 0, :, 0] == [5, 1]).all()
    assert (ids[:, 0, 0, 2] == 1).all()


def test_pettingzoo_and_check_accept_it():
    parallel_api_test(majorrl_envs.parallel_env("arena"), num_cycles=700)
    env = majorrl_envs.parallel_env("arena")
    observations, _ = env.reset(seed=0)
    assert list(observations) == ["fighter_0", "fighter_1"]
    assert set(observations["fighter_1"]) == {"basic", "buff", "element", "action_mask"}
    report = majorrl.check("arena", steps=700)
    assert report["problems"] == report["warnings"] == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda env: env.step([[[0], [15]]]), r"fighter_1 may not take 15 \(ultimate\)"),
        (lambda env: env.step([[[18], [0]]]), "fighter_0 may not take 18"),
        (lambda env: env.step([[[0.5], [0]]]), "no such action"),
        (lambda env: env.step([[[-np.inf], [0]]]), "no such action"),
        (lambda env: env.reset(np.array([0]), {"characters": ("zonr", None)}), "Did you mean 'zoner'"),
        (lambda env: env.reset(np.array([0]), {"characters": "zoner"}), "each of the two seats"),
        (lambda env: env.reset(np.array([0]), {"character": "zoner"}), "Did you mean 'characters'"),
        (lambda env: env.tree_actions("turtel", 0), "Did you mean 'turtle'"),
        (lambda env: env.tree_actions("turtle", 2), "0 or 1"),
        (lambda env: make("arena", 1, opponent="tree"), "Did you mean 'trees'"),
        (lambda env: make("arena", 1, rewards={"combos": 1}), "Did you mean 'env.rewards.combo'"),
        (lambda env: majorrl_envs.parallel_env("arena", render_mode="human"), "offers rgb_array"),
    ],
)
def test_bad_calls_are_refused_and_change_nothing(call, message):
    env, *_ = started(0, 1)
    before = env.state_dict()
    with pytest.raises(InputError, match=message):
        call(env)
    np.testing.assert_equal(env.state_dict(), before)

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from majorrl.learning.advantages import (
    following_values,
    generalised_advantages,
    less_foreseeable,
    standardise,
)


def test_advantages_by_hand_through_a_true_end_and_a_time_limit():
    # Both environments end at the second step: the first truly, the second by time, in a view worth 8.
    rewards = np.array([[1.0, 1.0], [2.0, 2.0], [3.0, 3.0]])
    values = np.array([[2.0, 2.0], [4.0, 4.0], [6.0, 6.0]])
    ended = np.array([[False, False], [True, True], [False, False]])
    truncated = ended & [False, True]
    following = following_values(values, np.array([10.0, 10.0]), np.array([8.0]), ended, truncated)
    # Errors: 1 + 4/2 - 2 = 1; then 2 - 4 = -2, or 2 + 8/2 - 4 = 2; then 3 + 10/2 - 6 = 2.
    advantages = generalised_advantages(rewards, values, following, ended, gamma=0.5, gae_lambda=0.5)
    assert advantages.tolist() == [[1 - 2 / 4, 1 + 2 / 4], [-2, 2], [2, 2]]


def test_final_values_are_ordered_by_environment_then_time():
    cut = np.array([[False, True], [True, True]])
    following = following_values(np.zeros((2, 2)), np.zeros(2), np.array([1.0, 2.0, 3.0]), cut, cut)
    assert following.tolist() == [[0, 2], [1, 3]]


@given(st.integers(0, 10_000), st.floats(0, 1))
def test_with_lambda_one_the_target_is_the_discounted_return(seed, gamma):
    random = np.random.default_rng(seed)
    rewards, values = random.normal(size=(2, 12, 1))
    ended = random.random((12, 1)) < 0.3
    following = following_values(values, np.array([5.0]), np.zeros(0), ended, np.zeros_like(ended))
    targets = values + generalised_advantages(rewards, values, following, ended, gamma, 1.0)
    for start in range(12):
        end = next((time + 1 for time in range(start, 12) if ended[time, 0]), None)
        future = [*rewards[start:end, 0], *([] if end else [5.0])]
        assert np.isclose(targets[start, 0], sum(gamma**k * reward for k, reward in enumerate(future)))


def test_standardising_counts_each_decision_once():
    acting = np.array([[[True, True], [True, False], [True, False], [False, False]]])
    standardised = standardise(np.array([[1.0, 3.0, 3.0, 100.0]]), acting)
    np.testing.assert_allclose(standardised[0, :3], [-1, 1, 1], atol=1e-6)


def test_the_reward_baseline_removes_what_the_last_reward_foretold_and_keeps_the_actions_effect():
    random = np.random.default_rng(0)
    rewards, values, effect = random.normal(size=(3, 20, 100))
    ended = random.random((20, 100)) < 0.1
    advantages = 0.1 * effect
    advantages[1:] += 5 * rewards[:-1] * ~ended[:-1]
    advantages[3, 0] += 1e6  # a disaster
    remaining = less_foreseeable(advantages, rewards, values, ended)
    np.testing.assert_allclose(remaining[:, 1:], 0.1 * effect[:, 1:], atol=0.05)
    assert remaining[3, 0] > 9e5


@given(st.integers(0, 10_000), st.floats(0, 1), st.floats(0, 1))
def test_with_ratios_the_targets_are_impalas_sum(seed, gamma, trace):
    random = np.random.default_rng(seed)
    rewards, values, following = random.normal(size=(3, 9, 1))
    ratios, ended = np.minimum(1, random.lognormal(size=(9, 1))), random.random((9, 1)) < 0.2
    found = values + ratios * generalised_advantages(rewards, values, following, ended, gamma, trace, ratios)
    errors = ratios * (rewards + gamma * following - values)
    for s in range(9):
        terms = (np.prod((gamma * trace * ratios * ~ended)[s:t]) * errors[t] for t in range(s, 9))
        assert np.isclose(found[s], values[s] + sum(terms))

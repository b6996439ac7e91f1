import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from majorrl.league.games import GAME, shortlist
from majorrl.league.payoffs import Payoffs
from majorrl.league.solvers import nash, solve


def antisymmetric(upper):
    return np.triu(upper, 1) - np.triu(upper, 1).T


RPS = antisymmetric(np.array([[0, -1, 1], [0, 0, -1], [0, 0, 0.0]]))


def test_nash_of_a_weighted_cycle_gives_each_the_stake_of_the_other_two():
    stakes = antisymmetric(np.array([[0, -1, 2], [0, 0, -3], [0, 0, 0.0]]))
    assert nash(stakes) == pytest.approx(np.array([3, 2, 1]) / 6, abs=2e-3)


def test_nash_splits_copies_evenly_and_drops_the_beaten():
    members = [0, 0, 1, 2]
    results = np.pad(RPS[np.ix_(members, members)], (0, 1))
    results[:4, 4], results[4, :4] = 0.5, -0.5
    assert nash(results) == pytest.approx([1 / 6, 1 / 6, 1 / 3, 1 / 3, 0], abs=2e-3)
    assert nash(np.zeros((4, 4))) == pytest.approx(0.25)
    assert nash(np.zeros((1, 1))).tolist() == [1]


@given(st.integers(0, 1000), st.integers(2, 40), st.sampled_from([1e-3, 1, 100]))
def test_nobody_beats_the_nash_mixture(seed, size, scale):
    results = antisymmetric(scale * np.random.default_rng(seed).uniform(-1, 1, (size, size)))
    assert (results @ nash(results)).max() < 1e-5 * scale


@pytest.mark.parametrize(
    ("solver", "row"),
    [
        ("uniform", [1 / 3] * 3),
        ("latest", [0, 0, 1]),
        ("prioritised", [0.9 * 0.8 + 0.1 / 3, 0.9 * 0.2 + 0.1 / 3, 0.1 / 3]),  # of 1, 1/4 and 0
    ],
)
def test_the_simple_solvers(solver, row):
    assert solve(solver, RPS, np.array([0, 0.5, 1])) == pytest.approx(row)


def test_a_shortlist_is_short_and_right_on_average():
    random = np.random.default_rng(0)
    shares = np.append(0.4, 0.6 * random.dirichlet(np.ones(60)))
    lists = np.array([shortlist(random, shares, 8) for _ in range(4000)])
    assert set(np.count_nonzero(lists, axis=1)) == {8}
    assert lists.sum(1) == pytest.approx(1)
    assert (lists[:, 0] == 0.4).all()
    assert lists.mean(0) == pytest.approx(shares, abs=3e-3)


def played(results):
    payoffs, games = Payoffs(np.zeros((2, 2, 2, 4))), np.zeros(len(results), GAME)
    games["members"], games["characters"], games["result"] = (1, 0), (0, 1), results
    payoffs.record(games)
    return payoffs


def test_payoffs_keep_counts_and_results_apart_from_both_sides():
    payoffs = played([1, 1, 0, -4])
    assert payoffs.table[1, 0].tolist() == [[2, 1, 1, -2], [0] * 4]
    assert payoffs.table[0, 1].tolist() == [[0] * 4, [1, 1, 2, 2]]
    assert payoffs.scores()[1, 0] == pytest.approx(0.625)
    assert payoffs.mean_results()[1, 0] == -0.5


def test_ten_to_one_is_400_points_of_elo():
    # With the draw that every pair begins with, that is 10 points against 1.
    assert played([1] * 9 + [0]).ratings() == pytest.approx([0, 400])
    assert np.isfinite(played([1] * 5000).ratings()).all()

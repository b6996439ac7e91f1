"""OpenSpiel's games, and exact exploitability."""

import numpy as np
import pytest

from majorrl.errors import InputError
from majorrl.plan import assemble
from majorrl_envs.registry import find

pyspiel = pytest.importorskip("pyspiel", reason="needs the openspiel extra")


def tree_of(name):
    from majorrl_envs.openspiel.exact import Tree

    return Tree(pyspiel.load_game(name))


@pytest.mark.parametrize(("name", "nash_conv"), [("kuhn_poker", 0.9167), ("leduc_poker", 4.7472)])
def test_uniform_play_has_the_known_exploitability(name, nash_conv):
    tree = tree_of(name)
    legal = tree.view.action_mask[:, 0]
    assert 2 * tree.exploitability(legal / legal.sum(1, keepdims=True)) == pytest.approx(nash_conv, abs=1e-4)


def test_a_mixture_weighs_members_by_their_reach():
    tree = tree_of("kuhn_poker")
    passes, bets = np.tile([1.0, 0], (12, 1)), np.tile([0, 1.0], (12, 1))
    mixed = tree.mixed([passes, bets], np.array([0.25, 0.75]))
    # Only the one who always passes ever faces a bet after passing. That is the first seat's second turn.
    second_turn = tree.view.observations["vector"][:, 0, 5:].sum(1) == 2
    assert mixed[second_turn] == pytest.approx(passes[:3])
    assert mixed[~second_turn] == pytest.approx(np.tile([0.25, 0.75], (9, 1)))


def test_random_play_earns_what_the_game_is_known_to_give():
    count, random = 20_000, np.random.default_rng(0)
    game, rows, total = find("openspiel/kuhn_poker", {}).build_game(count), np.arange(count), 0
    game.begin(rows, random.integers(2**62, size=count), None)
    while len(rows):
        turn = game.play(rows, random.integers(2, size=(len(rows), 2, 1)), {})
        assert np.array_equal(turn.rewards[:, 0], turn.results)
        rows, total = rows[~turn.ended], total + turn.results.sum()
    assert total / count == pytest.approx(0.125, abs=0.03)


@pytest.mark.parametrize(
    ("name", "solvable"), [("matrix_rps", True), ("markov_soccer", False), ("chess", False)]
)
def test_only_small_games_get_the_solvers_preset(name, solvable):
    plan = assemble({"task": f"openspiel/{name}", "league.sweeps": 1})
    assert plan.task.known.solvable == solvable == (plan.config.league.solver == "nash")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("kuhn_pokr", {}, "Did you mean 'kuhn_poker'"),
        ("kuhn_poker", {"parameters": {"players": 3}}, "zero-sum game of two players"),
        ("kuhn_poker", {"parameters": {"player": 3}}, "Did you mean 'players'"),
        ("matrix_pd", {}, "zero-sum game of two players"),
    ],
)
def test_unfit_games_are_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        find(f"openspiel/{name}", options).outline()

"""The manager's plain object, with made-up results."""

import numpy as np
import pytest

from majorrl.league.founding import found
from majorrl.league.league import League
from majorrl.plan import assemble

RULES = {
    "bots": ["striker", "turtle"],
    "held_out": ["veteran"],
    "bot_share": 0,
    "round_steps": 30,
    "specialist_steps": 10,
}


def opened(**rules):
    settings = {"task": "arena", "envs": 2, "horizon": 5, "league": RULES | {"games": 60} | rules}
    league, _ = found(assemble(settings).task)
    measure(league, -1)
    league.advance(0, None, None)
    return league


def measure(league, iteration):
    """The later member always wins."""
    games = league.fixtures()
    games["result"], games["steps"] = np.sign(games["members"][:, 0] - games["members"][:, 1]), 20
    league.report((iteration, 1), games, "fixtures")


def finish_round(league, gain):
    ends = league.standing.round.ends
    league.freeze(f"hash{ends}")
    measure(league, ends - 1)
    league.advance(ends, gain, None)


def names(league, games, side):
    return {league.members[at].name for at in games["members"][:, side]}


def test_generalists_go_on_until_one_gains_less_than_epsilon_and_specialists_until_a_sweep_does():
    league = opened(sweeps=5)
    for gain in (None, -0.2, 0.029):
        assert league.standing.stage == "generalists"
        finish_round(league, gain)
    for gain in [0.3, 0, 0, 0, 0, 0, 0.1, 0, 0, 0, 0, 0]:
        assert league.standing.stage == "specialists"
        finish_round(league, gain)
    assert (league.standing.stage, league.standing.round.ends) == ("finished", 3 * 3 + 12)
    assert [member.name for member in league.members[3:8]] == [
        *("generalist-1", "generalist-2", "generalist-3", "rusher-1", "zoner-1")
    ]
    assert {member.kind for member in league.members[3:]} == {"frozen"}

    league.advance(21, None, None)
    assert (league.members[-1].name, league.members[league.standing.round.parent].name) == (
        "rusher-3",
        "rusher-2",
    )


def test_matches_follow_the_graph_and_leave_out_the_held_out():
    league = opened(solver="uniform")
    finish_round(league, None)
    games = league.matches(3)
    assert names(league, games, 0) == {"generalist-2"}
    assert np.bincount(games["members"][:, 1]) / len(games) == pytest.approx(
        [1 / 3, 1 / 3, 0, 1 / 3], abs=0.03
    )
    assert games["seat"].mean() == pytest.approx(0.5, abs=0.03)
    assert len(np.unique(games["characters"], axis=0)) == 36
    assert league.population.payoffs.games()[3, 2] > 0  # yet it is measured


def test_a_sweeps_specialists_join_the_pool_after_it():
    league = opened(generations=1)
    for _ in range(3):
        finish_round(league, 0.2)
    games = league.matches(5)
    assert names(league, games, 1) == {"striker", "turtle", "generalist-1"}
    assert set(games["characters"][:, 0]) == {2}
    for _ in range(4):
        finish_round(league, 0.2)
    games = league.matches(9)
    against_zoner = games[games["members"][:, 1] == league.population.index("zoner-1")]
    assert set(against_zoner["characters"][:, 1]) == {1}
    assert len(against_zoner) > 5 * np.sum(
        games["members"][:, 1] == 0
    )  # it lost to the one, and beat the other


def test_a_report_counts_once_and_a_live_members_games_fade_and_go_at_its_freeze():
    league = opened(round_steps=40)
    before, games = league.standing.games, league.matches(0)[:100]
    for _ in range(2):
        league.report((0, 0), games, "training")
    assert (league.standing.games - before, league.population.payoffs.games()[3].sum()) == (100, 100)
    league.report((1, 0), games, "training")
    assert league.population.payoffs.games()[3].sum() == 150
    between_bots = league.population.payoffs.games()[0, 1]
    league.freeze("hash")
    assert (league.population.payoffs.games()[3].sum(), between_bots) == (0, 20)


def test_priorities_follow_the_live_members_results_alike_whether_asked_ahead_or_not():
    league = opened(round_steps=100)
    games = league.matches(0)
    games["result"] = np.where(games["members"][:, 1] == 0, 1, -1)
    league.report((0, 0), games, "training")
    assert np.mean(league.matches(1)["members"][:, 1] == 1) == pytest.approx(0.5, abs=0.03)
    ahead = league.matches(2)
    assert np.mean(ahead["members"][:, 1] == 1) == pytest.approx(0.95, abs=0.02)
    league.report((1, 0), games[:0], "training")
    assert np.array_equal(league.matches(2), ahead)


def test_bots_keep_their_share_however_well_they_are_beaten():
    league = opened(bot_share=0.3)
    finish_round(league, None)
    assert league.population.graph[-1, :2].sum() == pytest.approx(0.3 + 0.7 * 0.1 * 2 / 3, abs=0.01)


def test_fixtures_come_in_twos_that_exchange_the_players():
    league = opened()
    league.freeze("hash")
    first, second = league.fixtures()[::2], league.fixtures()[1::2]
    assert np.array_equal(first["seed"], second["seed"])
    assert np.array_equal(first["characters"], second["characters"][:, ::-1])
    assert (first["seat"] != second["seat"]).all()


def test_neupl_keeps_its_members_live_each_with_its_row_and_equal_rows_are_one_policy():
    league = opened(method="neupl", population=3, solver="uniform")
    for _ in range(4):
        finish_round(league, 0.2)
    assert [member.row for member in league.members[3:]] == [(1, 0, 0), (0.67, 0.33, 0), (0.5, 0.25, 0.25)]
    assert {(member.kind, member.sha256) for member in league.members[3:]} == {("live", "hash12")}
    assert len(names(league, league.matches(12), 0)) == 3
    league.population.change(5, row=(1, 0, 0))
    assert names(league, league.matches(12), 0) == {"generalist-1", "generalist-2"}
    finish_round(league, 0)
    assert [member.kind for member in league.members[3:]] == ["frozen"] * 3 + ["live"]


def test_a_restored_league_goes_on_alike():
    league = opened()
    finish_round(league, None)
    copy = League.from_state(league.config, league.state_dict())
    for one in (league, copy):
        finish_round(one, 0.2)
    np.testing.assert_equal(copy.state_dict(), league.state_dict())
    assert np.array_equal(copy.matches(7), league.matches(7))

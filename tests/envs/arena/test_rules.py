"""The rules, on matches worked by hand."""

import numpy as np
import pytest
from arenas import Bout

from majorrl_envs.arena.terms import STATUSES

SHOT = {"kind": "shot", "startup": 1, "damage": 50, "reach": 600, "speed": 100, "stun": 2}
BLAST = {"kind": "blast", "startup": 1, "damage": 60, "reach": 600, "width": 25, "fuse": 3}
PET = {"hits": 1, "speed": 50, "lifetime": 30, "attack": {"damage": 10, "reach": 100, "cooldown": 10}}


def test_an_attack_lands_after_its_startup_and_pays_health_and_mana(tmp_path):
    bout = Bout(tmp_path)
    assert bout.play("attack") == [0, 0]
    # A tenth of a life at weight 10, and 100 // 8 mana at weight 5.
    assert bout.play(".") == pytest.approx([1.6, -1.6])
    assert (bout["health"], bout["mana"]) == ([1000, 900], [32, 20])
    assert bout.legal(1) == {"idle"}
    assert bout.legal(0) == {"idle", "attack", "skill_1", "skill_2", "ultimate"}


@pytest.mark.parametrize(("gap", "aside", "health"), [(150, 60, 900), (152, 0, 1000), (100, 61, 1000)])
def test_a_strike_reaches_so_far_ahead_and_aside(tmp_path, gap, aside, health):
    bout = Bout(tmp_path, gap)
    bout.fighters["y"][1] = aside
    bout.play("attack .")
    assert bout["health"][1] == health


def test_two_attacks_at_once_both_land(tmp_path):
    bout = Bout(tmp_path)
    assert bout.play("attack .", "attack .") == [0, 0]
    assert bout["health"] == [900, 900]


@pytest.mark.parametrize("attack", ["attack . .", ". attack ."])
def test_attack_beats_grab_even_on_the_same_tick(tmp_path, attack):
    bout = Bout(tmp_path)
    bout.play(attack, "grab")
    assert bout["health"] == [1000, 900]


def test_grab_beats_guard_and_the_fallen_cannot_be_hit(tmp_path):
    bout = Bout(tmp_path)
    bout.play("grab . . . . . attack .", "guard")
    assert (bout["health"], bout["down"]) == ([1000, 920], [0, 3])


def test_guard_stops_an_attack_and_punishes_it(tmp_path):
    bout = Bout(tmp_path)
    bout.play("attack .", "guard . attack .")
    assert bout["health"] == [900, 1000]


def test_a_chain_decays_and_pays_the_combo_reward(tmp_path):
    only_combos = {"own_hp": 0, "opponent_hp": 0, "result": 0, "mana": 0}
    bout = Bout(tmp_path, rewards=only_combos)
    assert bout.play("attack . attack .") == pytest.approx([0.85, -0.85])  # 85% of 200, at weight 5
    assert (bout["health"][1], bout["combo"][1]) == (730, 2)
    assert "attack" not in bout.legal(0)


def test_the_fifth_hit_of_a_loop_knocks_down(tmp_path):
    bout = Bout(tmp_path, attack=[{"damage": 100, "reach": 150, "stun": 12, "startup": 1, "recovery": 0}])
    bout.play("attack " * 12)
    assert bout["health"][1] == 1000 - (100 + 85 + 70 + 55 + 40)


def test_the_two_health_weights_are_apart(tmp_path):
    bout = Bout(tmp_path, rewards={"own_hp": 1, "opponent_hp": 30, "mana": 0})
    assert bout.play("attack .") == pytest.approx([3, -0.1])


def test_a_skill_costs_mana_and_waits_for_its_cooldown(tmp_path):
    bout = Bout(
        tmp_path, skill_1={"kind": "boon", "mana": 8, "cooldown": 7}, ultimate={"kind": "boon", "mana": 14}
    )
    bout.play("skill_1", ticks=6)
    assert bout["mana"][0] == 20 - 8 + 1
    assert not {"skill_1", "ultimate"} & bout.legal(0)
    bout.play(".")
    assert "skill_1" in bout.legal(0)


@pytest.mark.parametrize(
    ("answer", "health"), [("", 950), (". . guard", 985), ("up " * 4, 1000), (". dash", 1000)]
)
def test_a_shot_hits_chips_a_guard_and_can_be_sidestepped_or_dashed_through(tmp_path, answer, health):
    bout = Bout(tmp_path, gap=380, skill_1=SHOT | {"width": 30})
    bout.play("skill_1", answer, ticks=8)
    assert bout["health"][1] == health


def test_nobody_walks_through_a_shot(tmp_path):
    for gap in range(200, 400, 10):
        bout = Bout(tmp_path, gap, speed=90, skill_1=SHOT)
        bout.play("skill_1", "forward")
        while bout["health"][1] == 1000 and bout["x"][1] > bout["x"][0]:
            bout.play("", "forward")
        assert bout["health"][1] == 950


@pytest.mark.parametrize(("answer", "health"), [("", 940), (". up up up", 1000)])
def test_a_blast_goes_off_where_the_target_stood(tmp_path, answer, health):
    bout = Bout(tmp_path, gap=400, skill_1=BLAST)
    bout.play("skill_1", answer, ticks=4)
    assert bout["health"][1] == health


@pytest.mark.parametrize(("move", "health"), [("attack", [930, 1000]), ("grab", [1000, 920])])
def test_a_counter_answers_a_strike_and_loses_to_a_grab(tmp_path, move, health):
    bout = Bout(tmp_path, skill_1={"kind": "counter", "startup": 1, "active": 4, "damage": 70, "reach": 200})
    bout.play(move, "skill_1", ticks=3)
    assert bout["health"] == health


def test_armour_takes_the_damage_and_goes_on(tmp_path):
    bout = Bout(tmp_path, skill_1={"startup": 4, "damage": 30, "reach": 150, "armour": True})
    bout.play("skill_1", "attack", ticks=4)
    assert bout["health"] == [900, 970]


def test_an_escape_breaks_a_combo(tmp_path):
    bout = Bout(tmp_path, scroll={"kind": "dash", "startup": 1, "active": 2, "lunge": -10, "escape": True})
    bout.play("attack . attack .", ". . scroll")
    assert (bout["health"][1], bout["x"][1]) == (900, 70)


def test_a_companion_closes_in_and_bites_until_it_is_struck(tmp_path):
    bout = Bout(tmp_path, gap=300, skill_1={"kind": "summon", "startup": 1, "companion": PET})
    bout.play("skill_1", ticks=15)
    assert bout["health"][1] == 980
    bout.play("", "attack", ticks=15)
    assert bout["health"][1] == 980


@pytest.mark.parametrize(
    ("seat", "status", "health"),
    [(0, "power", 870), (0, "weakness", 930), (1, "shield", 930), (1, "poison", 896), (0, "haste", 900)],
)
def test_statuses_change_damage(tmp_path, seat, status, health):
    bout = Bout(tmp_path)
    bout.fighters["statuses"][seat, STATUSES.index(status)] = 5
    bout.play("attack .")
    assert bout["health"][1] == health


def test_statuses_are_given_by_moves_and_wear_off(tmp_path):
    hex_ = {
        "startup": 1,
        "recovery": 0,
        "reach": 400,
        "inflicts": {"slow": 2, "silence": 2},
        "grants": {"haste": 2},
    }
    bout = Bout(tmp_path, gap=400, skill_1=hex_)
    bout.play("skill_1")
    assert "skill_1" not in bout.legal(1)
    bout.play("forward " * 3, "forward " * 3)
    assert bout["x"] == [-200 + 26 + 20 + 20, 200 - 14 - 14 - 20]


def test_healing_stops_at_full_health(tmp_path):
    bout = Bout(tmp_path, skill_1={"kind": "boon", "heal": 30, "grants": {"regrowth": 5}})
    bout.fighters["health"] = (900, 990)
    bout.play("skill_1", "skill_1", ticks=9)
    assert bout["health"] == [940, 1000]


def test_the_other_is_seen_two_ticks_late(tmp_path):
    bout, moves = Bout(tmp_path, gap=400), []
    for plan in ("grab", ".", "."):
        bout.play(plan)
        moves.append(bout.step.view.observations["element"][0, :, :, 3].copy())
    assert [bool(seen[0, 0]) for seen in moves] == [True, True, True]
    assert [bool(seen[1, 1]) for seen in moves] == [False, False, True]


@pytest.mark.parametrize(("health", "result"), [((500, 400), 1), ((500, 500), 0)])
def test_time_goes_to_the_healthier_and_is_a_true_end(tmp_path, health, result):
    bout = Bout(tmp_path)
    bout.fighters["health"] = health
    bout.play(ticks=599)
    assert not bout.step.ended[0]
    assert bout.play(".") == [10 * result, -10 * result]
    assert bout.step.terminated.all()
    assert not bout.step.truncated.any()
    assert bout.step.final.info["result"].tolist() == [[result, -result]]


def test_a_knockout_ends_the_match_and_two_at_once_draw(tmp_path):
    for second, result in (("", [1, -1]), ("attack", [0, 0])):
        bout = Bout(tmp_path)
        bout.fighters["health"] = 1
        bout.play("attack .", second)
        assert bout.step.final.info["result"].tolist() == [result]
        assert np.array_equal(bout["health"], [1000, 1000])  # the next match

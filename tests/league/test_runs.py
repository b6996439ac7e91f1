"""Whole leagues, in this process."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from commands import rows
from gymnasium import spaces

import majorrl
import majorrl_envs
from majorrl.errors import InputError, RunError
from majorrl.league import cast
from majorrl.league.stored import StoredLeague
from majorrl.runs.folder import RunFolder
from majorrl.runs.wording import describe_status
from majorrl_envs.arena.roster import BUILT_IN
from majorrl_envs.code import Factory
from majorrl_envs.yaml_text import read_settings, to_yaml

HERE = {"workers": 0, "tracking": False, "quiet": True, "eval_episodes": 0}
# Two generations of three iterations, and six specialists of two: 1,152 steps.
BRIEF = {
    "generations": 2,
    "epsilon": -1,
    "sweeps": 1,
    "round_steps": 192,
    "specialist_steps": 128,
    "games": 4,
}
ARENA = HERE | {
    "envs": 16,
    "horizon": 4,
    "minibatches": 1,
    "epochs": 1,
    "model": {"width": 16},
    "episode_limit": 10,
}
ARENA_RULES = BRIEF | {"bots": ["striker"], "beta": 0.1}


def facts(path):
    return {
        key: value for key, value in majorrl.status(path).items() if key not in ("seconds", "target_steps")
    }


def members(path):
    return {member["name"]: member for member in majorrl.status(path)["members"]}


@pytest.fixture(scope="module")
def joust(tmp_path_factory):
    """The manual's own example."""
    page = (Path(__file__).parents[2] / "docs" / "league.md").read_text()
    file = tmp_path_factory.mktemp("game") / "joust.py"
    file.write_text(re.search(r"# joust\.py\n(.*?)```", page, re.DOTALL)[1])
    return file


@pytest.fixture(scope="module")
def jousted(joust):
    rules = BRIEF | {"round_steps": 4096, "specialist_steps": 2048, "games": 200, "solver": "latest"}
    rules |= {"bots": [f"{joust}:stubborn"], "held_out": [f"{joust}:fickle"]}
    return majorrl.league(f"{joust}:Joust", out=joust.parent / "run", league=rules, horizon=16, **HERE).path


@pytest.fixture(scope="module")
def dojo(tmp_path_factory):
    return majorrl.league("arena", out=tmp_path_factory.mktemp("dojo"), league=ARENA_RULES, **ARENA).path


def test_a_users_game_gets_both_stages_and_each_generation_beats_the_last(jousted):
    status = majorrl.status(jousted)
    assert [(member["name"], member["kind"]) for member in status["members"]] == [
        *((name, "scripted") for name in ("stubborn", "fickle")),
        *((name, "frozen") for name in ("generalist-1", "generalist-2", "lancer-1", "archer-1", "rogue-1")),
    ]
    assert (status["state"], status["stage"]) == ("finished", "finished")
    assert min(status["payoffs"][2][0], status["payoffs"][3][2]) > 0.9
    assert not np.array(status["graph"])[:, 1].any()
    assert re.search(r"fickle +held-out", describe_status(status))
    assert {"league/rating", "league/specialist/rogue", "jem/mutual_information_change"} <= rows(jousted)[
        -1
    ].keys()


def test_eval_takes_members_by_name_and_an_exploiter_beats_one(jousted):
    before = facts(jousted)
    result = majorrl.eval(jousted, member="generalist-1", episodes=60)
    assert (result["episodes"], list(result["win_rate_by_opponent"])) == (60, ["stubborn"])
    assert min(result["win_rate_by_character"].values()) > 0.9
    assert majorrl.eval(jousted, member="stubborn", against="generalist-1", episodes=60)["win_rate"] < 0.1
    assert list(majorrl.eval(jousted, member="rogue-1", against="held-out")["win_rate_by_character"]) == [
        "rogue"
    ]
    assert majorrl.eval(jousted, member="generalist-1", exploit=4096, episodes=60)["win_rate"] > 0.9
    assert facts(jousted) == before


def test_a_loaded_member_plays_the_users_own_spaces(jousted, joust):
    env, policy = Factory.of(f"{joust}:Joust").load()(), majorrl.load(jousted, "generalist-1")
    observations, _ = env.reset(options={"characters": ["rogue", "archer"]})
    with pytest.raises(InputError, match="Say who is playing"):
        policy.act(observations)
    policy.reset(characters=["rogue", "archer"])
    assert policy.act(observations, greedy=True) == {"red": 1, "blue": 1}  # which beats the stubborn bot's 0
    assert policy.value(observations)["blue"] > 0


@pytest.mark.parametrize("method", ["generations", "neupl"])
def test_rock_paper_scissors_from_rock_finds_paper_then_scissors_then_the_equilibrium(tmp_path, method):
    pytest.importorskip("pyspiel")
    rules = {
        "bots": ["first"],
        "method": method,
        "round_steps": 12_288,
        "games": 2000,
        "exploitability": 0.05,
    }
    run = majorrl.league("openspiel/matrix_rps", out=tmp_path, league=rules, horizon=2, steps=100_000, **HERE)
    seen = {"player_0": {"vector": np.array([1, 0, 1, 0, 0]), "action_mask": np.ones(3)}}
    moves = [majorrl.load(run.path, f"generalist-{at}").act(seen, greedy=True)["player_0"] for at in (1, 2)]
    assert moves == [1, 2]
    assert majorrl.status(run.path)["exploitability"] < 0.05


def test_a_turn_based_game_is_learned_with_its_masks(tmp_path):
    rules = {"generations": 1, "round_steps": 8000, "games": 300}
    run = majorrl.league(
        "pettingzoo.classic.tictactoe_v3:raw_env", out=tmp_path, league=rules, horizon=8, **HERE
    )
    assert majorrl.status(run.path)["payoffs"][1][0] > 0.65


@pytest.mark.parametrize("settings", [{"lag": 1}, {"lag": 0, "league.method": "neupl"}])
def test_stopping_within_and_between_rounds_and_stages_changes_nothing(tmp_path, settings):
    whole = majorrl.league("arena", out=tmp_path / "whole", league=ARENA_RULES, **ARENA | settings)
    parts = majorrl.league("arena", out=tmp_path / "parts", league=ARENA_RULES, steps=128, **ARENA | settings)
    for steps in (192, 256, 384, 448, 10**6):
        majorrl.resume(parts.path, steps=steps, quiet=True)
    assert facts(parts.path) == facts(whole.path)
    assert whole.steps == 1152


def test_a_finished_league_stays_so_until_it_is_given_other_steps(dojo, tmp_path):
    copy = shutil.copytree(dojo, tmp_path / "copy")
    assert majorrl.resume(copy, quiet=True).steps == 1152
    assert majorrl.resume(copy, steps=1152 + 192, quiet=True).steps == 1344
    extended = members(copy)
    assert [(name, extended[name]["kind"]) for name in list(extended)[-2:]] == [
        ("rusher-2", "frozen"),
        ("zoner-2", "live"),
    ]
    assert all(extended[name]["sha256"] == member["sha256"] for name, member in members(dojo).items())


def test_each_frozen_member_is_one_blob_under_its_hash_and_is_fetched_once(tmp_path, monkeypatch):
    restored = []
    monkeypatch.setattr(
        cast, "restore_policy", lambda *given, real=cast.restore_policy: restored.append(1) or real(*given)
    )
    run = majorrl.league("arena", out=tmp_path / "a", league=ARENA_RULES, **ARENA)
    hashes = [member["sha256"] for member in members(run.path).values() if member["kind"] == "frozen"]
    assert all((run.path / "checkpoints" / "blobs" / f"{digest}.safetensors").exists() for digest in hashes)
    assert len(restored) == len(set(hashes)) == 8

    monkeypatch.setattr(cast, "CACHED_NETWORKS", 2)
    assert facts(majorrl.league("arena", out=tmp_path / "b", league=ARENA_RULES, **ARENA).path) == facts(
        run.path
    )
    assert len(restored) > 16


def test_the_divergence_term_parts_a_specialist_from_the_generalist(dojo, tmp_path):
    def diversity(beta):
        rules = ARENA_RULES | {"generations": 0, "beta": beta, "specialist_steps": 1280}
        run = majorrl.league(
            "arena", source=dojo, out=tmp_path / str(beta), league=rules, steps=1280, **ARENA
        )
        return rows(run.path)[-1]["jem/diversity"]

    assert diversity(30) > 2 * diversity(0) > 0


def test_a_patch_keeps_members_by_name_and_gives_a_new_character_its_specialist(dojo, tmp_path):
    roster = read_settings(BUILT_IN)
    old = roster["characters"]
    roster["characters"] = {"monk": old["rusher"] | {"health": 700}} | dict(reversed(old.items()))
    del roster["characters"]["zoner"]
    (tmp_path / "patch.yaml").write_text(to_yaml(roster))
    rules, env = ARENA_RULES | {"generations": 1}, {"roster": tmp_path / "patch.yaml"}
    run = majorrl.league("arena", source=dojo, out=tmp_path / "patched", league=rules, env=env, **ARENA)

    before, after = members(dojo), members(run.path)
    assert all(after[name]["sha256"] == member["sha256"] for name, member in before.items())
    assert (after["zoner-1"]["role"], after["monk-1"]["characters"]) == ("retired", ["monk"])
    assert ["monk" in after[f"generalist-{at}"]["characters"] for at in (2, 3)] == [False, True]
    assert "hexer-2" in after

    # An old member reads an old character, under its new id, as it did before.
    def value(path, **options):
        env, policy = majorrl_envs.parallel_env("arena", **options), majorrl.load(path, "hexer-1")
        picks = {"characters": ["hexer", "rusher"], "summons": ["wolf"] * 2, "scrolls": ["ward"] * 2}
        env.reset(seed=0, options=picks)
        return policy.value(env.step({"fighter_0": 9, "fighter_1": 0})[0])

    assert value(run.path, **env) == value(dojo)
    assert StoredLeague(RunFolder(run.path)).population.payoffs.table.shape[2] == 6


@pytest.mark.parametrize(
    ("game", "settings", "message"),
    [
        ("drones/flock", {}, "needs a two-player game"),
        ("gym/CartPole-v1", {}, "has 1"),
        ("arena", {"algo": "mat"}, "trains with ppo"),
        ("arena", {"frames": 2}, "no model.gru, frames"),
        ("arena", {"env": {"character": "zoner"}}, "draws its own matches"),
        ("arena", {"league": {"bots": ["turtel"]}}, "Did you mean 'turtle'"),
        ("arena", {"league": {"bots": ["turtle"], "held_out": ["turtle"]}}, "Two bots would be called"),
        ("arena", {"league": {"bots": [lambda: 3]}}, "must return a function"),
        ("arena", {"league": {"bots": [lambda: lambda observation: 0]}}, "must return a function"),
        ("arena", {"league": {"solvr": "nash"}}, "Did you mean 'league.solver'"),
        ("arena", {"league": {"generations": 0}}, "needs --from"),
        ("arena", {"source": "/no/such/league"}, "not a run folder"),
    ],
)
def test_a_bad_league_is_refused_before_anything_is_written(tmp_path, game, settings, message):
    with pytest.raises(InputError, match=message):
        majorrl.league(game, out=tmp_path / "run", **HERE | settings)
    assert not (tmp_path / "run").exists()


def test_bad_requests_of_a_league_are_refused(dojo, tmp_path):
    for call, message in [
        (lambda: majorrl.load(dojo, "zoner-9"), "Did you mean 'zoner-1'"),
        (lambda: majorrl.load(dojo, "striker"), "is a script"),
        (lambda: majorrl.eval(dojo, against="held-out"), "holds no bot out"),
        (lambda: majorrl.eval(dojo, best=True), "no best checkpoint"),
        (lambda: majorrl.eval(dojo, exploit=0), "positive number"),
        (lambda: majorrl.league("arena", source=dojo, out=tmp_path, **HERE), "model.width=16"),
        (lambda: majorrl.train("arena", out=dojo, **HERE), "holds another run"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_a_bots_illegal_action_is_named(tmp_path):
    def cheat():
        return lambda observation, info: 15  # the ultimate, without the mana

    with pytest.raises(RunError, match="A bot chose 15"):
        majorrl.league("arena", out=tmp_path, league=ARENA_RULES | {"bots": [cheat]}, **ARENA)


class Walkover:
    """Red leaves at once as the winner, with less reward than blue, who plays on."""

    possible_agents = ("red", "blue")
    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Box(-1, 1, (2,))

    def reset(self, seed=None):
        self.agents = ["red", "blue"]
        return dict.fromkeys(self.agents, (0.0,)), {}

    def step(self, actions):
        leaving = self.agents.pop(0)
        infos = {leaving: {"winner": "red" if leaving == "red" else None}}
        return {"blue": (1.0,)}, {"blue": 1}, {leaving: True}, {}, infos


class Scaled(torch.nn.Module):
    def __init__(self, shapes, width):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.tensor(1.0))

    def forward(self, observations):
        return self.scale * observations["vector"]


def test_an_early_winner_counts_and_eval_favours_no_seat(tmp_path):
    rules = BRIEF | {"generations": 3, "round_steps": 64}
    run = majorrl.league(Walkover, encoder=Scaled, out=tmp_path, league=rules, envs=8, horizon=8, **HERE)
    result = majorrl.eval(run.path, member="nash", against="nash", episodes=16)
    assert (result["win_rate"], result["draw_rate"]) == (0.5, 0)


def test_an_exploiter_trains_against_a_live_member_and_not_itself(joust, tmp_path):
    rules = {"bots": [f"{joust}:stubborn"], "games": 2}
    run = majorrl.league(f"{joust}:Joust", out=tmp_path, league=rules, horizon=16, steps=4096, **HERE)
    assert members(run.path)["generalist-1"]["kind"] == "live"
    assert majorrl.eval(run.path, exploit=4096, episodes=60)["win_rate"] > 0.9


def test_a_member_that_never_finished_a_round_is_not_taken_over(tmp_path):
    old = majorrl.league("arena", out=tmp_path / "old", league=ARENA_RULES, steps=256, **ARENA)
    rules = ARENA_RULES | {"generations": 0}
    new = majorrl.league("arena", source=old.path, out=tmp_path / "new", league=rules, steps=64, **ARENA)
    assert list(members(new.path)) == ["striker", "generalist-1", "rusher-1"]


def test_a_league_whose_bot_is_already_unexploitable_trains_one_generation(tmp_path):
    pytest.importorskip("pyspiel")
    run = majorrl.league("openspiel/matrix_rps", out=tmp_path, league=BRIEF | {"generations": 1}, **HERE)
    assert list(members(run.path)) == ["random", "generalist-1"]

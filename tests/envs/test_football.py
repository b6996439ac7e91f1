import random
import subprocess
import sys
from contextlib import closing
from importlib.util import find_spec

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

import majorrl_envs
from majorrl_envs import benchmark
from majorrl_envs.errors import InputError
from majorrl_envs.football.features import ACTIONS, Pitch, egocentric, observation_size
from majorrl_envs.football.seats import Seats
from majorrl_envs.football.tasks import SCENARIOS
from majorrl_envs.registry import find, make
from majorrl_envs.shapes import check_step_shapes

DRILL = "academy_3_vs_1_with_keeper"
IDLE, RIGHT, SHOT, SPRINT = map(ACTIONS.index, ("idle", "right", "shot", "sprint"))

needs_engine = pytest.mark.skipif(not find_spec("gfootball"), reason="gfootball is not installed")


def football(scenario=DRILL, count=1, **options):
    return closing(make(f"football/{scenario}", count, **options))


def everyone(env, action, count=1):
    return np.full((count, len(env.spec.agents), 1), action, np.float32)


def test_an_unknown_scenario_gets_a_suggestion():
    with pytest.raises(InputError, match=f"Did you mean '{DRILL}'"):
        find("football/academy_3_vs_1", {}).spec()


def test_too_many_players_are_refused():
    with pytest.raises(InputError, match=r"env\.players=5: .* at most 4"):
        find("football/5_vs_5", {"players": 5}).spec()


def test_a_missing_engine_gets_the_install_command(monkeypatch):
    monkeypatch.setattr(benchmark, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"--no-deps --no-build-isolation gfootball==2\.10\.2"):
        football()


def test_agents_follow_their_players_among_the_controllers():
    seats = Seats([1, 2, 3])
    seats.follow([0, 2, 3])  # the engine begins with the keeper
    assert seats.players == [0, 2, 3]
    seats.follow([3, 1, 2])
    assert (seats.players, seats.controllers) == ([1, 2, 3], [1, 2, 0])
    seats.follow([3, 7, 2])  # a stand-in for player 1
    assert seats.players == [7, 2, 3]
    seats.follow([5, 2, 7])  # who is kept when another is needed
    assert seats.players == [7, 2, 5]
    seats.follow([7, 1, 2])  # until player 1 is back
    assert seats.players == [1, 2, 7]
    seats.follow([-1, -1, 2])  # red cards
    assert (seats.players, sorted(seats.controllers)) == ([-1, 2, -1], [0, 1, 2])


def test_egocentric_features_by_hand():
    pitch = Pitch(
        ours=np.array([[[-1, 0, 0, 0], [0.7, 0.4, 0.01, 0], [0.7, 0.3, 0, -0.01]]]),
        theirs=np.array([[[1, 0, 0, 0], [0.8, 0.4, 0, 0]]]),
        ball=np.array([[0.7, 0.4, 0.1, 0.02, 0, 0.3]]),
        owning_team=np.array([0]),
        dribbler=np.array([1]),
        mode=np.array([0]),
        players=np.array([[1]]),
        sticky=np.arange(10)[None, None] == 4,
    )
    expected = [
        [0.7, 0.4, 0.5, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0],  # himself, and holding "right"
        [0.3, -0.4, 0.5, 0, 0, 0, 0.3, -0.4, 0.5, 0.1, 1, 0, 0.3],  # the goal and the ball
        [1, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0],  # possession, mode and identity
        [0, -0.1, 0.1, 0, -0.5, -1.7, -0.4, 3.05**0.5, 0, 0],  # team-mates
        [0.1, 0, 0.1, 0, 0, 0.3, -0.4, 0.5, 0, 0],  # opponents
    ]
    seen = egocentric(pitch)
    assert seen.shape == (1, 1, observation_size("egocentric", 3, 2))
    np.testing.assert_allclose(seen[0, 0], np.concatenate(expected), atol=1e-6)


@needs_engine
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_scenario_has_the_lineup_in_the_table(scenario):
    from majorrl_envs.football.scenario import scenario_config

    config, lineup = scenario_config(find(f"football/{scenario}", {}), 0), SCENARIOS[scenario]
    assert (len(config.left_team), len(config.right_team)) == (lineup.ours, lineup.theirs)
    assert config.controllable_left_players == lineup.ours - lineup.barred
    with football(scenario, observation="egocentric") as env:
        env.reset(np.array([0]))
        check_step_shapes(env.step(everyone(env, RIGHT)), env.spec, 1)


@needs_engine
@pytest.mark.parametrize(
    ("scenario", "options", "steps", "favourite", "event"),
    [
        (DRILL, {}, 250, SHOT, "goal"),
        (DRILL, {"players": 1, "rewards": "scoring"}, 100, RIGHT, "end"),
        ("academy_counterattack_hard", {}, 120, RIGHT, "switch"),
        ("academy_corner", {}, 70, RIGHT, "switch"),
        ("1_vs_1_easy", {}, 510, None, "set piece held"),
        ("11_vs_11_stochastic", {}, 150, RIGHT, "switch"),
    ],
)
def test_play_equals_create_environment(scenario, options, steps, favourite, event):
    reference = pytest.importorskip("gfootball.env", reason="needs gym 0.25.2, OpenCV, absl-py and six")
    assert event in compare(reference, scenario, options, steps, favourite)


def compare(reference, scenario, options, steps, favourite, seed=0):
    """Play both with the same actions for each player, and give the kinds of event that came up."""
    chance, engine_seeds, events = np.random.default_rng(1), np.random.default_rng(seed), set()
    with football(scenario, **options) as env:
        agents = len(env.spec.agents)
        theirs = reference.create_environment(
            scenario,
            representation="simple115v2",
            rewards=options.get("rewards", "scoring,checkpoints"),
            number_of_left_players_agent_controls=agents,
        )

        def begin():
            drawn = int(engine_seeds.integers(2**31))
            settings = {"reverse_team_processing": bool(drawn % 2), "episode_number": drawn // 2 % 2 - 1}
            theirs.unwrapped._config.update({"game_engine_random_seed": drawn, **settings})
            return theirs.reset()

        def controllers(view, seen):
            players = [row["active"] for row in theirs.unwrapped.observation()]
            order = [players.index(player) for player in view.info["player"][0]]
            np.testing.assert_array_equal(view.observations["vector"][0], seen.reshape(agents, 115)[order])
            return order

        view = env.reset(np.array([seed]))
        order, waited = controllers(view, begin()), 0
        for _ in range(steps):
            actions = np.full(agents, IDLE)
            if favourite is not None:
                actions = np.where(chance.random(agents) < 0.5, favourite, chance.integers(19, size=agents))
            step = env.step(actions[None, :, None].astype(np.float32))
            seen, rewards, done, info = theirs.step(actions[np.argsort(order)].tolist())
            last = step.final or step.view
            np.testing.assert_allclose(step.rewards[0], np.ravel(rewards)[controllers(last, seen)], atol=1e-6)
            assert step.ended[0] == done
            waited = 0 if last.observations["vector"][0, 0, 108] else waited + 1
            switched = (last.info["player"] != view.info["player"]).any()
            happened = {"end": done, "goal": info["score_reward"] > 0, "switch": switched}
            events |= {name for name, met in (happened | {"set piece held": waited > 20}).items() if met}
            view, order = step.view, controllers(step.view, begin() if done else seen)
        theirs.close()
    return events


@needs_engine
def test_a_goal_wins_and_pays_the_team_once_with_every_checkpoint():
    with football() as env:
        view, total = env.reset(np.array([0])), 0.0
        for _ in range(600):
            near = view.observations["vector"][0, 0, 88] > 0.68
            step = env.step(everyone(env, SHOT if near else RIGHT))
            view, total = step.view, total + step.rewards.mean()
            if step.won[0]:
                break
            total *= not step.ended[0]
    assert (step.won[0], step.ended[0], step.terminated.all(), step.truncated[0]) == (True, True, True, False)
    assert total == pytest.approx(2)


@needs_engine
def test_a_drills_time_limit_truncates(monkeypatch):
    from majorrl_envs.football import match, scenario

    def endless(*arguments):  # the opponents would end it sooner
        config = scenario.scenario_config(*arguments)
        config.end_episode_on_possession_change = False
        config.end_episode_on_score = config.end_episode_on_out_of_play = False
        return config

    monkeypatch.setattr(match, "scenario_config", endless)
    with football("academy_empty_goal") as env:
        env.reset(np.array([0]))
        assert not env.step(everyone(env, IDLE), 400).ended[0]
        step = env.step(everyone(env, IDLE))
    assert (step.ended[0], step.truncated[0], step.terminated.any()) == (True, True, False)


@needs_engine
def test_a_game_is_won_by_being_ahead_at_the_end():
    with football("1_vs_1_easy", count=2, rewards="scoring") as env:
        view, leads = env.reset(np.array([0, 1])), 0
        while True:
            near = view.observations["vector"][0, 0, 88] > 0.6
            step = env.step(np.array([[[SHOT if near else RIGHT]], [[IDLE]]], np.float32))
            view, leads = step.view, leads + step.rewards[:, 0]
            if step.ended.any():
                break
            assert not step.won.any()
    assert step.truncated.all()
    assert step.won.tolist() == (leads > 0).tolist() == [True, False]


@needs_engine
@pytest.mark.parametrize("switching", [True, False])
def test_agents_keep_their_own_players_through_stoppages(switching):
    own, stoppages, stand_ins = np.arange(1, 11), 0, 0
    with football("11_vs_11_easy_stochastic", switching=switching) as env:
        env.reset(np.array([0]))
        for _ in range(50):
            view = env.step(everyone(env, ACTIONS.index("top")), 5).view
            stoppages += not view.observations["vector"][0, 0, 108]
            players = view.info["player"][0]
            assert ((players == own) | (players == 0)).all()
            stand_ins += 0 in players
    assert stoppages
    assert bool(stand_ins) == switching


@needs_engine
def test_without_switching_agents_have_the_attackers_from_the_start():
    with football("academy_counterattack_easy", switching=False) as env:
        assert env.reset(np.array([0])).info["player"].tolist() == [[7, 8, 9, 10]]


def episodes(env, seeds, count=3):
    """The last observations of the first copy's episodes."""
    env.reset(np.array(seeds))
    finals = []
    while len(finals) < count:
        step = env.step(everyone(env, RIGHT, len(seeds)), 20)
        if step.ended[0]:
            finals.append(step.final.observations["vector"][0].tobytes())
    return finals


@needs_engine
def test_episodes_differ_yet_follow_from_the_copys_seed_alone():
    before = random.getstate()
    with football() as alone, football(count=2) as pair:
        first = episodes(alone, [2**62])
        assert len(set(first)) == 3
        assert episodes(pair, [5, 2**62]) != first
        assert episodes(pair, [2**62, 5]) == first  # after a reset in mid-episode
    assert random.getstate() == before


@needs_engine
def test_a_held_action_is_the_same_as_a_repeated_one():
    with football(observation="egocentric") as env:
        env.reset(np.array([3]))
        steps = [env.step(everyone(env, RIGHT)) for _ in range(6)]
        env.reset(np.array([3]))
        held = env.step(everyone(env, RIGHT), 6)
        sticky = env.step(everyone(env, SPRINT)).view.observations["vector"][0, :, 4:14]
    np.testing.assert_array_equal(held.view.observations["vector"], steps[-1].view.observations["vector"])
    np.testing.assert_allclose(held.rewards, sum(step.rewards for step in steps))
    assert sticky.tolist() == [[0, 0, 0, 0, 1, 0, 0, 0, 1, 0]] * 3


@needs_engine
def test_it_is_a_pettingzoo_environment():
    with closing(majorrl_envs.parallel_env(f"football/{DRILL}")) as env:
        parallel_api_test(env, num_cycles=50)


@needs_engine
def test_it_runs_in_silence_without_gfootballs_dependencies():
    program = f"""
import sys, numpy
sys.modules.update(dict.fromkeys(["gym", "pygame", "cv2", "absl"]))
from majorrl_envs.registry import make
env = make("football/{DRILL}", 1)
env.reset(numpy.array([0]))
env.step(numpy.zeros((1, 3, 1)))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")

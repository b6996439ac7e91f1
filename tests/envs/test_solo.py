"""Atari and MinAtar against the libraries that they wrap."""

import numpy as np
import pytest

import majorrl
from majorrl_envs import make

PAPERS_GAMES = ["pong", "MsPacman", "seaquest", "qbert", "gopher", "atlantis", "beam_rider", "breakout"]


def press(buttons):
    return np.float32(buttons).reshape(-1, 1, 1)


@pytest.fixture
def ale():
    return pytest.importorskip("ale_py.vector_env")


@pytest.mark.parametrize("game", PAPERS_GAMES)
def test_the_papers_games_keep_the_contract(ale, game):
    assert majorrl.check(f"atari/{game}", steps=30, env={"max_frames": 80})["problems"] == []


def test_atari_gives_ales_frames_and_raw_scores_whatever_else_is_in_the_batch(ale):
    ours = make("atari/ms_pacman", 2, max_frames=600)
    settings = {"autoreset_mode": "SameStep", "reward_clipping": False, "max_num_frames_per_episode": 600}
    theirs = ale.AtariVectorEnv("ms_pacman", 1, **settings)
    ours.reset(np.array([9, 5]))
    theirs.reset(seed=5)
    scores, limits = [], 0
    for button in np.random.default_rng(0).integers(9, size=200):
        step, (frames, score, _, cut, info) = ours.step(press([0, button])), theirs.step(np.array([button]))
        np.testing.assert_equal(step.view.observations["image"][1, 0, ..., 0], frames[0, -1])
        assert (step.rewards[1, 0], step.truncated[1]) == (score[0], cut[0])
        if cut[0]:
            np.testing.assert_equal(step.final.observations["image"][-1, 0, ..., 0], info["final_obs"][0, -1])
        scores, limits = [*scores, score[0]], limits + cut[0]
    assert (max(scores), limits) == (10, 1)


def test_a_held_atari_action_stops_counting_at_the_end_of_its_episode(ale):
    env = make("atari/pong", 1)
    env.reset(np.array([0]))
    step = env.step(press([0]), repeat=5000)
    assert (step.rewards.item(), step.terminated.item(), step.truncated.item()) == (-21, True, False)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("atari/ms_pakman", "Did you mean 'ms_pacman'"),
        ("atari/joust", "two players"),
        ("minatar/pong", "breakout"),
    ],
)
def test_a_game_that_cannot_run_is_named(ale, name, message):
    with pytest.raises(majorrl.InputError, match=message):
        majorrl.train(name)


@pytest.mark.parametrize("game", ["asterix", "breakout", "freeway", "seaquest", "space_invaders"])
def test_minatar_plays_as_its_own_environment_does(game):
    theirs = pytest.importorskip("minatar").Environment(game)
    ours, actions = make(f"minatar/{game}", 2), theirs.minimal_action_set()
    assert (ours.spec.choices, ours.spec.observations["image"].shape) == (
        (len(actions),),
        tuple(theirs.state_shape()),
    )
    ours.reset(np.array([1, 7]))
    theirs.seed(7)
    theirs.reset()
    for button in np.random.default_rng(0).integers(len(actions), size=300):
        step, (reward, over) = ours.step(press([0, button])), theirs.act(actions[button])
        assert (step.rewards[1, 0], step.ended[1]) == (reward, over)
        np.testing.assert_equal(
            (step.final if over else step.view).observations["image"][-1, 0], 255 * theirs.state()
        )
        if over:
            break

import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_equal
from pettingzoo.test import parallel_api_test, parallel_seed_test

from majorrl_envs import Agent, InputError, Part, Spec, Transition, View, make, parallel_env
from majorrl_envs.parallel import ParallelTask

LEGAL = {"one": 1, "many": [2, 1], "both": (0, [0.5, -0.5])}


class Motley:
    """Unlike agents. "one" falls on the first step, "both" waits out the second, and that ends the game."""

    spec = Spec(
        agents=(Agent("one", (2,)), Agent("many", (3, 2)), Agent("both", (3,), continuous=2)),
        observations={"image": Part((2, 2, 1), "uint8"), "vector": Part((1,), "float32")},
    )

    def view(self, time):
        mask = self.spec.own_options[None].copy()
        mask[0, 1, 0] = False
        parts = {"image": np.zeros((1, 3, 2, 2, 1), np.uint8), "vector": np.full((1, 3, 1), time, np.float32)}
        present = np.array([[time == 0, True, True]])
        return View(parts, present, present & [True, True, time == 0], mask, np.empty((1, 0)))

    def reset(self, seeds, options=None):
        self.time = 0
        return self.view(0)

    def step(self, actions, repeat=1):
        self.slots, self.time = actions[0], self.time + 1
        ended = self.time == 2
        view, final = (self.view(0), self.view(2)) if ended else (self.view(1), None)
        terminated = np.array([[not ended, ended, ended]])
        return Transition(
            view, np.array([[1.0, 2.0, 3.0]]), terminated, np.array([ended]), np.array([False]), final
        )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "observation"), [("flock", "rgb"), ("leader-follower", "depth"), ("meetup", "state")]
)
def test_drones_pass_pettingzoos_checks(name, observation):
    def build():
        return parallel_env(f"drones/{name}", observation=observation, start="random")

    parallel_api_test(build(), num_cycles=300)
    parallel_seed_test(build)


def test_an_episode_matches_the_batched_one_to_its_true_last_view():
    env, batched = parallel_env("drones/flock", start="random"), make("drones/flock", 1, start="random")
    env.reset(seed=3)
    batched.reset(np.array([3]))
    actions = np.random.default_rng(0).uniform(-1, 1, (4, 4)).astype(np.float32)
    expected, total = batched.step(actions[None], 242), 0
    while env.agents:
        observations, rewards, terminations, truncations, infos = env.step(
            dict(zip(env.agents, actions, strict=True))
        )
        total += rewards["drone_2"]
    assert total == expected.rewards[0, 2]
    assert all(truncations.values())
    assert not any(terminations.values())
    assert env.observation_space("drone_2") == spaces.Box(0, 255, (48, 64, 3), np.uint8)
    assert_equal(observations["drone_2"], expected.final.observations["camera"][0, 2])
    assert_equal(infos["drone_2"]["position"], expected.final.info["position"][0, 2])
    assert_equal(env.state(), expected.final.state[0])
    with pytest.raises(InputError, match="reset"):
        env.step({})


def test_unseeded_resets_differ_and_follow_from_the_last_seed():
    env = parallel_env("drones/flock", observation="state", start="random")
    starts = [env.reset(seed=seed)[0]["drone_0"] for seed in (1, None, None, 1, None)]
    assert len(np.unique(starts, axis=0)) == 3
    assert_equal(starts[3:], starts[:2])


def test_unlike_agents_get_spaces_and_masks_of_their_own():
    env = ParallelTask(Motley(), "motley")
    assert env.action_spaces == {
        "one": spaces.Discrete(2),
        "many": spaces.MultiDiscrete([3, 2]),
        "both": spaces.Tuple([spaces.Discrete(3), spaces.Box(-1, 1, (2,))]),
    }
    observations, _ = env.reset()
    assert all(env.observation_space(name).contains(seen) for name, seen in observations.items())
    assert [seen["action_mask"].tolist() for seen in observations.values()] == [
        [1, 1],
        [0, 1, 1, 1, 1],
        [1, 1, 1],
    ]


def test_actions_fill_their_slots_and_agents_leave_when_terminated():
    game = Motley()
    env = ParallelTask(game, "motley")
    env.reset()
    _, rewards, terminations, _, _ = env.step(LEGAL)
    assert game.slots.tolist() == [[1, 0, 0, 0], [2, 1, 0, 0], [0, 0, 0.5, -0.5]]
    assert rewards == {"one": 1, "many": 2, "both": 3}
    assert terminations == {"one": True, "many": False, "both": False}
    assert env.agents == ["many", "both"]

    observations, _, terminations, truncations, _ = env.step({"many": [1, 0]})
    assert observations["both"]["vector"] == 2
    assert (terminations, truncations) == ({"many": True, "both": True}, {"many": False, "both": False})
    assert env.agents == []


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([1, 2, 3], "dict by agent"),
        ({"one": 1}, "No action was given for 'many'"),
        (LEGAL | {"mony": 0}, "Did you mean 'many'"),
        (LEGAL | {"one": 2}, "'one'.*no such option"),
        (LEGAL | {"one": 0.5}, "no such option"),
        (LEGAL | {"one": "left"}, "'one' cannot take 'left'"),
        (LEGAL | {"many": [0, 0]}, "mask forbids"),
        (LEGAL | {"both": 1}, "'both' cannot take 1"),
        (LEGAL | {"both": (0, [0.5])}, r"shape is \(1,\)"),
        (LEGAL | {"both": (0, [0.5, np.nan])}, "not finite"),
    ],
)
def test_a_bad_action_is_explained(actions, message):
    env = ParallelTask(Motley(), "motley")
    env.reset()
    with pytest.raises(InputError, match=message):
        env.step(actions)

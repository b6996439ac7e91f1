"""RLlib's own environment runners, which need no cluster."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.multi_rl_module import MultiRLModuleSpec
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from riddles import Masked, MaskedInfo, Mixed
from toys import scramble

import majorrl
from majorrl import networks
from majorrl.networks import load_arrays
from majorrl.runtime.rllib import module_spec

LEAGUE = Path(__file__).parents[1] / "runs" / "format-2-league"
TINY = {"steps": 32, "envs": 4, "horizon": 8, "minibatches": 1, "epochs": 1, "model.width": 8}
TINY |= {"workers": 0, "tracking": False, "quiet": True, "eval_episodes": 0}


@pytest.fixture(autouse=True)
def lively_weights(monkeypatch):
    """Barely trained ones would do much the same, whatever they were shown."""
    monkeypatch.setattr(networks, "load_arrays", lambda *given: (load_arrays(*given), scramble(given[0])))


class Recorded:
    """Keeps each episode's observations with the actions that reached the environment."""

    def reset(self, seed=None, options=None):
        self.episode = []
        self.episodes.append(self.episode)
        self.seen, infos = super().reset(seed=len(self.episodes))
        return self.seen, infos

    def step(self, actions):
        self.episode.append((self.seen, actions))
        self.seen, *rest = super().step(actions)
        return self.seen, *rest


class Grouped(gymnasium.Env):
    def __init__(self, env):
        self.env = env
        self.observation_space = gymnasium.spaces.Dict(env.observation_spaces)
        self.action_space = gymnasium.spaces.Dict(env.action_spaces)

    def reset(self, *, seed=None, options=None):
        return self.env.reset()[0], {}

    def step(self, actions):
        return self.env.step(actions)[0], 0.0, False, not self.env.agents, {}


def recorded(task):
    return type("Recording", (Recorded, task), {"episodes": []})


def assert_played_as_loaded(path, episodes):
    policy = majorrl.load(path)
    assert sum(map(len, episodes)) >= 30
    for episode in episodes:
        policy.reset()
        for observations, actions in episode:
            for name, action in policy.act(observations, greedy=True).items():
                np.testing.assert_allclose(actions[name], action, atol=1e-5)


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        (Mixed, {"algo": "happo", "model.gru": True, "frames": 2, "action_repeat": 3}),
        (Masked, {"algo": "mappo"}),
    ],
)
def test_each_agent_plays_in_rllib_as_the_loaded_policy_does(task, settings):
    path, env = majorrl.train(task, **TINY | settings).path, recorded(task)

    class Wrapped(ParallelPettingZooEnv):
        def __init__(self, config=None):
            super().__init__(env())

    config = (
        PPOConfig()
        .environment(Wrapped, disable_env_checking=True)
        .env_runners(num_envs_per_env_runner=2)
        .multi_agent(policies=set(task.names), policy_mapping_fn=lambda agent, *_, **__: agent)
        .rl_module(
            rl_module_spec=MultiRLModuleSpec(rl_module_specs={n: module_spec(path, n) for n in task.names})
        )
    )
    MultiAgentEnvRunner(config=config).sample(num_episodes=4, explore=False)
    assert_played_as_loaded(path, env.episodes)


def test_mat_plays_as_one_grouped_agent_and_explores_within_its_masks():
    path, env = majorrl.train(Masked, algo="mat", action_repeat=4, **TINY).path, recorded(Masked)

    class Team(Grouped):
        def __init__(self, config=None):
            super().__init__(env())

    config = PPOConfig().environment(Team).env_runners(num_envs_per_env_runner=3)
    runner = SingleAgentEnvRunner(config=config.rl_module(rl_module_spec=module_spec(path)))
    runner.sample(num_episodes=3, explore=False)
    assert_played_as_loaded(path, env.episodes)
    runner.sample(num_episodes=6, explore=True)
    with pytest.raises(AssertionError):
        assert_played_as_loaded(path, env.episodes)
    with pytest.raises(majorrl.InputError, match="whole team"):
        module_spec(path, "left")


def test_a_leagues_member_takes_a_seat():
    spec, policy, random = module_spec(LEAGUE, "fighter_1"), majorrl.load(LEAGUE), np.random.default_rng(0)
    spec.observation_space, spec.action_space = gymnasium.spaces.Dict(), gymnasium.spaces.Discrete(18)
    seen = {
        name: random.random((20, *part.shape), np.float32) for name, part in policy.spec.observations.items()
    }
    seen |= {"element": seen["element"].round(), "action_mask": np.int8(random.random((20, 18)) < 0.7)}
    actions = spec.build().forward_inference({"obs": {name: torch.from_numpy(x) for name, x in seen.items()}})
    rows = [{"fighter_1": {name: x[row] for name, x in seen.items()}} for row in range(20)]
    assert actions["actions"].tolist() == [policy.act(row, greedy=True)["fighter_1"] for row in rows]


def test_masks_that_rllib_would_not_pass_on_are_refused():
    with pytest.raises(majorrl.InputError, match="masks are in its infos"):
        module_spec(majorrl.train(MaskedInfo, algo="mappo", **TINY).path, "left")

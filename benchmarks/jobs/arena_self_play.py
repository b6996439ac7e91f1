"""Arena self-play: PPO against a frozen copy, in batches of 16,384 steps with 2 epochs of 8 minibatches.

Ours is a league's second and third generations, with the games that measure them. RLlib has two runners and
an MLP with as many weights as our fighter. It gets no masks: the game replaces a forbidden action.
"""

import numpy as np
from rllib_timing import rllib_rate

from majorrl.plan import assemble

BATCH, EPOCHS, MINIBATCHES, ROUND = 16_384, 2, 8, 500_000
PEER_ENVS, PEER_ITERATIONS = 32, 4

PEER, WARM_AFTER = "RLlib", ROUND
SETTINGS = {
    "task": "arena",
    "league.solver": "latest",
    "league.generations": 3,
    "league.sweeps": 0,
    "league.round_steps": ROUND,
    "league.games": 600,
    "kl_limit": None,
}
BRIEFLY = {"league.generations": 2, "league.round_steps": BATCH}


def flat_arena():
    from gymnasium.spaces import Box, flatdim
    from pettingzoo.utils import BaseParallelWrapper

    from majorrl_envs import parallel_env

    class Flat(BaseParallelWrapper):
        def observation_space(self, agent):
            return Box(-np.inf, np.inf, (flatdim(self.env.observation_space(agent)),), np.float32)

        def reset(self, seed=None, options=None):
            observations, _ = self.env.reset(seed=seed)
            return self.flattened(observations), {}

        def step(self, actions):
            legal = {x: a if self.masks[x][a] else self.masks[x].argmax() for x, a in actions.items()}
            observations, *outcome, _ = self.env.step(legal)
            return self.flattened(observations), *outcome, {}

        def flattened(self, observations):
            self.masks = {agent: parts["action_mask"] for agent, parts in observations.items()}
            return {
                agent: np.concatenate([part.ravel() for part in parts.values()], dtype=np.float32)
                for agent, parts in observations.items()
            }

    return Flat(parallel_env("arena"))


def equal_width():
    """Of two hidden layers."""
    from majorrl.networks import build_policy

    plan, env = assemble(SETTINGS), flat_arena()
    weights = sum(part.numel() for part in build_policy(plan.spec, plan.config).parameters())
    ends = env.observation_space("fighter_0").shape[0] + env.action_space("fighter_0").n + 1
    return round((np.sqrt(ends**2 + 4 * weights) - ends) / 2)


def peer(seed):
    from ray.rllib.algorithms.ppo import PPOConfig

    config = (
        PPOConfig()
        .env_runners(num_env_runners=2, num_envs_per_env_runner=PEER_ENVS)
        .multi_agent(
            policies={"fighter_0", "fighter_1"},
            policy_mapping_fn=lambda agent, *_, **__: agent,
            policies_to_train=["fighter_0"],
        )
        .training(train_batch_size_per_learner=BATCH, num_epochs=EPOCHS, minibatch_size=BATCH // MINIBATCHES)
        .rl_module(model_config={"fcnet_hiddens": [equal_width()] * 2, "vf_share_layers": True})
    )
    return rllib_rate(config, flat_arena, PEER_ITERATIONS)

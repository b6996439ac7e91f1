"""Scores a trained policy on the riddles."""

import numpy as np
import riddles

QUIET = {"workers": 0, "tracking": False, "quiet": True, "validation.episodes": 0}


def play(policy, env, seed):
    """An episode's return, through the loaded policy."""
    (observations, infos), total = env.reset(seed=seed), 0.0
    policy.reset(seed)
    while env.agents:
        actions = policy.act({agent: observations[agent] for agent in env.agents}, greedy=True, infos=infos)
        observations, rewards, _, _, infos = env.step(actions)
        total += np.mean([rewards[agent] for agent in actions])
    return total


def closed(name, score):
    chance, best = riddles.RIDDLES[name]
    return (score - chance) / (best - chance)

"""Scores a checkpoint on episodes that training never saw."""

from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.special import stdtrit

from majorrl.errors import InputError
from majorrl.machine import reuse_freed_memory
from majorrl.networks import build_policy, load_arrays, one_thread
from majorrl.rollout.acting import act, draw_noise
from majorrl.rollout.checks import check_transition
from majorrl.rollout.trajectory import team_mean
from majorrl.runs.folder import RunFolder
from majorrl.seeds import Stream, env_seeds, generator
from majorrl_envs.contract import View
from majorrl_envs.registry import find
from majorrl_envs.task import Task

EPISODES = 100
AT_ONCE = 100
LONG_HOLD = 1000  # ticks: an action that never changes needs no observations


def evaluate(
    folder: RunFolder,
    episodes: int | None = None,
    seed: int = 0,
    greedy: bool = False,
    best: bool = False,
    env: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    config = folder.config()
    episodes = episodes or config.eval_episodes or EPISODES
    task = find(config.task, config.env | dict(env or {}))
    checkpoint = folder.checkpoint(best)
    spec = task.spec()
    if spec != checkpoint.manifest.spec:
        changes = " ".join(f"env.{key}={value}" for key, value in (env or {}).items())
        raise InputError(f"With {changes} the agents or their observations are not those that were trained.")
    random = generator(seed, Stream.EVALUATION_ACTIONS)

    def decide(view: View) -> np.ndarray:
        return act(policy, view, draw_noise(spec, random, len(view.present), greedy)).actions

    def idle(view: View) -> np.ndarray:
        return np.zeros((len(view.present), *spec.used_slots.shape), dtype=np.float32)

    reuse_freed_memory()
    with one_thread():
        policy = build_policy(spec, config)
        load_arrays(policy, checkpoint.snapshot.state["policy"])
        returns = play(task, decide, config.action_repeat, episodes, seed)
    result = {
        "episodes": episodes,
        "return": float(returns.mean()),
        "return_ci95": half_width(returns),
        "steps": checkpoint.manifest.progress.steps,
    }
    if spec.idle_name is None:
        return result
    baseline = {"name": spec.idle_name, "return": float(play(task, idle, LONG_HOLD, episodes, seed).mean())}
    return result | {"baseline": baseline}


def play(
    task: Task, decide: Callable[[View], np.ndarray], repeat: int, episodes: int, seed: int
) -> Float[np.ndarray, "episode"]:
    """One episode from each copy. Taking the first episodes to end would favour the short ones."""
    returns = np.zeros(episodes)
    for first in range(0, episodes, AT_ONCE):
        numbers = range(first, min(first + AT_ONCE, episodes))
        playing = np.ones(len(numbers), dtype=bool)
        with closing(task.build(len(numbers))) as env:
            view = env.reset(env_seeds(seed, Stream.EVALUATION_EPISODES, numbers))
            while playing.any():
                step = env.step(decide(view), repeat)
                check_transition(step, env.spec)
                returns[first : numbers.stop] += playing * team_mean(step.rewards, view.present)
                playing &= ~step.ended
                view = step.view
    return returns


def half_width(samples: Float[np.ndarray, "sample"]) -> float | None:
    """Of Student's 95% interval for the mean."""
    if len(samples) < 2:
        return None
    return float(stdtrit(len(samples) - 1, 0.975) * samples.std(ddof=1) / np.sqrt(len(samples)))

"""ale-py's vector environment behind the contract."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from ale_py import ALEInterface, LoggerMode
from ale_py.vector_env import AtariVectorEnv
from jaxtyping import Float, Int

from majorrl_envs.atari.task import Atari
from majorrl_envs.contract import Transition, View
from majorrl_envs.solo import Solo, solo_spec

SIDE = 84
NOOP = 0


class AtariSimulator(Solo):
    def __init__(self, task: Atari, count: int) -> None:
        self._games = console(task, count)
        super().__init__(solo_spec((SIDE, SIDE, 1), int(self._games.single_action_space.n)), count)

    def reset(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None = None) -> View:
        frames, _ = self._games.reset(seed=self._fresh_seeds(seeds, options))
        self._images = frames[:, 0, ..., None]
        return self._view()

    def step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int = 1) -> Transition:
        buttons = self._buttons(actions, repeat)
        rewards, finals = np.zeros(len(buttons)), {}
        over, ended = np.zeros((2, len(buttons)), dtype=bool)
        for _ in range(repeat):
            # ALE cannot halt a copy, so one that has ended idles into its next episode.
            frames, scored, lost, cut, info = self._games.step(np.where(ended, NOOP, buttons))
            rewards += scored * ~ended
            for row in np.flatnonzero((lost | cut) & ~ended):
                finals[int(row)], over[row], ended[row] = (
                    info["final_obs"][row, 0, ..., None],
                    lost[row],
                    True,
                )
            if ended.all():
                break
        self._images = frames[:, 0, ..., None]
        return self._transition(rewards, over, ended, finals)


def console(task: Atari, count: int, **screen: Any) -> Any:
    ALEInterface.setLoggerMode(LoggerMode.Error)
    return AtariVectorEnv(
        task.game,
        max(count, 1),
        num_threads=1,  # a worker has one core
        max_num_frames_per_episode=task.max_frames,
        repeat_action_probability=task.sticky_actions,
        full_action_space=task.full_action_space,
        autoreset_mode="SameStep",
        stack_num=1,  # `frames` stacks them, so that a replay can keep each once
        frameskip=task.frame_skip,
        maxpool=task.frame_skip > 1,
        noop_max=task.noops,
        reward_clipping=False,
        **screen,
    )

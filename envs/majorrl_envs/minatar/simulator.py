"""MinAtar's own games behind the contract."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Float, Int
from minatar import Environment

from majorrl_envs.contract import Picture, Transition, View
from majorrl_envs.minatar.task import MinAtar
from majorrl_envs.solo import Solo
from majorrl_envs.spec import Spec

LIT = np.uint8(255)


class MinAtarSimulator(Solo):
    tick_rate = 10  # the games have no clock, and this pace can be followed

    def __init__(self, task: MinAtar, spec: Spec, count: int) -> None:
        super().__init__(spec, count)
        settings = (task.scenario, task.sticky_actions, task.difficulty_ramping)
        self._games = [Environment(*settings) for _ in range(count)]
        self._actions = self._games[0].minimal_action_set()
        self._finals: dict[int, np.ndarray] = {}

    def reset(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None = None) -> View:
        for game, seed in zip(self._games, self._fresh_seeds(seeds, options), strict=True):
            game.seed(seed)
            _begin(game)
        self._look()
        self._finals = {}
        return self._view()

    def step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int = 1) -> Transition:
        rewards, ended, finals = np.zeros(len(self._games)), np.zeros(len(self._games), dtype=bool), {}
        for row, button in enumerate(self._buttons(actions, repeat).tolist()):
            game = self._games[row]
            for _ in range(repeat):
                reward, over = game.act(self._actions[button])
                rewards[row] += reward
                if over:
                    ended[row], finals[row] = True, game.state() * LIT
                    _begin(game)
                    break
        self._look()
        self._finals = finals
        return self._transition(rewards, ended.copy(), ended, finals)

    def render(self, copy: int = 0) -> Picture:
        from majorrl_envs.minatar.picture import draw

        self._require_reset("render")
        return draw(self._finals.get(copy, self._images[copy]))

    def _look(self) -> None:
        self._images = np.stack([game.state() for game in self._games]) * LIT


def _begin(game: Any) -> None:
    game.reset()
    game.last_action = 0  # or a sticky action would come from the episode before

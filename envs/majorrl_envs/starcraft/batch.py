"""Many games behind the batched contract."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from majorrl_envs.contract import Transition, View
from majorrl_envs.errors import InputError
from majorrl_envs.spec import Spec
from majorrl_envs.starcraft.battle import NO_OP, Frame, Outcome
from majorrl_envs.starcraft.game import Game
from majorrl_envs.starcraft.process import Setup

PART = "vector"


class Games:
    def __init__(self, spec: Spec, setup: Setup, count: int) -> None:
        self.spec = spec
        self._games = [Game(setup) for _ in range(count)]
        self._frames: list[Frame] = []

    def reset(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None = None) -> View:
        if options:
            raise InputError(f"StarCraft's reset takes no options, but got {', '.join(options)}.")
        for game, seed in zip(self._games, seeds.tolist(), strict=True):
            game.request_restart(seed)
        self._frames = [game.first_frame() for game in self._games]
        return _view(self._frames)

    def step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int = 1) -> Transition:
        if not self._frames or not all(game.ready for game in self._games):
            raise InputError("No episode is running. Call reset before step.")
        before = _view(self._frames)
        for game, chosen in zip(self._games, self._choices(actions, before), strict=True):
            game.request_step(chosen, repeat)
        answers = [game.outcome() for game in self._games]
        outcomes = [
            answer or Outcome(frame=frame, reward=0.0, ended=True, timed_out=True, won=False)
            for answer, frame in zip(answers, self._frames, strict=True)
        ]
        self._frames = [
            game.first_frame() if outcome["ended"] else outcome["frame"]
            for game, outcome in zip(self._games, outcomes, strict=True)
        ]

        ended = np.array([outcome["ended"] for outcome in outcomes])
        truncated = np.array([outcome["timed_out"] for outcome in outcomes])
        dead = np.array([outcome["frame"]["action_mask"][:, NO_OP] for outcome in outcomes])
        shared = np.array([[outcome["reward"]] for outcome in outcomes], np.float32)
        finals = [outcome["frame"] for outcome in outcomes if outcome["ended"]]
        return Transition(
            view=_view(self._frames),
            rewards=shared * before.present,  # so also to those who fell on this step
            terminated=before.present & (dead | (ended & ~truncated)[:, None]),
            ended=ended,
            truncated=truncated,
            final=_view(finals) if finals else None,
            won=np.array([outcome["won"] for outcome in outcomes]),
            void=np.array([answer is None for answer in answers]),
        )

    def state_dict(self) -> dict[str, np.ndarray]:
        return {}

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> View:
        raise InputError("A game of StarCraft II cannot be saved or loaded. Call reset.")

    def close(self) -> None:
        for game in self._games:
            game.close()

    def _choices(
        self, actions: Float[np.ndarray, "env agent slot"], view: View
    ) -> Int[np.ndarray, "env agent"]:
        chosen = np.where(view.present, actions[..., 0], NO_OP)
        taken = chosen[..., None] == np.arange(view.action_mask.shape[-1])
        for env, agent in np.argwhere(~(taken & view.action_mask).any(-1)):
            name = self.spec.agents[agent].name
            raise InputError(f"The action mask forbids action {chosen[env, agent]:g} for {name}.")
        return chosen.astype(int)


def _view(frames: Sequence[Frame]) -> View:
    action_mask = np.stack([frame["action_mask"] for frame in frames])
    alive = ~action_mask[..., NO_OP]
    return View(
        observations={PART: np.stack([frame["observations"] for frame in frames])},
        present=alive,
        acting=alive.copy(),
        action_mask=action_mask,
        state=np.stack([frame["state"] for frame in frames]),
    )

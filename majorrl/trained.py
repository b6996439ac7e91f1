"""A trained policy that speaks PettingZoo, and needs neither Ray nor a simulator."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from majorrl.config.schema import Config
from majorrl.networks import one_thread, restore_policy
from majorrl.rollout.acting import Player, draw_noise, value
from majorrl.runs.checkpoints import Checkpoint
from majorrl_envs.adapters.codec import Codec
from majorrl_envs.code import Factory
from majorrl_envs.contract import View

ByAgent = Mapping[Any, Any]


class Policy:
    """Takes observations by agent name. An agent that is left out is absent."""

    _held: np.ndarray  # each agent's last action
    _holders: np.ndarray  # who was present then

    def __init__(self, config: Config, checkpoint: Checkpoint, encoder: Factory | None) -> None:
        self.spec = checkpoint.manifest.spec
        self.action_repeat, self.frames = config.action_repeat, config.frames
        self.network = restore_policy(self.spec, config, encoder, checkpoint.snapshot.state["policy"])
        self._codec = Codec(self.spec)
        self._random = np.random.default_rng()
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        """Call at the start of each episode. A seed makes the sampled actions repeatable."""
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self._player = Player(self.network, self.frames, count=1)
        self._ticks_left = 0

    @one_thread()
    def act(
        self, observations: ByAgent, greedy: bool = False, *, infos: ByAgent | None = None
    ) -> dict[Any, Any]:
        """Each agent's action. Call on every tick: an action is held for as many as it was in training.

        `infos` is needed where the task gives its action masks there.
        """
        view = self._codec.view(observations, infos)
        if not (self._ticks_left and self._may_hold(view)):
            noise = draw_noise(self.spec, self._random, 1, greedy)
            self._held, self._holders = (
                self._player.act(self._player.look(view), noise).actions[0],
                view.present,
            )
            self._ticks_left = self.action_repeat
        self._ticks_left -= 1
        return {name: self._codec.action(name, self._held[self._codec.place(name)]) for name in observations}

    @one_thread()
    def value(self, observations: ByAgent, state: Any = None) -> dict[Any, float]:
        """Each agent's estimate of the team's discounted return, in reward units. Call it before `act`.

        A critic that learned from the global `state` does better with it, but has a stand-in.
        """
        view = self._codec.view(observations, {}, state if self.spec.state_size else None)
        values = value(self.network, self._player.look(view))[0]
        return {name: float(values[self._codec.place(name)]) for name in observations}

    def _may_hold(self, view: View) -> bool:
        """Not once the team has changed, or a held choice is masked."""
        chosen = self._held[:, : len(self.spec.choices)].astype(int) + np.cumsum([0, *self.spec.choices])[:-1]
        legal = np.take_along_axis(view.action_mask[0], chosen, axis=1)
        used = self.spec.used_slots[:, : legal.shape[1]]
        return bool((view.present == self._holders).all() and legal[used & view.present[0, :, None]].all())

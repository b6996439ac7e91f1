"""A trained policy that speaks PettingZoo, and needs neither Ray nor a simulator."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from majorrl.config.schema import Config
from majorrl.errors import InputError
from majorrl.networks import build_policy, load_arrays, one_thread
from majorrl.rollout.acting import act, draw_noise, value
from majorrl.runs.checkpoints import Checkpoint
from majorrl_envs.contract import View
from majorrl_envs.errors import unknown


class Policy:
    """Takes observations by agent name. An agent that is left out is absent."""

    def __init__(self, config: Config, checkpoint: Checkpoint) -> None:
        self.spec = checkpoint.manifest.spec
        self.action_repeat = config.action_repeat
        with one_thread():
            self.network = build_policy(self.spec, config)
        load_arrays(self.network, checkpoint.snapshot.state["policy"])
        self._places = {agent.name: place for place, agent in enumerate(self.spec.agents)}
        self._own_options = self.spec.own_options
        self._random = np.random.default_rng()
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        """Call at the start of each episode. A seed makes the sampled actions repeatable."""
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self._held: dict[str, np.ndarray] = {}
        self._ticks_left = 0

    def act(self, observations: Mapping[str, Any], greedy: bool = False) -> dict[str, Any]:
        """Each agent's action. Call on every tick: an action is held for as many as it was in training."""
        view = self._view(observations)
        if not self._ticks_left or not self._held.keys() >= observations.keys():
            with one_thread():
                actions = act(self.network, view, draw_noise(self.spec, self._random, 1, greedy)).actions[0]
            self._held = {name: actions[self._places[name]] for name in observations}
            self._ticks_left = self.action_repeat
        self._ticks_left -= 1
        return {name: self._native(name) for name in observations}

    def value(self, observations: Mapping[str, Any]) -> dict[str, float]:
        """Each agent's estimate of the team's discounted return, in reward units."""
        with one_thread():
            values = value(self.network, self._view(observations))[0]
        return {name: float(values[self._places[name]]) for name in observations}

    def _view(self, observations: Mapping[str, Any]) -> View:
        parts, team = self.spec.observations, (1, len(self.spec.agents))
        arrays = {key: np.zeros(team + part.shape, part.dtype) for key, part in parts.items()}
        present, mask = np.zeros(team, dtype=bool), self._own_options[None].copy()
        for name, observation in observations.items():
            if name not in self._places:
                raise unknown("agent", str(name), self._places)
            place = self._places[name]
            given = observation if isinstance(observation, Mapping) else dict.fromkeys(parts, observation)
            for key, part in parts.items():
                array = np.asarray(given.get(key, ()))
                if array.shape != part.shape:
                    raise InputError(
                        f"{name}'s observation {key!r} has shape {array.shape}, not {part.shape}."
                    )
                if not np.isfinite(array).all():
                    raise InputError(f"{name}'s observation {key!r} is not finite.")
                arrays[key][0, place] = array
                if part.dtype == "uint8" and (arrays[key][0, place] != array).any():
                    raise InputError(f"{name}'s image {key!r} must hold whole numbers from 0 to 255.")
            if "action_mask" in given:
                mask[0, place, self._own_options[place]] = np.hstack(given["action_mask"])
            present[0, place] = True
        return View(arrays, present, present, mask, state=np.zeros((1, 0), dtype=np.float32))

    def _native(self, name: str) -> Any:
        agent, slots = self.spec.agents[self._places[name]], self._held[name]
        choices = slots[: len(agent.choices)].astype(np.int64)
        values = slots[len(self.spec.choices) :][: agent.continuous].clip(-1, 1)
        if not agent.choices:
            return values
        picked = int(choices[0]) if len(choices) == 1 else choices
        return (picked, values) if agent.continuous else picked

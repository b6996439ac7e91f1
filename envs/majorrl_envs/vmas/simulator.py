"""VMAS behind the batched contract."""

from collections.abc import Mapping
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jaxtyping import Bool, Float, Int, Shaped

from majorrl_envs.adapters.observations import team_parts, team_readers, window
from majorrl_envs.contract import Transition, View
from majorrl_envs.errors import InputError
from majorrl_envs.spec import Agent, Space, Spec
from majorrl_envs.vmas.isolation import Isolation
from majorrl_envs.vmas.tasks import Vmas
from majorrl_envs.vmas.world import make_world

Parts = dict[str, Float[np.ndarray, "env agent ..."]]


class VmasSimulator:
    def __init__(self, task: Vmas, source: Path, count: int) -> None:
        self._isolated = Isolation([0])  # what a scenario draws as it is built is the same in every batch
        with self._isolated():
            self._world = world = make_world(task, source, count)
        names = [agent.name for agent in world.agents]
        if not names:
            raise InputError(f"With these options, vmas/{task.scenario} has no agents to train.")
        spaces = dict(zip(names, map(_plain, world.observation_space), strict=True))
        self._readers = team_readers(spaces)
        self.spec = Spec(
            agents=tuple(
                Agent(name, continuous=space.shape[0])
                if task.continuous_actions
                else Agent(name, (int(space.n),))
                for name, space in zip(names, world.action_space, strict=True)
            ),
            observations=team_parts(self._readers),
            observed_apart=len(set(spaces.values())) > 1,
        )
        self._team = (count, len(names))
        self._own_options = self.spec.own_options

    def reset(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None = None) -> View:
        """VMAS draws for all copies at once, so their episodes follow from all the seeds together."""
        if options:
            raise InputError(f"VMAS takes no options at reset, but was given {', '.join(options)}.")
        self._isolated = Isolation(list(map(int, seeds)))
        with self._isolated():
            return self._view(self._parts(self._world.reset()))

    def step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int = 1) -> Transition:
        with self._isolated():
            native = self._native(actions)
            parts, rewards, finished, ended = self._tick(native)
            for _ in range(repeat - 1):
                if not (going := ~ended).any():
                    break
                # VMAS cannot halt a copy, so those that ended play on unseen.
                later_parts, later_rewards, later_finished, later_ended = self._tick(native)
                _copy_rows(later_parts, parts, going)
                rewards[going] += later_rewards[going]
                finished |= going & later_finished
                ended |= later_ended
            final = None
            if ended.any():
                final = self._view({name: part[ended] for name, part in parts.items()})
                _copy_rows(self._restart(ended), parts, ended)
        terminated = finished[:, None].repeat(self._team[1], axis=1)
        return Transition(self._view(parts), rewards, terminated, ended, ended & ~finished, final)

    def state_dict(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        return {}

    def load_state_dict(self, state: Mapping[str, Shaped[np.ndarray, "env ..."]]) -> View:
        raise InputError("VMAS cannot be restored. Call reset.")

    def close(self) -> None:
        pass

    def _native(self, actions: Float[np.ndarray, "env agent slot"]) -> list[torch.Tensor]:
        native = []
        for place, space in enumerate(self._world.action_space):
            if size := self.spec.agents[place].continuous:
                middle, reach = (space.high + space.low) / 2, (space.high - space.low) / 2
                values = (middle + reach * actions[:, place, :size]).clip(space.low, space.high)
            else:
                values = actions[:, place, :1]
            native.append(torch.from_numpy(values.astype(np.float32)))
        return native

    def _tick(self, native: list[torch.Tensor]) -> tuple[Parts, np.ndarray, np.ndarray, np.ndarray]:
        """The observations and rewards, the copies whose scenario is done, and all that ended."""
        observations, rewards, done, timed_out, _ = self._world.step(native)
        paid = np.stack([reward.numpy().reshape(-1) for reward in rewards], axis=1, dtype=np.float32)
        return self._parts(observations), paid, done.numpy(), (done | timed_out).numpy()

    def _restart(self, ended: Bool[np.ndarray, "env"]) -> Parts:
        if ended.all():
            return self._parts(self._world.reset())
        for row in np.flatnonzero(ended).tolist():
            self._world.reset_at(row, return_observations=False)
        (observations,) = self._world.get_from_scenario(
            get_observations=True, get_rewards=False, get_infos=False, get_dones=False
        )
        return self._parts(observations)

    def _parts(self, observations: list[Any]) -> Parts:
        parts = {
            name: np.zeros(self._team + part.shape, np.float32)
            for name, part in self.spec.observations.items()
        }
        for place, (readers, observation) in enumerate(zip(self._readers, observations, strict=True)):
            for reader in readers:
                rows = window(parts[reader.name][:, place], reader.part.shape)
                rows[:] = reduce(getitem, reader.path, observation).numpy().reshape(rows.shape)
        return parts

    def _view(self, parts: Parts) -> View:
        count = len(next(iter(parts.values())))
        everyone = np.ones((count, self._team[1]), dtype=bool)
        masks = self._own_options[None].repeat(count, axis=0)
        return View(parts, everyone, everyone.copy(), masks, np.zeros((count, 0), np.float32))


def _plain(space: Any) -> Space:
    """VMAS observes through gym's spaces: unbounded boxes, and dicts of them."""
    if isinstance(space, Mapping):
        return Space("Dict", items=tuple((key, _plain(item)) for key, item in space.items()))
    return Space("Box", tuple(space.shape), "float32", (None,), (None,))


def _copy_rows(source: Parts, target: Parts, rows: Bool[np.ndarray, "env"]) -> None:
    for name, part in target.items():
        part[rows] = source[name][rows]

"""A network seen from NumPy: views in, actions and values out."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from majorrl.networks import CPU
from majorrl.rollout.trajectory import Sight
from majorrl.snapshot import Arrays
from majorrl_envs.contract import View
from majorrl_envs.spec import Spec
from majorrl_policies.base import FlatScene, Scene, TeamPolicy

ALL = slice(None)
FRAMES = "frames."  # prefixes the stacked observations in a player's state


Decided = tuple[Tensor, Tensor, Tensor, Tensor]  # a choice's three arrays, and the memory after it


class Choice(NamedTuple):
    actions: Float[np.ndarray, "env agent slot"]
    log_probs: Float[np.ndarray, "env agent slot"]
    values: Float[np.ndarray, "env agent"]


class Player:
    """A policy in `count` environments, with what it keeps of each episode: recent frames and memory.

    Only `act` moves the past on. An absent agent's past waits for its return.
    """

    def __init__(self, policy: TeamPolicy, frames: int, count: int) -> None:
        self.policy, self.frames = policy, frames
        self.decide: Callable[[FlatScene, Tensor], Decided] = partial(decide, policy)
        self.memory = np.zeros((count, *policy.memory_shape), dtype=np.float32)
        self.has_past = np.zeros((count, len(policy.used_slots)), dtype=bool)
        self.stacks: Arrays = {}

    def look(self, view: View, envs: slice | Bool[np.ndarray, "env"] = ALL) -> Sight:
        """`view` has a row for each of `envs`."""
        reduced = self.policy.reduce({name: torch.from_numpy(x) for name, x in view.observations.items()})
        observations = {name: part.numpy() for name, part in reduced.items()}
        if self.frames > 1:
            observations = {
                name: self._stack(name, x, view.present, envs) for name, x in observations.items()
            }
        return Sight(observations, view.present, view.acting, view.action_mask, view.state, self.memory[envs])

    @torch.inference_mode()
    def act(self, sight: Sight, noise: Float[np.ndarray, "env agent parameter"]) -> Choice:
        *chosen, self.memory = (x.numpy() for x in self.decide(tensors_of(sight), torch.from_numpy(noise)))
        if self.frames > 1:
            self.stacks, self.has_past = sight.observations, self.has_past | sight.present
        return Choice(*chosen)

    def forget(self, ended: Bool[np.ndarray, "env"]) -> None:
        self.memory = np.where(ended[:, None, None], 0, self.memory)
        self.has_past = self.has_past & ~ended[:, None]

    def state_dict(self) -> Arrays:
        state: Arrays = {"memory": self.memory} if self.memory.size else {}
        if self.stacks:
            state |= {"has_past": self.has_past} | {FRAMES + name: x for name, x in self.stacks.items()}
        return state

    def load_state_dict(self, state: Arrays) -> None:
        self.memory, self.has_past = state.get("memory", self.memory), state.get("has_past", self.has_past)
        self.stacks = unprefixed(state, FRAMES)

    def _stack(
        self, name: str, frame: np.ndarray, present: np.ndarray, envs: slice | np.ndarray
    ) -> np.ndarray:
        """Oldest first, along the last axis. An agent's first frame stands in for those before it."""
        if not self.stacks:
            return np.tile(frame, self.frames)
        before, known, width = self.stacks[name][envs], self.has_past[envs], frame.shape[-1]
        stack = np.empty(before.shape, before.dtype)
        stack.ravel()[:-width] = before.ravel()[width:]  # in one piece, which is many times faster
        stack[..., -width:] = frame
        stack[~known] = np.tile(frame[~known], self.frames)
        stack[known & ~present] = before[known & ~present]
        return stack


@torch.inference_mode()
def value(policy: TeamPolicy, sight: Sight) -> Float[np.ndarray, "env agent"]:
    return policy.values(scene_of(sight, policy)).numpy(force=True)


def draw_noise(
    spec: Spec, random: np.random.Generator, count: int, greedy: bool = False
) -> Float[np.ndarray, "count agent parameter"]:
    """What turns a policy's outputs into samples. Without it they give the likeliest action."""
    uniform = 1 - random.random((count, len(spec.agents), sum(spec.choices)))
    options = -np.log(-np.log(uniform))  # as `random.gumbel` gives, several times faster
    values = random.standard_normal((count, len(spec.agents), spec.continuous))
    noise: np.ndarray = np.concatenate([options, values], axis=2, dtype=np.float32)
    return np.zeros_like(noise) if greedy else noise


def unprefixed(state: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): rows for name, rows in state.items() if name.startswith(prefix)}


def decide(policy: TeamPolicy, seen: FlatScene, noise: Tensor) -> Decided:
    scene = seen.scene()
    actions, log_probs = policy.act(policy.recall(scene), scene.acting, scene.mask, noise)
    return actions, log_probs, policy.values(scene), scene.memory.hidden


def tensors_of(sight: Sight, device: torch.device = CPU) -> FlatScene:
    observations = {name: torch.from_numpy(part).to(device) for name, part in sight.observations.items()}
    arrays = (sight.present, sight.acting, sight.action_mask, sight.state, sight.memory)
    return FlatScene(observations, *(torch.from_numpy(array).to(device) for array in arrays))


def scene_of(sight: Sight, policy: TeamPolicy) -> Scene:
    return tensors_of(sight, policy.used_slots.device).scene()

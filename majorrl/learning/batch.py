"""A trajectory as tensors with a row for each step, and the ways to pass rows through a network."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from jaxtyping import Bool, Float, Int, Shaped
from torch import Tensor, nn
from torch.utils._pytree import tree_map

from majorrl.learning.chunks import Chunks, Rows
from majorrl_policies.base import Actor, FlatScene, Scene
from majorrl_policies.memory import Memory, Sequences

VIEWS_AT_ONCE = 256

Measure = Callable[[Scene, Tensor], tuple[Tensor, ...]]  # of some steps, with the actions taken in them


@dataclass(frozen=True)
class Batch:
    """Row `time * envs + env` is one step, so its successor is `envs` rows on. Views run one time further."""

    observations: dict[str, Shaped[Tensor, "view agent ..."]]
    present: Bool[Tensor, "view agent"]
    acting: Bool[Tensor, "view agent"]
    action_mask: Bool[Tensor, "view agent option"]
    state: Float[Tensor, "view feature"]
    memory: Float[Tensor, "view holder width"]  # as the collector had it before the step
    actions: Float[Tensor, "step agent slot"]
    rewards: Float[Tensor, "step agent"]
    log_probs: Float[Tensor, "step agent slot"]
    values: Float[Tensor, "step agent"]  # scaled, as the network gave them
    advantages: Float[Tensor, "step agent ratio"]  # standardised, and weighted by importance
    targets: Float[Tensor, "step"]  # the team's returns, in reward units
    chunks: Chunks
    first_seen: Int[np.ndarray, "view"]  # the row at which this same view appeared

    @property
    def ended(self) -> Bool[np.ndarray, "time env"]:
        return self.chunks.ended

    @property
    def envs(self) -> int:
        return int(self.ended.shape[1])

    def index(self, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(rows).to(self.actions.device)

    def encode(self, encoder: nn.Module, rows: Rows) -> Float[Tensor, "row agent width"]:
        """Each distinct view is encoded once: a camera slower than the controller repeats its frames."""
        distinct, places = np.unique(self.first_seen[rows], return_inverse=True)
        index = self.index(distinct if (repeats := len(distinct) < len(rows)) else rows)
        observations = {name: part.index_select(0, index) for name, part in self.observations.items()}
        latents: Tensor = encoder(observations, self.present[index])
        return latents.index_select(0, self.index(places)) if repeats else latents

    def scene(self, rows: Rows) -> Scene:
        memory = Memory(self.memory[:0])
        if self.memory.numel():
            order, counts = self.chunks.sequences(rows)
            memory = Sequences(self.memory[self.index(rows[order[: counts[0]]])], self.index(order), counts)
        return Scene(cache(partial(self.encode, rows=rows)), *self.surroundings(self.index(rows)), memory)

    def seen(self, index: Tensor) -> FlatScene:
        observations = {name: part.index_select(0, index) for name, part in self.observations.items()}
        return FlatScene(observations, *self.surroundings(index), self.memory.index_select(0, index))

    def surroundings(self, index: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """What a scene holds besides observations and memory."""
        parts = (self.present, self.acting, self.action_mask, self.state)
        present, acting, mask, state = (part.index_select(0, index) for part in parts)
        return present, acting, mask, state

    def windows(self, starts: Rows, reach: int) -> Batch:
        """With an environment for each start, which holds that step and the `reach` views after it."""
        steps = max(reach, 1)
        views = self.index((starts + self.envs * np.arange(reach + 1)[:, None]).ravel())

        def gathered(whole: Tensor) -> Tensor:
            return whole.index_select(
                0, views if len(whole) > len(self.actions) else views[: steps * len(starts)]
            )

        chunks, first_seen = Chunks(np.zeros((steps, len(starts)), bool), 1), np.arange(len(views))
        return Batch(**tree_map(gathered, self.tensors()), chunks=chunks, first_seen=first_seen)

    def tensors(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if isinstance(part, Tensor | dict)}

    def used(self, actor: Actor) -> Bool[Tensor, "step agent slot"]:
        """The slots that were decided."""
        return self.acting[: len(self.actions), :, None] & actor.used_slots

    def only(self, agents: slice) -> Batch:
        """As if these agents were the whole team."""
        names = (
            "present",
            "acting",
            "action_mask",
            "actions",
            "rewards",
            "log_probs",
            "values",
            "advantages",
        )
        observations = {name: part[:, agents] for name, part in self.observations.items()}
        return replace(self, observations=observations, **{n: getattr(self, n)[:, agents] for n in names})

    @torch.no_grad()
    def measure(self, function: Callable[[Scene, Tensor], tuple[Tensor, ...]]) -> list[Tensor]:
        """What a function of scenes and their actions gives for every step, computed a few at a time."""
        rows = self.chunks.rows(np.arange(self.chunks.count))
        parts = self.chunks.split(rows, -(-len(rows) // VIEWS_AT_ONCE))
        found = [function(self.scene(part), self.actions[self.index(part)]) for part in parts]
        return [torch.cat(column)[self.index(rows.argsort())] for column in zip(*found, strict=True)]

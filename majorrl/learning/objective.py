"""The loss of one update (MAJOR, Eq. 8), in parts that add up."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Int
from torch import Tensor

from majorrl.config.schema import Config
from majorrl.errors import RunError
from majorrl.learning import ppo
from majorrl.learning.auxiliary import AuxiliaryLoss, Features
from majorrl.learning.batch import Batch
from majorrl.learning.chunks import Rows
from majorrl.learning.gradient import Terms
from majorrl_policies.base import Actor, Scene, TeamPolicy

PRESENT, ACTING, SLOTS = range(3)


class Sample(NamedTuple):
    """What PPO reads of some steps besides their scene, as in `Batch`."""

    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    values: Tensor
    targets: Tensor
    counted: Bool[Tensor, "row 1"]  # the others are there for an auxiliary loss, or as padding
    counts: Int[Tensor, "3"]  # of PRESENT agents, ACTING agents and their SLOTS, in the whole minibatch


@dataclass(frozen=True)
class Stage:
    """What some epochs train. Most methods have one stage for it all; HAPPO has one for each actor first."""

    batch: Batch
    actor: Actor | None = None  # trained by the clipped surrogate
    team: TeamPolicy | None = None  # trained by the value loss and the auxiliary losses

    @property
    def network(self) -> Actor:
        """All that it trains."""
        network = self.team or self.actor
        assert network
        return network

    @cached_property
    def counts(self) -> Int[Tensor, "view 3"]:
        """As in `Sample`, for each step."""
        present, acting = self.batch.present, self.batch.acting
        slots = acting * self.actor.used_slots.sum(1) if self.actor else acting
        return torch.stack([present.sum(1), acting.sum(1), slots.sum(1)], dim=1)

    @cached_property
    def without_actor(self) -> Stage:
        return replace(self, actor=None)


class Objective:
    """PPO on a minibatch, plus each auxiliary loss on the steps that it chose.

    Every mean is divided by the whole update's count, so that any split of `rows` sums to the same loss.
    """

    def __init__(
        self,
        stage: Stage,
        config: Config,
        minibatch: Rows,
        auxiliaries: Mapping[str, tuple[AuxiliaryLoss, Rows]],
    ) -> None:
        self.stage, self.config, self.minibatch, self.auxiliaries = stage, config, minibatch, auxiliaries
        self.batch = stage.batch
        self.counts = stage.counts.index_select(0, self.batch.index(minibatch)).sum(0).clamp(min=1)

    @cached_property
    def rows(self) -> Rows:
        """All that any loss reads."""
        batch = self.batch
        rows = np.unique(
            np.concatenate([self.minibatch, *(chosen for _, chosen in self.auxiliaries.values())])
        )
        # Without chunks to keep whole, steps with the same view sit together, and mostly share its encoding.
        kin = batch.first_seen[rows] if batch.chunks.length == 1 else batch.chunks.of(rows)
        return rows.take(np.argsort(kin, kind="stable"))

    def part(self, rows: Rows) -> tuple[Tensor, Terms]:
        """These rows' share of the loss, and of each metric."""
        batch, team = self.batch, self.stage.team
        scene = batch.scene(rows)
        loss, terms, decoded = self.ppo(scene, self.sample(batch.index(rows), np.isin(rows, self.minibatch)))
        for name, (auxiliary, chosen) in self.auxiliaries.items():
            places = np.flatnonzero(np.isin(rows, chosen))
            if team and len(places):
                own = [scene.encode(team.encoder), decoded]
                if len(places) < len(rows):
                    own = [part.index_select(0, batch.index(places)) for part in own]
                losses = auxiliary(team, batch, Features(rows[places], *own))
                terms[f"loss/{name}"] = _each_step(losses, len(places), name).sum() / len(chosen)
                loss = loss + auxiliary.weight * terms[f"loss/{name}"]
        return loss, terms

    def ppo_alone(self) -> Objective:
        return Objective(self.stage, self.config, self.minibatch, {}) if self.auxiliaries else self

    def without_ppo(self, auxiliaries: Mapping[str, tuple[AuxiliaryLoss, Rows]]) -> Objective:
        return Objective(self.stage.without_actor, self.config, self.minibatch[:0], auxiliaries)

    def sample(self, index: Tensor, counted: Bool[np.ndarray, "row"]) -> Sample:
        batch = self.batch
        columns = (batch.actions, batch.log_probs, batch.advantages, batch.values, batch.targets)
        actions, log_probs, advantages, values, targets = (x.index_select(0, index) for x in columns)
        return Sample(
            actions, log_probs, advantages, values, targets, batch.index(counted)[:, None], self.counts
        )

    def ppo(self, scene: Scene, sample: Sample) -> tuple[Tensor, Terms, Tensor]:
        """PPO's loss, its metrics and what the action head read. Compiled, it can read no arrays."""
        config, actor, team = self.config, self.stage.actor, self.stage.team
        terms: Terms = {}
        loss = decoded = sample.targets.new_zeros(())
        if reader := team if self.auxiliaries else actor:
            decoded = reader.decode(reader.recall(scene), scene.acting, sample.actions)
        if actor:
            terms |= self._policy_terms(actor, scene, decoded, sample)
            loss = terms["loss/policy"] - config.entropy * terms["policy/entropy"]
        if team and len(self.minibatch):
            targets, clip = (
                team.value_scale(sample.targets)[:, None],
                config.clip if config.clip_values else None,
            )
            errors = ppo.value_loss(team.scaled_values(scene), sample.values, targets, clip)
            terms["loss/value"] = (errors * (scene.present & sample.counted)).sum() / sample.counts[PRESENT]
            loss = loss + config.value_weight * terms["loss/value"]
        return loss, terms, decoded

    def _policy_terms(self, actor: Actor, scene: Scene, decoded: Tensor, sample: Sample) -> Terms:
        clip, acting, decided = self.config.clip, sample.counts[ACTING], sample.counts[SLOTS]
        slots = (scene.acting & sample.counted)[..., None] & actor.used_slots
        log_probs, entropies = actor.score(decoded, scene.mask, sample.actions)
        by_slot = torch.where(slots, log_probs - sample.log_probs, 0.0)
        log_ratios, counted = ppo.clipped_together(by_slot, slots, self.config)
        surrogates = ppo.policy_loss(log_ratios, sample.advantages, clip)
        return {
            "loss/policy": (surrogates * counted).sum() / acting,
            "policy/entropy": (entropies * slots).sum() / acting,
            "policy/kl": ppo.divergence(by_slot.detach()).sum() / decided,
            "policy/clipped": ((log_ratios.detach().expm1().abs() > clip) & slots).sum() / decided,
        }


def _each_step(losses: object, steps: int, name: str) -> Tensor:
    """One number is taken as the mean over the steps."""
    if isinstance(losses, Tensor) and losses.shape in ((), (steps,)):
        return losses.expand(steps)
    found = f"shape {tuple(losses.shape)}" if isinstance(losses, Tensor) else type(losses).__name__
    raise RunError(f"The loss {name} must give a tensor with a value for each of {steps} steps, not {found}.")

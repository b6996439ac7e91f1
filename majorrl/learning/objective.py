"""The loss of one update (MAJOR, Eq. 8), in parts that add up."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from majorrl.config.schema import Config
from majorrl.errors import RunError
from majorrl.learning import ppo
from majorrl.learning.auxiliary import AuxiliaryLoss, Features
from majorrl.learning.batch import Batch
from majorrl.learning.chunks import Rows
from majorrl_policies.base import Actor, Scene, TeamPolicy

Terms = dict[str, Tensor]


@dataclass(frozen=True)
class Stage:
    """What some epochs train. Most methods have one stage for it all; HAPPO has one for each actor first."""

    batch: Batch
    actor: Actor | None = None  # trained by the clipped surrogate
    team: TeamPolicy | None = None  # trained by the value loss and the auxiliary losses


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
        self.batch = batch = stage.batch
        rows = np.unique(np.concatenate([minibatch, *(chosen for _, chosen in auxiliaries.values())]))
        # Without chunks to keep whole, steps with the same view sit together, and mostly share its encoding.
        kin = batch.first_seen[rows] if batch.chunks.length == 1 else batch.chunks.of(rows)
        self.rows: Rows = rows[np.argsort(kin, kind="stable")]
        index = batch.index(minibatch)
        self.present = batch.present[index].sum().clamp(min=1)
        self.acting = batch.acting[index].sum().clamp(min=1)
        if stage.actor:
            self.slots = (batch.acting[index][..., None] & stage.actor.used_slots).sum().clamp(min=1)

    def part(self, rows: Rows) -> tuple[Tensor, Terms]:
        """These rows' share of the loss, and of each metric."""
        batch, config, actor, team = self.batch, self.config, self.stage.actor, self.stage.team
        scene, index = batch.scene(rows), batch.index(rows)
        sampled = batch.index(np.isin(rows, self.minibatch))[:, None]
        terms: Terms = {}
        loss = torch.zeros((), device=index.device)
        if reader := team if self.auxiliaries else actor:
            decoded = reader.decode(reader.recall(scene), scene.acting, batch.actions[index])
        if actor:
            terms |= self._policy_terms(actor, scene, decoded, index, sampled)
            loss = terms["loss/policy"] - config.entropy * terms["policy/entropy"]
        if team:
            targets = team.value_scale(batch.targets[index])[:, None]
            clip = config.clip if config.clip_values else None
            errors = ppo.value_loss(team.scaled_values(scene), batch.values[index], targets, clip)
            terms["loss/value"] = (errors * (scene.present & sampled)).sum() / self.present
            loss = loss + config.value_weight * terms["loss/value"]
            for name, (auxiliary, chosen) in self.auxiliaries.items():
                places = np.flatnonzero(np.isin(rows, chosen))
                if len(places):
                    own = (
                        x.index_select(0, batch.index(places)) for x in (scene.encode(team.encoder), decoded)
                    )
                    losses = auxiliary(team, batch, Features(rows[places], *own))
                    terms[f"loss/{name}"] = _each_step(losses, len(places), name).sum() / len(chosen)
                    loss = loss + auxiliary.weight * terms[f"loss/{name}"]
        return loss, terms

    def _policy_terms(
        self, actor: Actor, scene: Scene, decoded: Tensor, index: Tensor, sampled: Tensor
    ) -> Terms:
        batch, clip = self.batch, self.config.clip
        slots = (scene.acting & sampled)[..., None] & actor.used_slots
        log_probs, entropies = actor.score(decoded, scene.mask, batch.actions[index])
        by_slot = torch.where(slots, log_probs - batch.log_probs[index], 0.0)
        log_ratios, counted = ppo.clipped_together(by_slot, slots, self.config)
        surrogates = ppo.policy_loss(log_ratios, batch.advantages[index], clip)
        return {
            "loss/policy": (surrogates * counted).sum() / self.acting,
            "policy/entropy": (entropies * slots).sum() / self.acting,
            "policy/kl": ppo.divergence(by_slot.detach()).sum() / self.slots,
            "policy/clipped": ((log_ratios.detach().expm1().abs() > clip) & slots).sum() / self.slots,
        }


def _each_step(losses: object, steps: int, name: str) -> Tensor:
    """One number is taken as the mean over the steps."""
    if isinstance(losses, Tensor) and losses.shape in ((), (steps,)):
        return losses.expand(steps)
    found = f"shape {tuple(losses.shape)}" if isinstance(losses, Tensor) else type(losses).__name__
    raise RunError(f"The loss {name} must give a tensor with a value for each of {steps} steps, not {found}.")

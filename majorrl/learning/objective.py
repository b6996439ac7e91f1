"""The loss of one update (MAJOR, Eq. 8), in parts that add up."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from majorrl.config.schema import Config
from majorrl.learning import ppo
from majorrl.learning.auxiliary import AuxiliaryLoss, Features
from majorrl.learning.batch import Batch, Rows
from majorrl_policies.mat import MAT

Terms = dict[str, Tensor]


class Objective:
    """PPO on a minibatch, plus each auxiliary loss on the steps that it chose.

    Every mean is divided by the whole update's count, so that any split of `rows` sums to the same loss.
    """

    def __init__(
        self,
        policy: MAT,
        config: Config,
        batch: Batch,
        minibatch: Rows,
        auxiliaries: Mapping[str, tuple[AuxiliaryLoss, Rows]],
    ) -> None:
        self.policy, self.config, self.batch, self.auxiliaries = policy, config, batch, auxiliaries
        self.minibatch = minibatch
        rows = np.unique(np.concatenate([minibatch, *(chosen for _, chosen in auxiliaries.values())]))
        # Steps with the same view sit together, so that they mostly share a part and its encoding.
        self.rows: Rows = rows[np.argsort(batch.first_seen[rows], kind="stable")]
        index = batch.index(minibatch)
        self.present = batch.present[index].sum().clamp(min=1)
        self.acting = batch.acting[index].sum().clamp(min=1)
        self.slots = (batch.acting[index][..., None] & policy.used_slots).sum().clamp(min=1)

    def part(self, rows: Rows) -> tuple[Tensor, Terms]:
        """These rows' share of the loss, and of each metric."""
        batch, index = self.batch, self.batch.index(rows)
        latents = batch.encode(self.policy.encoder, rows)
        decoded = self.policy.decode(latents, batch.acting[index], batch.actions[index])
        terms = self._ppo(Features(rows, latents, decoded))
        loss = (
            terms["loss/policy"]
            + self.config.value_weight * terms["loss/value"]
            - self.config.entropy * terms["policy/entropy"]
        )
        for name, (auxiliary, chosen) in self.auxiliaries.items():
            places = np.flatnonzero(np.isin(rows, chosen))
            if len(places):
                own = batch.index(places)
                features = Features(rows[places], latents.index_select(0, own), decoded.index_select(0, own))
                terms[f"loss/{name}"] = auxiliary(self.policy, batch, features).sum() / len(chosen)
                loss = loss + auxiliary.weight * terms[f"loss/{name}"]
        return loss, terms

    def _ppo(self, features: Features) -> Terms:
        policy, batch, clip = self.policy, self.batch, self.config.clip
        index = batch.index(features.rows)
        sampled = batch.index(np.isin(features.rows, self.minibatch))[:, None]
        present = batch.present[index] & sampled
        slots = (batch.acting[index] & sampled)[..., None] & policy.used_slots

        log_probs, entropies = policy.score(features.decoded, batch.action_mask[index], batch.actions[index])
        log_ratios = torch.where(slots, log_probs - batch.log_probs[index], 0.0)
        surrogates = ppo.policy_loss(log_ratios, batch.advantages[index], clip)
        targets = policy.value_scale(batch.targets[index])[:, None]
        errors = ppo.value_loss(policy.scaled_values(features.latents), batch.values[index], targets, clip)
        log_ratios = log_ratios.detach()
        return {
            "loss/policy": (surrogates * slots).sum() / self.acting,
            "loss/value": (errors * present).sum() / self.present,
            "policy/entropy": (entropies * slots).sum() / self.acting,
            "policy/kl": ppo.divergence(log_ratios).sum() / self.slots,
            "policy/clipped": (log_ratios.expm1().abs() > clip).sum() / self.slots,
        }

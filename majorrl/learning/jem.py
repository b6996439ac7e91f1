"""JEM: how far a specialist has parted from the generalist that it was copied from."""

import math
from copy import deepcopy

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from majorrl.learning.auxiliary import AuxiliaryLoss, Features
from majorrl.learning.batch import Batch
from majorrl.learning.chunks import Rows
from majorrl_envs.spec import Spec
from majorrl_policies.base import Scene, TeamPolicy
from majorrl_policies.contender import Contender
from majorrl_policies.memory import Memory

MOST_DIVERGENCE = 0.2  # bits, past which parting earns nothing more
STEPS_AN_UPDATE = 256
PROBES = 256

Shares = Float[Tensor, "state option"]


def entropy(shares: Tensor) -> Tensor:
    """In bits, over the last axis. Its gradient is finite where a share is zero."""
    return -(shares * (shares + 1e-12).log()).sum(-1) / math.log(2)


def jensen_shannon(p: Shares, q: Shares) -> Float[Tensor, "state"]:
    return entropy((p + q) / 2) - (entropy(p) + entropy(q)) / 2


def measures(p: Shares, q: Shares) -> dict[str, float]:
    """Of the table P(a, b): how often the specialist takes a where the generalist takes b."""
    table = p.T @ q / len(p)
    joint = entropy(table.flatten())
    return {
        "joint_entropy": joint.item(),
        "mutual_information": (entropy(table.sum(0)) + entropy(table.sum(1)) - joint).item(),
        "agreement": table.trace().item(),
        "diversity": jensen_shannon(p, q).mean().item(),
    }


class Jem(AuxiliaryLoss):
    """Rewards a bounded divergence from the generalist. The league loads that, and sets `active`.

    The probes are states from the specialist's first rollout. Only an action's first choice is compared.
    """

    active: Tensor
    probed: Tensor  # how many of the probes are filled
    probe_mask: Tensor

    def __init__(self, policy: Contender, spec: Spec, beta: float) -> None:
        super().__init__()
        self.weight, self.options, self.parts = beta, spec.choices[0], sorted(spec.observations)
        self.generalist = deepcopy(policy).requires_grad_(False)
        self.register_buffer("active", torch.tensor(False))
        self.register_buffer("probed", torch.tensor(0))
        self.register_buffer("probe_mask", torch.zeros(PROBES, 1, sum(spec.choices), dtype=torch.bool))
        parts = spec.observations.items()
        empty = {
            name: torch.zeros(PROBES, 1, *part.shape, dtype=getattr(torch, part.dtype))
            for name, part in parts
        }
        reduced = policy.reduce({name: part.to(policy.used_slots.device) for name, part in empty.items()})
        for place, name in enumerate(self.parts):
            self.register_buffer(f"probe_{place}", reduced[name].contiguous())

    def choose(self, batch: Batch, minibatch: Rows, update: int, random: np.random.Generator) -> Rows:
        if not (self.active and self.weight):
            return minibatch[:0]
        return minibatch.compress(self._is_free(batch)[minibatch])[:STEPS_AN_UPDATE]

    def forward(self, policy: TeamPolicy, batch: Batch, features: Features) -> Float[Tensor, "row"]:
        assert isinstance(policy, Contender)
        scene = batch.scene(features.rows)
        own = policy.shares(features.decoded, scene.mask)[0][:, 0]
        return -jensen_shannon(own, _shares(self.generalist, scene)).clamp(max=MOST_DIVERGENCE)

    @torch.no_grad()
    def diagnose(self, policy: TeamPolicy, batch: Batch, random: np.random.Generator) -> dict[str, float]:
        assert isinstance(policy, Contender)
        if self.active and not self.probed:
            self._fill_probes(batch, random)
        if not (count := int(self.probed)):
            return {}
        observations = {name: self.get_buffer(f"probe_{at}")[:count] for at, name in enumerate(self.parts)}
        mask = self.probe_mask[:count]
        everyone = mask.any(2)
        scene = Scene(
            lambda encoder: encoder(observations, everyone), everyone, everyone, mask, mask, Memory(mask)
        )
        p, q = _shares(policy, scene), _shares(self.generalist, scene)
        now, at_first = measures(p, q), measures(q, q)
        return now | {f"{key}_change": now[key] - at_first[key] for key in now if key != "diversity"}

    def _is_free(self, batch: Batch) -> Bool[np.ndarray, "step"]:
        """Where there is more than one legal action."""
        free: Tensor = batch.action_mask[: len(batch.actions), 0, : self.options].sum(1) > 1
        return free.numpy(force=True)

    def _fill_probes(self, batch: Batch, random: np.random.Generator) -> None:
        rows = batch.index(random.permutation(self._is_free(batch).nonzero()[0])[:PROBES])
        self.probed.fill_(len(rows))
        self.probe_mask[: len(rows)] = batch.action_mask[rows]
        for place, name in enumerate(self.parts):
            self.get_buffer(f"probe_{place}")[: len(rows)] = batch.observations[name][rows]


def _shares(policy: Contender, scene: Scene) -> Shares:
    return policy.shares(policy.recall(scene), scene.mask)[0][:, 0]

"""MvDAN's target and loss. With one view they are DQN's."""

from itertools import combinations
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor

from majorrl.config.schema import Config
from majorrl_policies.actions import Mask
from majorrl_policies.encoders import Flags, Observations
from majorrl_policies.multiview import MultiView, Table


class Seen(NamedTuple):
    observations: Observations
    present: Flags
    acting: Flags
    mask: Mask

    def part(self, rows: slice) -> Seen:
        observations = {name: part[rows] for name, part in self.observations.items()}
        return Seen(observations, self.present[rows], self.acting[rows], self.mask[rows])


class Sample(NamedTuple):
    """Some replayed steps, as in `replay.Steps`."""

    before: Seen
    actions: Int[Tensor, "row agent slot"]
    returns: Float[Tensor, "row"]
    discounts: Float[Tensor, "row"]
    after: Seen
    foreseen: Table  # the target network's fused values after, in reward units

    def part(self, rows: slice) -> Sample:
        taken = self.actions[rows], self.returns[rows], self.discounts[rows]
        return Sample(self.before.part(rows), *taken, self.after.part(rows), self.foreseen[rows])


@torch.no_grad()
def foresee(policy: MultiView, seen: Seen) -> Table:
    return policy.unit * policy.fuse(policy.encoder(seen.observations, seen.present))


def worth(policy: MultiView, valued: Table, chosen_by: Table, seen: Seen) -> Float[Tensor, "row"]:
    """The team's value in one table, of the legal actions that are best in another: double Q-learning."""
    picked = policy.pick(valued, seen.acting, policy.best(chosen_by, seen.mask))
    # At an episode's end a mask may allow nothing, and then there is nothing to look forward to.
    can_choose = torch.stack([own.any(2) for own in policy.by_choice(seen.mask)], 2)
    return policy.total(picked * (can_choose | ~seen.acting[..., None]), seen.present)


def targets(policy: MultiView, sample: Sample, double: bool = False) -> Float[Tensor, "row"]:
    """In reward units. With `double`, the next actions are those that `policy` likes best."""
    chosen_by = foresee(policy, sample.after) if double else sample.foreseen
    return sample.returns + sample.discounts * worth(policy, sample.foreseen, chosen_by, sample.after)


def disagreement(policy: MultiView, picked: Float[Tensor, "view row agent slot"], present: Flags) -> Tensor:
    """The gap between two views (Eq. 6), on average over the pairs of them and the actions."""
    gaps = torch.stack([(one - other).abs() for one, other in combinations(picked, 2)]).mean(0)
    return (policy.total(gaps, present) / policy.total(torch.ones_like(gaps), present).clamp(min=1)).mean()


def loss(policy: MultiView, sample: Sample, config: Config) -> tuple[Tensor, dict[str, Tensor]]:
    """With its terms. The fused one alone would push away a view that lies more than 1 below it."""
    seen, aims = sample.before, targets(policy, sample, config.q.double) / policy.unit
    picked = policy.pick(policy.encoder(seen.observations, seen.present), seen.acting, sample.actions)
    fused = F.huber_loss(policy.total(policy.fuse(picked), seen.present), aims)
    if len(picked) == 1:
        return fused, {"loss/fused": fused}
    views = F.huber_loss(policy.total(picked, seen.present), aims.expand(len(picked), -1))
    gap = disagreement(policy, picked, seen.present)
    terms = {"loss/fused": fused, "loss/views": views, "loss/consistency": gap}
    return fused + views + config.mvdan.beta * gap, terms


@torch.no_grad()
def diagnose(policy: MultiView, sample: Sample) -> dict[str, Tensor]:
    """The paper's Figure 3 and more, in reward units. The sample's returns should reach far ahead."""
    seen, unit = sample.before, policy.unit
    tables = policy.encoder(seen.observations, seen.present)
    fused = policy.fuse(tables)
    expected = unit * policy.total(policy.pick(fused, seen.acting, sample.actions), seen.present)
    metrics = {
        "q/value": unit * worth(policy, fused, fused, seen).mean(),
        "q/overestimation": (expected - targets(policy, sample)).mean(),
    }
    if len(tables) == 1:
        return metrics
    best = policy.best(fused, seen.mask)
    picked, decided = policy.pick(tables, seen.acting, best), seen.acting[..., None] & policy.used_slots
    for number, (table, weights) in enumerate(zip(tables, policy.weights(picked), strict=True), 1):
        metrics[f"mvdan/value_{number}"] = unit * worth(policy, table, table, seen).mean()
        metrics[f"mvdan/attention_{number}"] = weights[decided].mean()
    alike = torch.stack([policy.best(table, seen.mask) == best for table in tables]).all(0)
    return metrics | {
        "mvdan/disagreement": unit * disagreement(policy, picked, seen.present),
        "mvdan/agreement": alike[decided].float().mean(),
        "mvdan/lean": unit * policy.total(policy.fuse(picked) - picked.mean(0), seen.present).mean(),
    }

"""MvDAN's target and loss. With one view they are DQN's."""

from itertools import combinations
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from majorrl_policies.actions import Mask
from majorrl_policies.encoders import Flags, Observations
from majorrl_policies.multiview import MultiView, Table, Tables


class Seen(NamedTuple):
    observations: Observations
    present: Flags
    acting: Flags
    mask: Mask


def fused_table(policy: MultiView, seen: Seen) -> Table:
    return policy.fuse(policy.encoder(seen.observations, seen.present))


def worth(policy: MultiView, valued: Table, chosen_by: Table, seen: Seen) -> Float[Tensor, "row"]:
    """The team's value in one table, of the legal actions that are best in another: double Q-learning."""
    picked = policy.pick(valued, seen.acting, policy.best(chosen_by, seen.mask))
    # At an episode's end a mask may allow nothing, and then there is nothing to look forward to.
    can_choose = torch.stack([own.any(2) for own in policy.by_choice(seen.mask)], 2)
    return policy.total(picked * (can_choose | ~seen.acting[..., None]), seen.present)


def disagreement(policy: MultiView, picked: Float[Tensor, "view row agent slot"], present: Flags) -> Tensor:
    """The gap between two views (Eq. 6), on average over the pairs of them and the actions."""
    gaps = torch.stack([(one - other).abs() for one, other in combinations(picked, 2)])
    count = (present[..., None] & policy.used_slots).sum().clamp(min=1)
    return policy.total(gaps.mean(0), present).sum() / count


def loss_terms(
    policy: MultiView, tables: Tables, seen: Seen, actions: Tensor, targets: Float[Tensor, "row"]
) -> dict[str, Float[Tensor, ""]]:
    """The fused loss alone would push away a view that lies more than 1 below it, so each has its own too."""
    picked = policy.pick(tables, seen.acting, actions)
    terms = {"fused": F.huber_loss(policy.total(policy.fuse(picked), seen.present), targets)}
    if len(tables) > 1:
        terms["views"] = F.huber_loss(policy.total(picked, seen.present), targets.expand(len(tables), -1))
        terms["consistency"] = disagreement(policy, picked, seen.present)
    return terms


def total_loss(terms: dict[str, Tensor], beta: float) -> Float[Tensor, ""]:
    return (
        terms["fused"] + terms["views"] + beta * terms["consistency"] if "views" in terms else terms["fused"]
    )


def view_metrics(policy: MultiView, tables: Tables, seen: Seen) -> dict[str, Tensor]:
    """The paper's Figure 3 and more, in reward units. Views are numbered from 1."""
    unit, fused = policy.value_scale.restore(torch.ones((), device=tables.device)), policy.fuse(tables)
    metrics = {"q/value": unit * worth(policy, fused, fused, seen).mean()}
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

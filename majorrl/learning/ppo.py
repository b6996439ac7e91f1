"""PPO's terms, element by element."""

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from torch import Tensor

from majorrl.config.schema import MAPPO_LIKE, Config

HUBER_DELTA = 10.0


def clipped_together(
    log_ratios: Float[Tensor, "step agent slot"], used: Bool[Tensor, "step agent slot"], config: Config
) -> tuple[Float[Tensor, "step agent ratio"], Bool[Tensor, "step agent ratio"]]:
    """MAT has a ratio for each slot, MAPPO one for an agent's whole action. Unused slots must hold zero."""
    if config.method in MAPPO_LIKE:
        return log_ratios.sum(2, keepdim=True), used.any(2, keepdim=True)
    return log_ratios, used


def policy_loss(log_ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """The negative clipped surrogate (MAJOR, Eq. 2)."""
    ratios = log_ratios.exp()
    return -torch.minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages)


def value_loss(values: Tensor, old_values: Tensor, targets: Tensor, clip: float | None) -> Tensor:
    """Huber's loss, with nothing to gain from moving a value further than `clip`."""

    def huber(estimate: Tensor) -> Tensor:
        return F.huber_loss(estimate, targets.expand_as(values), reduction="none", delta=HUBER_DELTA)

    if clip is None:
        return huber(values)
    clipped = values.clamp(old_values - clip, old_values + clip)
    return torch.maximum(huber(values), huber(clipped))


def divergence(log_ratios: Tensor) -> Tensor:
    """An unbiased estimate of KL(old, new) that is never negative."""
    return log_ratios.expm1() - log_ratios

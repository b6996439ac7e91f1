"""PPO's terms, element by element."""

import torch
import torch.nn.functional as F
from torch import Tensor

HUBER_DELTA = 10.0


def policy_loss(log_ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """The negative clipped surrogate (MAJOR, Eq. 2)."""
    ratios = log_ratios.exp()
    return -torch.minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages)


def value_loss(values: Tensor, old_values: Tensor, targets: Tensor, clip: float) -> Tensor:
    """Huber's loss, with nothing to gain from moving a value further than `clip`."""
    clipped = values.clamp(old_values - clip, old_values + clip)
    free, held = (
        F.huber_loss(estimate, targets.expand_as(values), reduction="none", delta=HUBER_DELTA)
        for estimate in (values, clipped)
    )
    return torch.maximum(free, held)


def divergence(log_ratios: Tensor) -> Tensor:
    """An unbiased estimate of KL(old, new) that is never negative."""
    return log_ratios.expm1() - log_ratios

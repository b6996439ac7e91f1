"""A brake on the learning rate."""

import numpy as np
import torch
from torch import Tensor, nn

SLOWEST = 0.03
CHANGE = (0.6, 1.2)  # at most, in one iteration


class Pace(nn.Module):
    """The share of `lr` that keeps an iteration's KL near a target.

    As a policy's noise narrows, the same step in its weights moves it ever further.
    """

    share: Tensor

    def __init__(self, target: float | None) -> None:
        super().__init__()
        self.target = target
        self.register_buffer("share", torch.ones(()), persistent=target is not None)

    def adapt(self, kl: float) -> None:
        if self.target:
            # KL grows with the square of the rate. One iteration's is noisy, so go half the way.
            change = np.clip((self.target / (kl + 1e-12)) ** 0.25, *CHANGE)
            self.share.mul_(float(change)).clamp_(SLOWEST, 1)

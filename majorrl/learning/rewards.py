"""The team's rewards, as the learner sees them."""

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn


class RewardCap(nn.Module):
    """Bounds rewards at `times` their median size in the first rollout, which suits any task's scale.

    Without a bound, a rare disaster drowns the gradient of all other episodes.
    """

    bound: Tensor  # zero until it is known

    def __init__(self, times: float | None) -> None:
        super().__init__()
        self.times = times
        self.register_buffer("bound", torch.zeros(()))

    def forward(self, rewards: Float[np.ndarray, "time env"]) -> Float[np.ndarray, "time env"]:
        if self.times and not self.bound:
            self.bound.fill_(self.times * np.median(np.abs(rewards)))
        bound = self.bound.item() or np.inf
        return rewards.clip(-bound, bound)

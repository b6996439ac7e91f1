"""Running normalisation, kept in buffers so that it travels with the weights."""

from types import EllipsisType

import torch
from jaxtyping import Float
from torch import Tensor, nn


class RunningMoments(nn.Module):
    """Standardises by the mean and variance of everything that `update` has been shown.

    With `groups`, there is a set of moments for each, along a first axis.
    """

    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, *shape: int, groups: int | None = None) -> None:
        super().__init__()
        sets = () if groups is None else (groups,)
        self.register_buffer("mean", torch.zeros(sets + shape))
        self.register_buffer("variance", torch.ones(sets + shape))
        self.register_buffer("count", torch.zeros(sets, dtype=torch.int64))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self._deviation()

    def restore(self, standardised: Tensor) -> Tensor:
        return standardised * self._deviation() + self.mean

    def update(self, samples: Float[Tensor, "sample ..."], group: int | EllipsisType = ...) -> None:
        if len(samples) == 0:
            return
        # Several times as fast as `var_mean`. Measured from a sample, a constant stays exactly itself.
        offsets = samples - samples[0]
        mean = offsets.mean(0)
        variance, mean = offsets.sub_(mean).square_().mean(0), samples[0] + mean
        share = len(samples) / self.count[group].add_(len(samples))
        shift = mean - self.mean[group]
        self.variance[group].lerp_(variance, share).add_(share * (1 - share) * shift**2)
        self.mean[group].lerp_(mean, share)

    def _deviation(self) -> Tensor:
        return (self.variance + 1e-8).sqrt()

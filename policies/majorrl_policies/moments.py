"""Running normalisation, kept in buffers so that it travels with the weights."""

import torch
from jaxtyping import Float
from torch import Tensor, nn


class RunningMoments(nn.Module):
    """Standardises by the mean and variance of everything that `update` has been shown."""

    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("variance", torch.ones(shape))
        self.register_buffer("count", torch.tensor(0))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self._deviation()

    def restore(self, standardised: Tensor) -> Tensor:
        return standardised * self._deviation() + self.mean

    def update(self, samples: Float[Tensor, "sample ..."]) -> None:
        if len(samples) == 0:
            return
        variance, mean = torch.var_mean(samples, dim=0, correction=0)
        self.count += len(samples)
        share = len(samples) / self.count
        shift = mean - self.mean
        self.variance.lerp_(variance, share).add_(share * (1 - share) * shift**2)
        self.mean.lerp_(mean, share)

    def _deviation(self) -> Tensor:
        return (self.variance + 1e-8).sqrt()

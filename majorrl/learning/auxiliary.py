"""The seam through which a loss joins the PPO update."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from torch import Tensor, nn

from majorrl.learning.batch import Batch, Rows
from majorrl_policies.mat import MAT


@dataclass(frozen=True)
class Features:
    """What the update's own pass through the policy gave for some steps, gradients attached."""

    rows: Rows
    latents: Float[Tensor, "row agent width"]
    decoded: Float[Tensor, "row agent width"]


class AuxiliaryLoss(nn.Module):
    """Its parameters are trained with the policy's, and its state is checkpointed."""

    weight: float = 1.0

    def choose(self, batch: Batch, minibatch: Rows, update: int, random: np.random.Generator) -> Rows:
        """The distinct steps to learn from in this update. Those in the minibatch cost no further pass."""
        return minibatch

    @abstractmethod
    def forward(self, policy: MAT, batch: Batch, features: Features) -> Float[Tensor, "row"]:
        """A loss for each step. Called on parts of the chosen steps, from several threads at once."""

    def after_update(self, policy: MAT) -> None:
        """Called after each update that this loss took part in."""

    def diagnose(self, policy: MAT, batch: Batch, random: np.random.Generator) -> dict[str, float]:
        """Further metrics, once an iteration."""
        return {}

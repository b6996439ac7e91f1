"""The seam through which a loss joins the PPO update."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from torch import Tensor, nn

from majorrl.learning.batch import Batch
from majorrl.learning.chunks import Rows
from majorrl_policies.base import TeamPolicy


@dataclass(frozen=True)
class Features:
    """What the update's own pass through the policy gave for some steps, gradients attached."""

    rows: Rows
    latents: Float[Tensor, "row agent width"]  # the encoder's
    decoded: Float[Tensor, "row agent width"]  # what the action head reads


class AuxiliaryLoss(nn.Module):
    """Its parameters are trained with the policy's, and its state is checkpointed."""

    weight: float = 1.0
    reach: int = 0  # of ours: how many steps past a chosen one it reads

    def compiles_for(self, rows: Rows) -> bool:
        """Of ours: whether these are as many as usual. Its pass is then traced, and must read tensors."""
        return False

    def choose(self, batch: Batch, minibatch: Rows, update: int, random: np.random.Generator) -> Rows:
        """The distinct steps to learn from in this update. Those in the minibatch cost no further pass."""
        return minibatch

    @abstractmethod
    def forward(self, policy: TeamPolicy, batch: Batch, features: Features) -> Float[Tensor, "row"]:
        """A loss for each step. A large update calls it several times, on parts of the chosen steps."""

    def after_update(self, policy: TeamPolicy) -> None:
        """Called after each update that this loss took part in."""

    def diagnose(self, policy: TeamPolicy, batch: Batch, random: np.random.Generator) -> dict[str, float]:
        """Further metrics, once an iteration."""
        return {}

"""Values without the global state, which a trained policy's caller may not have."""

import numpy as np
from jaxtyping import Float
from torch import Tensor

from majorrl.config.schema import Config
from majorrl.learning.auxiliary import AuxiliaryLoss, Features
from majorrl.learning.batch import Batch
from majorrl.learning.chunks import Rows
from majorrl_policies.base import TeamPolicy
from majorrl_policies.critics import StateCritic

MOST_STEPS = 256  # in an update


class StandIn(AuxiliaryLoss):
    """Fits the critic's stand-in head to the returns. Its gradient reaches nothing else."""

    def __init__(self, critic: StateCritic, config: Config) -> None:
        super().__init__()
        self.guess, self.steps = critic.guess, min(MOST_STEPS, config.batch // config.minibatches)

    def compiles_for(self, rows: Rows) -> bool:
        return len(rows) == self.steps

    def choose(self, batch: Batch, minibatch: Rows, update: int, random: np.random.Generator) -> Rows:
        return minibatch[: self.steps]

    def forward(self, policy: TeamPolicy, batch: Batch, features: Features) -> Float[Tensor, "row"]:
        index = batch.index(features.rows)
        errors: Tensor = self.guess(features.latents) - policy.value_scale(batch.targets[index])[:, None]
        present = batch.present[index]
        return 0.5 * (errors.square() * present).sum(1) / present.sum(1).clamp(min=1)

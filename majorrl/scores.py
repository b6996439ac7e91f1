"""The returns of evaluated episodes, and what they say."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float


@dataclass(frozen=True)
class Episodes:
    returns: Float[np.ndarray, "episode"]
    longest: int  # steps
    cut: int  # how many had not ended by `episode_limit`

    @staticmethod
    def join(shares: Sequence["Episodes"]) -> "Episodes":
        returns = np.concatenate([share.returns for share in shares])
        return Episodes(returns, max(share.longest for share in shares), sum(share.cut for share in shares))

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def half_width(self) -> float | None:
        """Of Student's 95% interval for the mean."""
        from scipy.special import stdtrit  # slow to import

        count = len(self.returns)
        if count < 2:
            return None
        return float(stdtrit(count - 1, 0.975) * self.returns.std(ddof=1) / np.sqrt(count))

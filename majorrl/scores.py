"""The returns of some episodes, and what they say."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float


@dataclass(frozen=True)
class Episodes:
    returns: Float[np.ndarray, "episode"]
    wins: Float[np.ndarray, "episode"]  # 1 or 0; NaN in a task that has no winner
    longest: int = 0  # steps
    cut: int = 0  # how many had not ended by `episode_limit`

    @staticmethod
    def join(shares: Sequence["Episodes"]) -> "Episodes":
        returns = np.concatenate([share.returns for share in shares])
        wins = np.concatenate([share.wins for share in shares])
        return Episodes(
            returns, wins, max(share.longest for share in shares), sum(share.cut for share in shares)
        )

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def win_rate(self) -> dict[str, float]:
        """As an entry for a report, or nothing where it does not apply."""
        return {"win_rate": float(self.wins.mean())} if np.isfinite(self.wins).any() else {}

    @property
    def half_width(self) -> float | None:
        """Of Student's 95% interval for the mean."""
        from scipy.special import stdtrit  # slow to import

        count = len(self.returns)
        if count < 2:
            return None
        return float(stdtrit(count - 1, 0.975) * self.returns.std(ddof=1) / np.sqrt(count))

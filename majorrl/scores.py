"""The returns of some episodes, and what they say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, Int


@dataclass(frozen=True)
class Episodes:
    returns: Float[np.ndarray, "episode"]
    wins: Float[np.ndarray, "episode"]  # 1 or 0; NaN in a task that has no winner
    longest: int = 0  # steps
    cut: int = 0  # how many had not ended by `episode_limit`
    groups: dict[str, Int[np.ndarray, "episode"]] = field(default_factory=dict)  # as the spec's
    clipped: Float[np.ndarray, "episode"] = field(
        default_factory=lambda: np.empty(0)
    )  # NaN unless rewards are

    @staticmethod
    def join(shares: Sequence[Episodes]) -> Episodes:
        returns = np.concatenate([share.returns for share in shares])
        wins = np.concatenate([share.wins for share in shares])
        longest, cut = max(share.longest for share in shares), sum(share.cut for share in shares)
        groups = {key: np.concatenate([share.groups[key] for share in shares]) for key in shares[0].groups}
        return Episodes(
            returns, wins, longest, cut, groups, np.concatenate([share.clipped for share in shares])
        )

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def win_rate(self) -> dict[str, float]:
        """As an entry for a report, or nothing where it does not apply."""
        return {"win_rate": float(self.wins.mean())} if np.isfinite(self.wins).any() else {}

    @property
    def clipped_return(self) -> dict[str, float]:
        """Likewise."""
        return {"clipped_return": float(self.clipped.mean())} if np.isfinite(self.clipped).any() else {}

    def win_rates_by(self, names: Mapping[str, Sequence[str]]) -> dict[str, dict[str, float]]:
        """As entries for a report, such as `win_rate_by_character`. A group that never played is left out."""
        return {
            f"win_rate_by_{key}": {
                names[key][at]: float(self.wins[ids == at].mean()) for at in np.unique(ids)
            }
            for key, ids in self.groups.items()
            if self.win_rate
        }

    @property
    def half_width(self) -> float | None:
        """Of Student's 95% interval for the mean."""
        from scipy.special import stdtrit  # slow to import

        count = len(self.returns)
        if count < 2:
            return None
        return float(stdtrit(count - 1, 0.975) * self.returns.std(ddof=1) / np.sqrt(count))

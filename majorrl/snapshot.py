"""A run between two iterations, as plain data."""

from dataclasses import dataclass, field

import numpy as np

from majorrl.journal import Journal

Arrays = dict[str, np.ndarray]
Metrics = dict[str, float | None]

# Named groups of arrays, each of which a checkpoint stores as one blob:
#   policy     the network, with its normalisers
#   optimizer  Adam's moments and counts
#   losses     the auxiliary losses' networks and targets
#   target     Q-learning's target network
#   rewards    the bound on rewards
#   pace       the share of lr that kl_target allows
#   rollout    the environments, the episodes in flight and the policy's memory, a row for each environment
#   lagged     with lag=1, the policy of one iteration earlier, which collects the next rollout
#   league     its members, payoffs and graph; `initial` and `member.HASH` hold its first and frozen weights
State = dict[str, Arrays]


@dataclass(frozen=True)
class Progress:
    iteration: int = 0
    steps: int = 0
    seconds: float = 0.0
    recent_returns: tuple[float, ...] = ()
    recent_wins: tuple[float, ...] = ()
    validated: float | None = None  # these very weights' return in validation, if they were validated
    best_validated: float | None = None
    next_validation: int = 0  # the steps before which another would cost too much
    finished_for: int | None = None  # the config's `steps`, if a league came to its own end within them

    @property
    def rank(self) -> tuple[float, float]:
        """The best checkpoint has the highest. Training's return decides only among those never validated."""
        validated, trained = (-np.inf if score is None else score for score in (self.validated, self.score))
        return validated, trained

    @property
    def score(self) -> float | None:
        return float(np.mean(self.recent_returns)) if self.recent_returns else None


@dataclass(frozen=True)
class Snapshot:
    progress: Progress
    state: State
    journal: Journal = field(default_factory=Journal)

"""How each member has fared against each other."""

import numpy as np
from jaxtyping import Bool, Float

from majorrl.league.games import Games

WINS, DRAWS, LOSSES, RESULTS = range(4)
Square = Float[np.ndarray, "member member"]

ELO_SCALE = 400 / np.log(10)
RATING_ROUNDS = 50


class Payoffs:
    """`table[a, b, c]` counts a's games as character c against b. Each game is there from both sides."""

    def __init__(self, table: Float[np.ndarray, "member member character 4"]) -> None:
        self.table = table

    def add_member(self) -> None:
        self.table = np.pad(self.table, ((0, 1), (0, 1), (0, 0), (0, 0)))

    def record(self, games: Games) -> None:
        for side, results in enumerate((games["result"], -games["result"])):
            at = (games["members"][:, side], games["members"][:, 1 - side], games["characters"][:, side])
            np.add.at(self.table, at, np.stack([results > 0, results == 0, results < 0, results], axis=1))

    def fade(self, members: Bool[np.ndarray, "member"], kept: float) -> None:
        """Games that these members took part in count for less."""
        self.table[members[:, None] | members] *= kept

    def games(self) -> Square:
        counts: np.ndarray = self.table[..., :RESULTS].sum((2, 3))
        return counts

    def mean_results(self) -> Square:
        """0 for a pair that has not met."""
        means: np.ndarray = self.table[..., RESULTS].sum(2) / np.maximum(self.games(), 1e-9)
        return means

    def scores(self) -> Square:
        """Win rates, with a draw as half a win. A half for a pair that has not met."""
        return score(self.table.sum(2))

    def ratings(self) -> Float[np.ndarray, "member"]:
        """Elo, by the Bradley-Terry fit to all the games, with the first member at 0.

        Each pair has a draw to begin with, so that a member who never lost has a finite rating.
        """
        games = self.games() + 1
        points, skills = (self.scores() * (games - 1) + 0.5).sum(1), np.zeros(len(games))
        for _ in range(RATING_ROUNDS):  # Newton's method, with bounded steps
            expected = 1 / (1 + np.exp(skills[None] - skills[:, None]))
            curvature = games * expected * (1 - expected)
            laplacian = np.diag(curvature.sum(1)) - curvature
            step = np.linalg.solve(laplacian[1:, 1:], (points - (games * expected).sum(1))[1:])
            skills[1:] += step / max(1, np.abs(step).max(initial=0))
            if np.abs(step).max(initial=0) < 1e-6:
                break
        ratings: np.ndarray = ELO_SCALE * skills
        return ratings


def score(
    counts: Float[np.ndarray, "*batch 4"], prior: float | np.ndarray = 0.5, weight: float = 1e-9
) -> np.ndarray:
    """The share of points, as if `weight` more games had scored `prior`."""
    points = counts[..., WINS] + counts[..., DRAWS] / 2
    shares: np.ndarray = (points + weight * prior) / (counts[..., :RESULTS].sum(-1) + weight)
    return shares

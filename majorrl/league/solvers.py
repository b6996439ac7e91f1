"""From payoffs to a row of the interaction graph: whom to train against, and how much."""

import numpy as np
from jaxtyping import Float

from majorrl.config.schema import Solver
from majorrl.league.payoffs import Square

Row = Float[np.ndarray, "member"]

FLOOR = 0.1  # of the priorities, spread evenly
SLACK = 1e-4  # that a Nash mixture may lose to a member, in shares of the largest payoff
NEGLIGIBLE = 1e-3


def solve(solver: Solver, results: Square, scores: Row) -> Row:
    """`results` are the candidates' among themselves, oldest first; `scores` the learner's against them."""
    count = len(scores)
    if solver == "uniform":
        return np.full(count, 1 / count)
    if solver == "latest":
        return np.eye(1, count, count - 1).ravel()
    return nash(results) if solver == "nash" else prioritised(scores, np.full(count, 1 / count))


def prioritised(scores: np.ndarray, even: np.ndarray) -> np.ndarray:
    """By the square of the share of points lost. `even` is each one's share before any priority."""
    priorities = even * ((1 - scores) ** 2 + 1e-9)
    shares: np.ndarray = (1 - FLOOR) * priorities / priorities.sum() + FLOOR * even
    return shares


def nash(results: Square) -> Row:
    """Of all the mixtures that no member beats, the one with the most entropy.

    By duality it is the softmax of the results against some weights, which minimise its normaliser.
    """
    from scipy.optimize import minimize  # slow to import
    from scipy.special import logsumexp, softmax

    payoffs = results / max(np.abs(results).max(), 1e-12)

    def dual(weights: Row) -> tuple[float, Row]:
        logits = payoffs @ weights
        return logsumexp(logits) + SLACK * weights.sum(), softmax(logits) @ payoffs + SLACK

    options = {"ftol": 0, "gtol": SLACK / 10, "maxiter": 20_000, "maxfun": 40_000, "maxcor": 30}
    bounds = [(0, None)] * len(payoffs)
    found = minimize(
        dual, np.zeros(len(payoffs)), jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    mixture: np.ndarray = softmax(payoffs @ found.x)
    mixture[mixture < min(NEGLIGIBLE, mixture.max())] = 0
    mixture /= mixture.sum()
    return mixture

"""From payoffs to a row of the interaction graph: whom to train against, and how much."""

import numpy as np
from jaxtyping import Float

from majorrl.config.schema import Solver
from majorrl.league.payoffs import Square

Row = Float[np.ndarray, "member"]

FLOOR = 0.1  # of the priorities, spread evenly
SLACK = 1e-6  # that a Nash mixture may lose to a member, in shares of the largest payoff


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
    """Of all the mixtures that no member beats, the one with the most entropy."""
    from scipy.optimize import LinearConstraint, linprog, minimize  # slow to import

    payoffs, count = results / max(np.abs(results).max(), 1e-12), len(results)
    # Such mixtures form a cone, so one of them gives a weight of 1 or more to all whom any of them plays.
    ones, zeros = np.eye(count), np.zeros((count, count))
    widest = linprog(
        np.repeat([0, -1], count),
        A_ub=np.block([[payoffs, zeros], [-ones, ones]]),
        b_ub=np.zeros(2 * count),
        bounds=[(0, None)] * count + [(0, 1)] * count,
    )
    played = widest.x[count:] > 0.5
    start = widest.x[:count][played] / widest.x[:count][played].sum()
    found = minimize(
        lambda shares: (shares @ np.log(shares), np.log(shares) + 1),
        start,
        jac=True,
        method="SLSQP",
        bounds=[(1e-12, 1)] * len(start),
        constraints=[
            LinearConstraint(payoffs[:, played], ub=SLACK),
            LinearConstraint(np.ones(len(start)), 1, 1),
        ],
        options={"ftol": 1e-10},
    )
    mixture = np.zeros(count)
    mixture[played] = found.x if found.success else start
    mixture /= mixture.sum()
    return mixture

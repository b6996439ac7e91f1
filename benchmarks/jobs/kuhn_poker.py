"""Kuhn poker on one core, until the exploitability is under 0.25.

The methods differ, so the results are equal and not the work. Our seconds count start-up and measuring,
and NFSP's do not.
"""

from measuring import trained

PEER, UNIT, EXPLOITABILITY = "OpenSpiel's NFSP", "runs an hour", 0.25


def ours(seed):
    settings = {"task": "openspiel/kuhn_poker", "league.exploitability": EXPLOITABILITY, "workers": 0}
    last = trained(settings | {"seed": seed})[-1]
    assert last["league/exploitability"] < EXPLOITABILITY
    return 3600 / last["seconds"]


def peer(seed):
    from openspiel_nfsp import curve

    return 3600 / next(at for at, _, found in curve("kuhn_poker", 1.0, seed) if found < EXPLOITABILITY)

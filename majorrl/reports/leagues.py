"""A league's tables and its specialists' curves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float

from majorrl.league.payoffs import RESULTS, score
from majorrl.league.population import Population
from majorrl.league.stored import StoredLeague
from majorrl.reports.charts import Chart, Curve
from majorrl.reports.metrics import Columns, thin

SPECIALIST = "league/specialist/"
SPECIALIST_POINTS = 25  # an iteration has few games
FAVOURITES = 3
Z = 1.96


@dataclass(frozen=True)
class Share:
    """Of the points in some games."""

    score: float
    games: float
    margin: float  # half the width of Wilson's 95% interval


@dataclass(frozen=True)
class Balance:
    character: str
    among_bots: Share | None
    among_generalists: Share | None
    specialist: dict[str, Any] | None = None  # its newest, as `status` has it
    against_generalist: Share | None = None
    among_specialists: Share | None = None


@dataclass(frozen=True)
class LeagueView:
    standing: dict[str, Any]  # as `status` has it
    games: list[list[float]]
    against_bots: list[Share | None]
    favourites: dict[int, list[int]]  # the likeliest opponents of each member who trained here
    opponents: list[int]  # all whom any of them trained against
    balance: list[Balance]
    specialists: list[Chart]


def view_league(stored: StoredLeague, columns: Columns) -> LeagueView:
    standing, population = stored.report(), stored.population
    table, bots = population.payoffs.table, population.where(lambda member: member.role == "bot")
    graph = population.graph.sum(2)
    return LeagueView(
        standing,
        population.payoffs.games().tolist(),
        [_share(row[bots]) for row in table],
        {
            at: [other for other in np.argsort(-row)[:FAVOURITES].tolist() if row[other]]
            for at, row in enumerate(graph)
            if row.any()
        },
        np.flatnonzero(graph.any(0)).tolist(),
        _balance(population, standing["members"]),
        _specialists(columns, population.characters),
    )


def _balance(population: Population, members: list[dict[str, Any]]) -> list[Balance]:
    """Games within a class count from both sides, so that its characters' scores average a half."""
    table = population.payoffs.table
    bots, generalists = (
        np.ix_(chosen, chosen)
        for chosen in (
            population.where(lambda member: member.kind == "scripted"),
            population.where(lambda member: member.role == "generalist" and member.sha256 is not None),
        )
    )
    specialists = {
        member.characters[0]: at
        for at, member in enumerate(population.members)
        if member.role == "specialist" and member.sha256
    }
    generalist = population.newest_generalist() or 0

    def row(at: int, character: str) -> Balance:
        among = _share(table[bots][:, :, at]), _share(table[generalists][:, :, at])
        if (own := specialists.get(character)) is None:
            return Balance(character, *among)
        rivals = table[own, list(specialists.values())]
        return Balance(character, *among, members[own], _share(table[own, generalist]), _share(rivals))

    return [row(at, character) for at, character in enumerate(population.characters)]


def _share(counts: Float[np.ndarray, "*batch 4"]) -> Share | None:
    total = counts.reshape(-1, counts.shape[-1]).sum(0)
    if (games := float(total[:RESULTS].sum())) < 1:
        return None
    share = float(score(total))
    return Share(share, games, Z * (games * share * (1 - share) + Z**2 / 4) ** 0.5 / (games + Z**2))


def _specialists(columns: Columns, characters: tuple[str, ...]) -> list[Chart]:
    """A chart for each sweep of the characters. Each specialist's clock starts with its own round."""
    fixtures = columns.get("time/fixtures", np.full(len(columns["steps"]), np.nan))
    rounds = np.cumsum(np.isfinite(fixtures)) - np.isfinite(fixtures)
    trained = np.diff(columns["seconds"], prepend=0) - np.nan_to_num(fixtures)
    sweeps: dict[int, list[Curve]] = {}
    for colour, character in enumerate(characters):
        if (key := SPECIALIST + character) not in columns:
            continue
        for sweep, own in enumerate(np.unique(rounds[np.isfinite(columns[key])]), 1):
            rows = {name: columns[name][rounds == own] for name in ("steps", "episodes", key)}
            if series := thin(rows | {"seconds": trained[rounds == own].cumsum()}, key, SPECIALIST_POINTS):
                sweeps.setdefault(sweep, []).append(Curve(character, colour, series.seconds, series.values))
    return [
        Chart(f"Sweep {sweep}", "seconds", curves, is_share=True, has_legend=True)
        for sweep, curves in sweeps.items()
    ]

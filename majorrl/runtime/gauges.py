"""A run's figures for Prometheus, through Ray's own exporter. Ray puts `ray_` before each name."""

from collections.abc import Mapping

from ray.util.metrics import Gauge

from majorrl.league.league import League
from majorrl.snapshot import Metrics

FROM_ROWS = {
    "steps": ("steps", "Team decisions learned from"),
    "steps_per_second": ("steps_per_second", "In the last iteration"),
    "return": ("return", "Mean over the episodes that ended last"),
    "win_rate": ("win_rate", "Of the episodes that ended last"),
    "async/staleness": ("staleness", "Iterations between the weights that played and those that learned"),
    "league/games": ("league_games", "Games played"),
}
FROM_THE_CREW = {
    "workers": "Rollout actors at work",
    "nodes": "Nodes that answer",
    "restarts": "Actors replaced",
}
PHASE = "time/"


class Gauges:
    def __init__(self, run: str, staleness: int) -> None:
        def gauge(name: str, description: str, *tags: str) -> Gauge:
            made = Gauge(f"majorrl_{name}", description, ("run", *tags))
            made.set_default_tags({"run": run})
            return made

        self.plain = {key: gauge(*named) for key, named in FROM_ROWS.items()}
        self.plain |= {name: gauge(name, description) for name, description in FROM_THE_CREW.items()}
        self.phases = gauge("phase_seconds", "Spent in the last iteration that had this phase", "phase")
        self.rating = gauge("league_rating", "Each member's Elo rating", "member")
        self.latest: dict[str, float] = {"async/staleness": staleness}
        self.ratings: dict[str, float] = {}

    def note(self, row: Metrics) -> None:
        self.latest |= {key: value for key, value in row.items() if value is not None}

    def rate(self, league: League) -> None:
        ratings = league.population.payoffs.ratings().tolist()
        self.ratings = {member.name: rating for member, rating in zip(league.members, ratings, strict=True)}

    def show(self, crew: Mapping[str, float]) -> None:
        """Again and again, as Ray exports only what was set since its last report."""
        for key, value in {**self.latest, **crew}.items():
            if key in self.plain:
                self.plain[key].set(value)
            elif key.startswith(PHASE):
                self.phases.set(value, {"phase": key.removeprefix(PHASE)})
        for member, rating in self.ratings.items():
            self.rating.set(rating, {"member": member})

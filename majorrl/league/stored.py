"""A league as its newest checkpoint has it."""

from dataclasses import replace
from typing import Any

import numpy as np

from majorrl.errors import InputError
from majorrl.league.league import League
from majorrl.league.members import Member
from majorrl.league.task import NASH
from majorrl.runs.checkpoints import Checkpoint
from majorrl.runs.folder import RunFolder
from majorrl.snapshot import Arrays, State

MEMBER = "member."  # begins the name of a group that holds frozen weights; their hash ends it


def frozen_weights(state: State) -> dict[str, Arrays]:
    return {group.removeprefix(MEMBER): arrays for group, arrays in state.items() if group.startswith(MEMBER)}


class StoredLeague:
    """Its live members have the weights that the learner had."""

    def __init__(self, folder: RunFolder, checkpoint: Checkpoint | None = None) -> None:
        self.location, self.config = folder.location, folder.config()
        if self.config.league is None:
            raise InputError(f"{folder.location} is not a league, and has no members.")
        checkpoint = checkpoint or folder.checkpoint()
        state, live = checkpoint.snapshot.state, checkpoint.manifest.blobs["policy"]
        self.spec, self.steps = checkpoint.manifest.spec, checkpoint.manifest.progress.steps
        self.league = League.from_state(self.config, state["league"])
        self.population, self.weights = (
            self.league.population,
            frozen_weights(state) | {live: state["policy"]},
        )
        self.members = tuple(
            replace(one, sha256=live) if one.kind == "live" else one for one in self.league.members
        )

    def mixture(self, name: str | None) -> np.ndarray:
        """A member, or the Nash mixture. By default, the newest generalist that has finished a round."""
        population = self.population
        if name == NASH:
            return population.nash()
        if name is None:
            at = population.newest(lambda member: member.role == "generalist" and member.sha256 is not None)
            at = population.newest_generalist() if at is None else at
        else:
            at = population.index(name)
        if not self.members[at or 0].plays:
            raise InputError(f"{name} is retired: its bot or its characters are no longer in the game.")
        return np.eye(1, len(self.members), at or 0).ravel()

    def report(self) -> dict[str, Any]:
        """For `status`. The tables have a row for each member, in order."""
        standing, population = self.league.standing, self.population
        met, ratings = population.payoffs.games() > 0, population.payoffs.ratings()

        def entry(member: Member, rating: float, share: float) -> dict[str, Any]:
            facts = {key: getattr(member, key) for key in ("name", "sha256", "kind", "role")}
            return facts | {"characters": list(member.characters), "rating": rating, "nash": share}

        exact = {} if standing.exploitability is None else {"exploitability": standing.exploitability}
        return {
            "stage": standing.stage,
            "games": standing.games,
            **exact,
            "members": list(
                map(entry, self.members, ratings.tolist(), population.nash().tolist(), strict=True)
            ),
            "payoffs": np.where(met, population.payoffs.scores().round(6).astype(object), None).tolist(),  # type: ignore[call-overload]
            "graph": population.graph.sum(2).tolist(),
        }

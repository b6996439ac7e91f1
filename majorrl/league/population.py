"""A league's members with their payoffs, and what follows from those."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from majorrl.config.schema import Solver
from majorrl.league.games import playable
from majorrl.league.members import Member, Names
from majorrl.league.payoffs import Payoffs, score
from majorrl.league.solvers import Row, nash, prioritised, solve
from majorrl.snapshot import Arrays
from majorrl_envs.errors import unknown

Opponents = Float[np.ndarray, "member character"]

PRIOR_GAMES = 20  # that a rougher estimate of a score counts for


class Population:
    def __init__(self, characters: Names, members: Sequence[Member], arrays: Arrays | None = None) -> None:
        self.characters, self.members = characters, list(members)
        shape = (len(members), len(members), max(len(characters), 1))
        self.payoffs = Payoffs(arrays["payoffs"].copy() if arrays else np.zeros((*shape, 4)))
        self.graph = arrays["graph"].copy() if arrays else np.zeros(shape)  # each member's `Opponents`
        self.upcoming = arrays["upcoming"].copy() if arrays else np.zeros(shape[1:])  # the live one's next

    def arrays(self) -> Arrays:
        return {"payoffs": self.payoffs.table.copy(), "graph": self.graph.copy(), "upcoming": self.upcoming}

    def add(self, member: Member) -> int:
        self.members.append(member)
        self.payoffs.add_member()
        self.graph = np.pad(self.graph, ((0, 1), (0, 1), (0, 0)))
        self.upcoming = np.zeros(self.graph.shape[1:])
        return len(self.members) - 1

    def change(self, index: int, **fields: Any) -> None:
        self.members[index] = replace(self.members[index], **fields)

    def where(self, test: Callable[[Member], bool]) -> Bool[np.ndarray, "member"]:
        return np.array([test(member) for member in self.members], dtype=bool)

    def live(self) -> Bool[np.ndarray, "member"]:
        return self.where(lambda member: member.kind == "live")

    def newest(self, test: Callable[[Member], bool], before: int | None = None) -> int | None:
        return max((at for at, member in enumerate(self.members[:before]) if test(member)), default=None)

    def newest_generalist(self, before: int | None = None) -> int | None:
        return self.newest(lambda member: member.role == "generalist", before)

    def index(self, name: str) -> int:
        names = [member.name for member in self.members]
        if name not in names:
            raise unknown("member", name, names)
        return names.index(name)

    def unused_name(self, stem: str) -> str:
        taken = {member.name for member in self.members}
        return next(name for at in range(1, len(taken) + 2) if (name := f"{stem}-{at}") not in taken)

    def rivals(self, before: int | None = None) -> Bool[np.ndarray, "member"]:
        """Those who may be trained against, of the first so many."""
        chosen = self.where(lambda member: member.is_trained_against)
        chosen[len(chosen) if before is None else before :] = False
        return chosen

    def nash(self) -> Row:
        """Of those who have weights or a script, which a member in its first round does not."""
        pool = self.rivals() & self.where(lambda member: member.kind != "live" or member.sha256 is not None)
        mixture = np.zeros(len(pool))
        mixture[pool] = nash(self.payoffs.mean_results()[np.ix_(pool, pool)])
        return mixture

    def row(self, solver: Solver, before: int, like: int | None) -> Row:
        """Over the first so many, for a learner who plays as the member `like` does."""
        pool, row = self.rivals(before), np.zeros(len(self.members))
        scores = np.full(len(pool), 0.5) if like is None else self.payoffs.scores()[like]
        row[pool] = solve(solver, self.payoffs.mean_results()[np.ix_(pool, pool)], scores[pool])
        return row

    def with_characters(self, row: Row) -> Opponents:
        opponents: np.ndarray = row[:, None] * [playable(member, self.characters) for member in self.members]
        return opponents

    def priorities(self, player: int, parent: int | None, before: int, bot_share: float) -> Opponents:
        """Over the first so many members and their characters (JEM, Algorithm 1, line 21).

        The player's own recent games count. Where they are few, its parent's stand in.
        """
        table, pool = self.payoffs.table, self.rivals(before)
        own = playable(self.members[player], self.characters) > 0
        inherited = 0.5 if parent is None else score(table[parent][:, own].sum(1), weight=1)
        by_member = score(table[player].sum(1), inherited, PRIOR_GAMES)[:, None]
        scores = 1 - score(table[:, player], 1 - by_member, PRIOR_GAMES)
        bots = self.where(lambda member: member.role == "bot")
        of_all, of_bots = (
            prioritised(scores, self.with_characters(some / some.sum())) for some in (pool, bots)
        )
        opponents: np.ndarray = (1 - bot_share) * of_all + bot_share * of_bots
        return opponents

"""Whom a person can fight in a run of Arena. The person has the first seat."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from majorrl.league.members import Names
from majorrl.league.stored import StoredLeague
from majorrl.league.task import NASH
from majorrl.networks import one_thread
from majorrl.plan import Plan
from majorrl.runs.checkpoints import Checkpoint
from majorrl.viewing.duel import ONLY, Duel
from majorrl.viewing.shows import team_of
from majorrl_envs.arena.game import ArenaGame
from majorrl_envs.arena.styles import STYLES
from majorrl_envs.arena.task import Arena
from majorrl_envs.contract import View

TRAINED, TREE = "trained", "behaviour tree"


class Rival(NamedTuple):
    characters: Names  # that it may play
    note: str


class Rivals(Protocol):
    game: ArenaGame
    characters: Names
    by_name: dict[str, Rival]  # the strongest first
    usual: str

    def begin(self, rival: str, characters: Sequence[int], seed: int) -> None: ...

    def advance(self, action: int) -> int | None:
        """One tick. At the end, 1, 0 or -1 for the person."""


class LeagueRivals:
    def __init__(self, plan: Plan, stored: StoredLeague) -> None:
        self._duel = duel = Duel(plan, stored)
        assert isinstance(duel.game, ArenaGame)
        self.game, self.characters = duel.game, duel.characters
        self._names, self._nash = [one.name for one in duel.members], stored.mixture(NASH)
        self.usual = self._names[stored.mixture(None).argmax()]
        mixed = [duel.members[at].characters for at in self._nash.nonzero()[0]]
        playable = tuple(name for name in self.characters if any(name in own for own in mixed))
        self.by_name = {NASH: Rival(playable, "the league's best mixture")}
        ratings = stored.population.payoffs.ratings()
        for at in np.argsort(-ratings, kind="stable"):
            if (member := duel.members[at]).plays:
                role = TREE if member.name in STYLES else member.role
                self.by_name[member.name] = Rival(member.characters, f"{role}, rated {round(ratings[at])}")
        self.by_name |= {one.name: Rival(one.characters, TREE) for one in duel.members[len(ratings) :]}

    def begin(self, rival: str, characters: Sequence[int], seed: int) -> None:
        if rival == NASH:
            members = self._duel.members[: len(self._nash)]
            shares = self._nash * [self.characters[characters[1]] in one.characters for one in members]
            rival = self._names[np.random.default_rng(seed).choice(len(shares), p=shares / shares.sum())]
        self._duel.begin([self._names.index(rival)] * 2, characters, seed)

    def advance(self, action: int) -> int | None:
        return self._duel.advance(action)


class TrainedRivals:
    """The fighter of a run of `train`, and the trees."""

    def __init__(self, plan: Plan, checkpoint: Checkpoint) -> None:
        task = plan.task
        assert isinstance(task, Arena)
        self.game = ArenaGame(task, 1, own_seat=1)
        self.characters, self.usual = (*task.cast.characters,), TRAINED
        note = f"{plan.config.algo} after {checkpoint.manifest.progress.steps:,} steps"
        self.by_name = {TRAINED: Rival((task.character,) if task.character else self.characters, note)}
        self.by_name |= dict.fromkeys(STYLES, Rival(self.characters, TREE))
        self._team = team_of(plan, checkpoint)

    def begin(self, rival: str, characters: Sequence[int], seed: int) -> None:
        self._rival, self._random = rival, np.random.default_rng(seed)
        self.game.begin(ONLY, np.array([seed]), np.array([characters]))
        self._team.reset()

    @one_thread()
    def advance(self, action: int) -> int | None:
        if self._rival == TRAINED:
            answer = self._team.act(_second_seat(self.game.view()), self._random, greedy=False)[0, 0]
        else:
            answer = self.game.scripted(self._rival, ONLY, ONLY + 1)[0]
        turn = self.game.play(ONLY, np.array([[[action], [answer]]], np.float32), {})
        return int(turn.results[0]) if turn.ended[0] else None


def _second_seat(view: View) -> View:
    parts = {name: part[:, 1:].copy() for name, part in view.observations.items()}
    return View(parts, view.present[:, 1:], view.acting[:, 1:], view.action_mask[:, 1:], view.state)

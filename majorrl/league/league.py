"""The league manager: which round is on, who plays whom in it, and when a stage is over."""

import math
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal, Self

import numpy as np
from pydantic import TypeAdapter

from majorrl.config.schema import Config, LeagueConfig
from majorrl.league.games import Games, draw_games, fixtures, playable, shortlist
from majorrl.league.members import Member, Names
from majorrl.league.population import Population
from majorrl.seeds import Stream, generator
from majorrl.snapshot import Arrays
from majorrl_envs.spec import Spec

BATCH_GAMES = 4096  # that an iteration's episodes pick from
SHORTLIST = 8  # opponents at a time
FEWEST_GAMES = 16  # between a pair
TILE = 5  # fixtures go by squares of the payoff table, so that few networks are on the floor at once
HALF_LIVES = 4  # of a live member's games, in a round

ReportId = tuple[int, int]  # the iteration, and which of its reports


@dataclass
class Round:
    """A stretch of training of one set of weights."""

    begins: int = 0  # iterations
    ends: int = 0
    player: int = 0  # the member whom it is for
    parent: int | None = None  # whose weights it begins from, and whom it must beat


@dataclass
class Standing:
    """All of a league but its arrays: weights, payoffs and the graph."""

    game: Spec  # with both seats
    characters: Names
    members: list[Member]
    stage: Literal["generalists", "specialists", "finished"] = "generalists"
    round: Round = field(default_factory=Round)
    generations: int = 0  # begun in this run
    sweeps: int = 0
    sweep_pool: int = 0  # how many members there were when the sweep began
    gains: list[float] = field(default_factory=list)  # of its specialists so far
    extended: bool = False  # it had finished and was given more steps, so only they end it
    games: int = 0
    game_steps: float = 1.0  # the mean length of the last fixtures
    reported: ReportId = (-1, 0)
    exploitability: float | None = None


STANDING = TypeAdapter(Standing)


class League:
    """A plain object. Every draw follows from the seed and its state, so a copy of it goes on alike."""

    def __init__(self, config: Config, standing: Standing, arrays: Arrays | None = None) -> None:
        assert config.league
        self.config, self.standing = config, standing
        self.rules: LeagueConfig = config.league
        self.population = Population(standing.characters, standing.members, arrays)
        standing.members = self.members = self.population.members

    @classmethod
    def from_state(cls, config: Config, state: Arrays) -> Self:
        return cls(config, STANDING.validate_json(state["standing"].tobytes()), state)

    def state_dict(self) -> Arrays:
        return {
            "standing": np.frombuffer(STANDING.dump_json(self.standing), np.uint8)
        } | self.population.arrays()

    def matches(self, iteration: int) -> Games:
        """For training. They depend on no report after that of two iterations back, so none is awaited."""
        standing, population = self.standing, self.population
        held_for = math.ceil(2 * standing.game_steps / self.config.horizon)
        listing = generator(self.config.seed, Stream.SHORTLISTS, iteration // held_for)
        random = generator(self.config.seed, Stream.MATCHES, iteration)
        # Live members with equal rows are one policy.
        players = {self.members[at].row: at for at in population.live().nonzero()[0][::-1].tolist()}.values()
        batches = []
        for player in players:
            is_ahead = self._adapts and iteration > standing.reported[0] + 1
            opponents = (population.upcoming if is_ahead else population.graph[player]).copy()
            shares = opponents.sum(1)
            opponents *= (shortlist(listing, shares, SHORTLIST) / np.maximum(shares, 1e-12))[:, None]
            own = playable(self.members[player], standing.characters)
            batches.append(draw_games(random, player, own, opponents, BATCH_GAMES // len(players)))
        return np.concatenate(batches)

    def report(self, identity: ReportId, games: Games, use: Literal["training", "fixtures", "none"]) -> None:
        """A report that is sent again counts once."""
        standing, payoffs = self.standing, self.population.payoffs
        if identity <= standing.reported:
            return
        standing.reported, standing.games = identity, standing.games + len(games)
        if use == "training":
            payoffs.fade(
                self.population.live(), 0.5 ** (HALF_LIVES / (standing.round.ends - standing.round.begins))
            )
        elif len(games):
            standing.game_steps = float(games["steps"].mean())
        if use != "none":
            payoffs.record(games)
        if use == "training" and self._adapts:
            self.population.graph[standing.round.player] = self.population.upcoming
            self.population.upcoming = self._priorities()

    def freeze(self, sha256: str) -> None:
        """The round's weights are final. Its games so far were played with others, and are forgotten."""
        live = self.population.live()
        self.population.payoffs.fade(live, 0)
        stays_live = self.rules.method == "neupl" and self.standing.stage == "generalists"
        for at in live.nonzero()[0].tolist():
            self.population.change(at, sha256=sha256, kind="live" if stays_live else "frozen")

    def fixtures(self) -> Games:
        """For the pairs that have not met."""
        met, playing = self.population.payoffs.games(), self.population.where(lambda member: member.plays)
        pairs = [(b, a) for a, b in combinations(playing.nonzero()[0].tolist(), 2) if not met[a, b]]
        pairs.sort(key=lambda pair: (pair[0] // TILE, pair[1] // TILE))
        is_opening = self.standing.round.ends == 0
        each = self.rules.games // max(playing.sum() if is_opening else len(pairs), 1)
        return self._fixtures(0, dict.fromkeys(pairs, max(FEWEST_GAMES, each // 2 * 2)))

    def refinements(self) -> Games:
        """More games where the Nash mixture most depends on them: among its members, and against them."""
        mixture, rivals = self.population.nash(), self.population.rivals()
        results, met = self.population.payoffs.mean_results(), self.population.payoffs.games()
        error = results.std() * np.sqrt((mixture**2 / np.maximum(met, 1)).sum(1)) + 1e-12
        stakes = rivals * (mixture + np.exp(results @ mixture / error / 4).clip(max=1) / rivals.sum())
        need = np.tril(np.outer(stakes, mixture) + np.outer(mixture, stakes), -1) / np.sqrt(
            np.maximum(met, 1)
        )
        counts = (self.rules.games * need / max(need.sum(), 1e-12)).astype(int) // 2 * 2
        return self._fixtures(1, {(a, b): counts[a, b] for a, b in np.argwhere(counts).tolist()})

    def rematch(self) -> Games:
        """The round's member against its parent, each game with one character on both sides."""
        current = self.standing.round
        if current.parent is None:
            return self._fixtures(2, {})
        return self._fixtures(2, {(current.player, current.parent): max(2, self.rules.games // 4 * 2)}, True)

    def advance(self, iteration: int, gain: float | None, exploitability: float | None) -> None:
        """Begin the next round, or finish. `gain` is the last one's score against its parent, less a half."""
        standing, rules = self.standing, self.rules
        standing.exploitability = exploitability
        has_specialists = bool(standing.characters and rules.sweeps)
        if standing.stage == "finished":
            standing.stage, standing.extended = "specialists" if has_specialists else "generalists", True
        elif standing.stage == "specialists":
            standing.gains.append(gain or 0.0)
        elif not standing.extended and self._has_converged(gain, exploitability):
            standing.stage = "specialists" if has_specialists else "finished"

        if standing.stage == "generalists":
            self._begin_generation(iteration)
        elif standing.stage == "specialists":
            self._begin_specialist(iteration)

    @property
    def _adapts(self) -> bool:
        """Whether the live member's row follows its results within the round."""
        is_prioritised = self.rules.solver == "prioritised" and self.rules.method == "generations"
        return is_prioritised or self.standing.stage == "specialists"

    def _priorities(self) -> np.ndarray:
        standing, current = self.standing, self.standing.round
        before = standing.sweep_pool if standing.stage == "specialists" else current.player
        return self.population.priorities(current.player, current.parent, before, self.rules.bot_share)

    def _has_converged(self, gain: float | None, exploitability: float | None) -> bool:
        if self.standing.generations >= self.rules.generations:
            return True
        if exploitability is not None:
            return self.standing.generations > 0 and exploitability <= self.rules.exploitability
        return (
            gain is not None and abs(gain) < self.rules.epsilon
        )  # one that clearly lost is no place to stop

    def _begin_generation(self, iteration: int) -> None:
        population, rules = self.population, self.rules
        self.standing.generations += 1
        if rules.method == "generations" or population.live().sum() < rules.population:
            name = population.unused_name("generalist")
            population.add(Member(name, "live", "generalist", self.standing.characters))
        live = population.live().nonzero()[0].tolist()
        for player in live:
            row = population.row(rules.solver, before=player, like=population.newest_generalist(player))
            population.graph[player] = population.with_characters(row)
            if rules.method == "neupl":
                condition = np.pad([row[: live[0]].sum(), *row[live]], (0, rules.population - len(live)))
                population.change(player, row=tuple(condition[:-1].round(2).tolist()))
        self._open(iteration, rules.round_steps, live[-1], population.newest_generalist(live[-1]))

    def _begin_specialist(self, iteration: int) -> None:
        """JEM's Algorithm 1. A sweep takes each character in turn, and its specialists then join the pool."""
        standing, population, rules = self.standing, self.population, self.rules
        if not standing.sweeps or len(standing.gains) == len(standing.characters):
            is_spent = standing.sweeps >= rules.sweeps or (
                standing.gains and np.mean(standing.gains) < rules.epsilon
            )
            if is_spent and not standing.extended:
                standing.stage = "finished"
                return
            standing.sweeps, standing.sweep_pool, standing.gains = standing.sweeps + 1, len(self.members), []
            for at in population.live().nonzero()[0].tolist():
                population.change(at, kind="frozen")
        character = standing.characters[len(standing.gains)]
        parent = population.newest(
            lambda member: (
                member.role == "generalist"
                or (member.role == "specialist" and character in member.characters)
            )
        )
        assert parent is not None
        name, row = population.unused_name(character), self.members[parent].row
        player = population.add(Member(name, "live", "specialist", (character,), row=row))
        self._open(iteration, rules.specialist_steps, player, parent)

    def _open(self, iteration: int, steps: int, player: int, parent: int | None) -> None:
        self.standing.round = Round(iteration, iteration + -(-steps // self.config.batch), player, parent)
        if self._adapts:
            self.population.graph[player] = self.population.upcoming = self._priorities()

    def _fixtures(self, which: int, counts: dict[tuple[int, int], int], mirrored: bool = False) -> Games:
        random = generator(self.config.seed, Stream.FIXTURES, self.standing.round.ends, which)
        return fixtures(random, self.members, self.standing.characters, counts, mirrored)

"""Episodes played a tick at a time, to be watched."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from majorrl.errors import InputError
from majorrl.league.evaluation import opponents_of
from majorrl.league.games import playable
from majorrl.league.solvers import Row
from majorrl.league.stored import StoredLeague
from majorrl.networks import one_thread, restore_policy
from majorrl.plan import Plan
from majorrl.rollout.checks import Checks
from majorrl.rollout.trajectory import team_reward, who_is_paid
from majorrl.runs.checkpoints import Checkpoint
from majorrl.seeds import Stream, env_seeds, generator
from majorrl.trained import Team
from majorrl.viewing.duel import Duel
from majorrl_envs.contract import BatchedEnv
from majorrl_envs.errors import unknown
from majorrl_envs.game import Game

RESULTS = {1: "won", 0: "drew", -1: "lost"}


class Moment(NamedTuple):
    title: str
    score: float = 0.0  # the return so far
    is_last: bool = False
    result: str | None = None  # at the end, in a task that has a winner


class Show(Protocol):
    @property
    def task(self) -> str: ...

    @property
    def stage(self) -> BatchedEnv | Game: ...

    def episode(self, number: int) -> Iterator[Moment]:
        """The stage is at each moment as it is given: the start, and then the end of every tick."""


def team_of(plan: Plan, checkpoint: Checkpoint) -> Team:
    spec, weights = checkpoint.manifest.spec, checkpoint.snapshot.state["policy"]
    return Team(plan.spec, restore_policy(spec, plan.config, plan.encoder, weights), plan.config)


class TeamShow:
    """Its episodes begin as evaluation's do with the same seed."""

    def __init__(self, plan: Plan, checkpoint: Checkpoint, seed: int, greedy: bool) -> None:
        self._config, self._seed, self._greedy = plan.config, seed, greedy
        self._team, self._checks = team_of(plan, checkpoint), Checks(plan.spec, 1)
        self.task, self.stage = plan.config.short_task, plan.task.build_drawn()
        self._title = f"{self.task}, {plan.config.algo} after {checkpoint.manifest.progress.steps:,} steps"

    def episode(self, number: int) -> Iterator[Moment]:
        config, random = self._config, generator(self._seed, Stream.EVALUATION_ACTIONS, number)
        view, score = self.stage.reset(env_seeds(self._seed, Stream.EVALUATION_EPISODES, [number])), 0.0
        self._checks.reset(view)
        self._team.reset()
        yield Moment(self._title)
        for ticks_left in reversed(range(config.episode_limit * config.action_repeat)):
            with one_thread():
                step = self.stage.step(self._team.act(view, random, self._greedy)[None])
            self._checks.step(step)
            score += float(team_reward(step.rewards, who_is_paid(view, step), config.team_reward)[0])
            if step.ended[0]:
                result = None if step.won is None else "won" if step.won[0] else "no win"
                yield Moment(self._title, score, True, result)
                return
            yield Moment(self._title, score, is_last=not ticks_left)
            view = step.view


class LeagueShow:
    """The member has the first seat. Each game draws anew whatever was left open."""

    def __init__(
        self,
        plan: Plan,
        stored: StoredLeague,
        seed: int,
        greedy: bool,
        member: str | None = None,
        against: str | None = None,
        character: str | None = None,
        opponent_character: str | None = None,
    ) -> None:
        self._duel = duel = Duel(plan, stored, greedy)
        self.task, self.stage, self._seed = plan.config.short_task, duel.game, seed
        first = duel.alone(member) if member in duel.visitors else stored.mixture(member)
        second = duel.alone(against) if against in duel.visitors else opponents_of(stored, against)
        self._sides = self._pairs(member, first, character), self._pairs(against, second, opponent_character)

    def episode(self, number: int) -> Iterator[Moment]:
        duel, random = self._duel, generator(self._seed, Stream.EVALUATION_EPISODES, number)
        drawn = [divmod(random.choice(side.size, p=side.ravel()), side.shape[1]) for side in self._sides]
        members, characters = zip(*drawn, strict=True)
        duel.begin(members, characters, int(random.integers(2**62)))
        title, result = " v ".join(duel.members[at].name for at in members), None
        while result is None:
            yield Moment(title, duel.score)
            result = duel.advance()
        yield Moment(title, duel.score, True, RESULTS[result])

    def _pairs(self, name: str | None, mixture: Row, character: str | None) -> np.ndarray:
        """The chance of each member with each character."""
        known = self._duel.characters
        shares = np.array(
            [share * playable(one, known) for share, one in zip(mixture, self._duel.members, strict=False)]
        )
        if character is not None:
            if not known:
                raise InputError(f"{self.task} has no characters to choose from.")
            if character not in known:
                raise unknown("character", character, known)
            plays = [one for one, share in zip(known, shares.sum(0), strict=True) if share]
            if character not in plays:
                raise InputError(
                    f"{name or 'The member'} plays only {', '.join(plays)}, and not {character}."
                )
            shares = shares * (np.array(known) == character)
        pairs: np.ndarray = shares / shares.sum()
        return pairs

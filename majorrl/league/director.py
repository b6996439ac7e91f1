"""Runs a league through the one run loop: a runtime whose rollouts and weights follow the manager."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from majorrl.league.founding import found
from majorrl.league.games import Booking, Games, scores
from majorrl.league.league import League
from majorrl.league.members import refit
from majorrl.league.stored import MEMBER, frozen_weights
from majorrl.league.task import LeagueTask
from majorrl.runs.checkpoints import hash_of
from majorrl.runtime.base import LeagueRuntime, Outcome
from majorrl.scores import Episodes
from majorrl.snapshot import Arrays, Metrics, State

MOMENTS = (".mean", ".variance", ".count")  # end the names of normalisers, which are always inherited
TRAINING, FIXTURES, REFINEMENTS, REMATCH = range(4)  # an iteration's reports


class Director:
    """No rollout is ordered across the end of a round, where the weights and the opponents change."""

    def __init__(self, runtime: LeagueRuntime, task: LeagueTask, say: Callable[[str], None]) -> None:
        self.runtime, self.task, self.config, self.say = runtime, task, task.config, say
        self.weights: dict[str, Arrays] = {}
        self.shared: dict[str, Callable[[], Arrays]] = {}
        self.is_postponed = False

    @property
    def league(self) -> League:
        """The manager's, as it was after the last change."""
        return self.manager.league

    def start(self, state: State | None, iteration: int) -> State:
        if state:
            league, weights = League.from_state(self.config, state["league"]), frozen_weights(state)
        else:
            league, weights = found(self.task)
        self.manager = self.runtime.manage(league)
        own = state and {group: arrays for group, arrays in state.items() if not group.startswith(MEMBER)}
        begun = self.runtime.start(own, iteration)
        self.initial = begun.get("initial", begun["policy"])
        self.weights, self.first_weights = weights, begun["policy"]
        if state is None:
            self.say(f"Measuring the payoffs between the first {len(league.members)} members.")
            begun = self._next_round(begun, iteration, None, self._measure(-1))
        elif league.standing.stage == "finished":
            begun = self._next_round(begun, iteration, None, league.standing.exploitability)
        return self._whole(begun)

    def collect(self, weights: Arrays, iteration: int) -> None:
        current = self.league.standing.round
        self.is_postponed = iteration == current.ends
        if not self.is_postponed:
            begins = iteration == current.begins
            booking = self._booking(self.manager.ask(League.matches, iteration), begins)
            self.runtime.collect(self.first_weights if begins else weights, iteration, booking)

    def validate(self, weights: Arrays) -> Episodes:
        raise NotImplementedError("A league has fixtures instead.")

    def learn(self, iteration: int) -> Outcome:
        current = self.league.standing.round
        outcome = self.runtime.learn(iteration, since=current.begins)
        self.manager.tell(League.report, (iteration, TRAINING), outcome.games, "training")
        state, metrics, member = outcome.state, dict(outcome.metrics), self.league.members[current.player]
        if member.role == "specialist" and len(outcome.games):
            metrics[f"league/specialist/{member.characters[0]}"] = float(scores(outcome.games).mean())
        if iteration + 1 == current.ends:
            started = time.monotonic()
            state, concluded = self._conclude(state, iteration)
            metrics |= concluded | {"time/fixtures": time.monotonic() - started}
            if self.is_postponed:
                self.collect(self.first_weights, iteration + 1)
        standing = self.league.standing
        metrics |= {"league/members": len(standing.members), "league/games": standing.games}
        return replace(
            outcome, state=self._whole(state), metrics=metrics, is_last=standing.stage == "finished"
        )

    def publish(self, row: Metrics) -> None:
        self.runtime.publish(row)

    def _conclude(self, state: State, iteration: int) -> tuple[State, Metrics]:
        """Freeze the round's weights, measure them, and begin what follows."""
        sha256, player = hash_of(state["policy"]), self.league.standing.round.player
        self.weights[sha256] = state["policy"]
        self.manager.tell(League.freeze, sha256)
        exploitability, gain = self._measure(iteration), None
        if exploitability is None and len(
            rematch := self._play(League.rematch, (iteration, REMATCH), "none")
        ):
            gain = float(scores(rematch).mean()) - 0.5

        population = self.league.population
        rating, bots = population.payoffs.ratings()[player], population.where(lambda one: one.role == "bot")
        against_bots = float(population.payoffs.scores()[player, bots].mean())
        news = f"{population.members[player].name} is rated {rating:.0f}"
        news += f", and scores {against_bots:.1%} against the bots"
        news += "" if gain is None else f" and {gain + 0.5:.1%} against its parent"
        self.say(news + ("." if exploitability is None else f". Exploitability: {exploitability:.4f}."))
        measured = {
            "rating": rating,
            "against_bots": against_bots,
            "gain": gain,
            "exploitability": exploitability,
        }
        metrics: Metrics = {f"league/{key}": float(x) for key, x in measured.items() if x is not None}
        return self._next_round(state, iteration + 1, gain, exploitability), metrics

    def _measure(self, iteration: int) -> float | None:
        """Fill in the payoffs. Returns the Nash mixture's exploitability, where that can be known."""
        identity = (iteration, FIXTURES)
        self._play(League.fixtures, identity, "fixtures")
        is_exact = self.task.known.solvable and not any(self.task.bots.values())
        if is_exact or self.league.rules.solver == "nash":
            self._play(League.refinements, (iteration, REFINEMENTS), "fixtures")
        if not is_exact:
            return None
        return self.runtime.exploitability(self._booking(None), self.league.population.nash())

    def _play(
        self, draw: Callable[[League], Games], identity: tuple[int, int], use: Literal["fixtures", "none"]
    ) -> Games:
        games = self.runtime.duel(self._booking(self.manager.ask(draw)))
        self.manager.tell(League.report, identity, games, use)
        return games

    def _next_round(
        self, state: State, iteration: int, gain: float | None, exploitability: float | None
    ) -> State:
        self.manager.tell(League.advance, iteration, gain, exploitability)
        league = self.league
        if league.standing.stage == "finished":
            return state
        parent, is_specialist = league.standing.round.parent, league.standing.stage == "specialists"
        weights = state["policy"] if parent is None else self._weights_of(parent)
        if not is_specialist and parent is not None:
            weights = _blend(weights, self.initial, league.rules.inherit)
        if hash_of(weights) != hash_of(state["policy"]) or is_specialist:
            state = state | {"policy": weights, "optimizer": _zeros(state["optimizer"])}
        if is_specialist and "jem.probed" in state["losses"]:
            generalist = self._weights_of(league.population.newest_generalist() or 0)
            reference = {f"jem.generalist.{name}": array for name, array in generalist.items()}
            state["losses"] = (
                state["losses"] | reference | {"jem.active": np.array(True), "jem.probed": np.array(0)}
            )
        self.runtime.load({group: arrays for group, arrays in state.items() if not group.startswith(MEMBER)})
        self.first_weights = state["policy"]
        return state

    def _weights_of(self, at: int) -> Arrays:
        member = self.league.members[at]
        return refit(self.weights[member.sha256 or ""], member.ids, self.task.ids)

    def _booking(self, games: Games, begins: bool = False) -> Booking:
        needed = self._needed()
        self.shared = {key: self.shared.get(key) or self.runtime.share(self.weights[key]) for key in needed}
        return Booking(tuple(self.league.members), self.shared, games, begins)

    def _needed(self) -> list[str]:
        return [member.sha256 for member in self.league.members if member.sha256]

    def _whole(self, state: State) -> State:
        self.weights = {key: self.weights[key] for key in self._needed()}
        frozen = {MEMBER + key: arrays for key, arrays in self.weights.items()}
        return state | frozen | {"league": self.league.state_dict(), "initial": self.initial}


def _blend(weights: Arrays, initial: Arrays, kept: float) -> Arrays:
    """A policy that has grown sure of itself no longer explores. Part of the way back, it does."""
    if kept == 1:
        return weights
    learned = (
        name for name, array in weights.items() if array.dtype.kind == "f" and not name.endswith(MOMENTS)
    )
    return weights | {name: np.asarray(kept * weights[name] + (1 - kept) * initial[name]) for name in learned}


def _zeros(arrays: Arrays) -> Arrays:
    return {name: np.zeros_like(array) for name, array in arrays.items()}

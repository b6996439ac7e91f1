"""Members playing each other, in many copies of a game."""

from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from majorrl.errors import RunError
from majorrl.league.cast import Cast
from majorrl.league.games import GAME, Games
from majorrl.league.task import LeagueTask, seat_view
from majorrl.networks import one_thread
from majorrl.rollout.trajectory import select
from majorrl.watchdog import watchdog
from majorrl_envs.chance import mix
from majorrl_envs.contract import View
from majorrl_envs.game import Rows

PLAYER, OPPONENT = range(2)
LUCK, NOISE = range(2)  # what a game's seed is spread into


class Ring:
    """`games` has the game under way in each copy, with its outcome so far."""

    view: View

    def __init__(self, task: LeagueTask, count: int) -> None:
        self.task, self.spec, self.cast = task, task.spec(), Cast(task)
        self.game, self.games = task.game.build_game(count), np.zeros(count, GAME)
        self.greedy = False  # whether the player takes its likeliest actions
        self._scripts: dict[tuple[int, int], Callable[[Any, Any], Any]] = {}  # by copy and seat

    def begin(self, rows: Rows, games: Games) -> None:
        self.games[rows] = games
        by_seat = np.where(games["seat"][:, None], games["characters"][:, ::-1], games["characters"])
        self.game.begin(rows, mix(games["seed"], LUCK), by_seat)
        if self._scripts:
            over = set(rows.tolist())
            self._scripts = {at: script for at, script in self._scripts.items() if at[0] not in over}

    def look(self) -> None:
        self.view = self.game.view()

    def seen_by(self, rows: Rows, sides: Rows) -> View:
        games, order = self.games[rows], np.stack([sides, 1 - sides], axis=1)
        members, characters = (np.take_along_axis(games[key], order, 1) for key in ("members", "characters"))
        return seat_view(
            self.spec, self.view, rows, games["seat"] ^ sides, characters, self.cast.rows[members]
        )

    def advance(
        self, rows: Rows, given: Float[np.ndarray, "row slot"] | None = None
    ) -> tuple[Float[np.ndarray, "row"], Bool[np.ndarray, "row"]]:
        """One move, with the player's actions `given`, if any. Returns its rewards, and which games ended."""
        watchdog.beat()
        seats, every = self.games["seat"][rows], np.arange(len(rows))
        actions = np.zeros((len(rows), 2, self.spec.used_slots.shape[1]), np.float32)
        asked = self.view.acting[rows]
        if given is not None:
            actions[every, seats], asked[every, seats] = given, False
        chosen = self._decide(rows, asked, actions)
        turn = self.game.play(rows, actions, chosen)
        rewards = turn.rewards[every, seats]
        if not (np.isfinite(turn.rewards).all() and np.isfinite(turn.results).all()):
            raise RunError("The game's reward is not finite.")
        self.games["steps"][rows] += 1
        self.games["reward"][rows] += rewards
        self.games["result"][rows] = turn.ended * turn.results * (1 - 2 * seats)
        return rewards, turn.ended | (self.games["steps"][rows] >= self.task.config.episode_limit)

    @one_thread()
    def play(self, games: Games) -> Games:
        """Every one of these to its end. A copy takes the next game as soon as it is free."""
        played, number = games.copy(), np.full(len(self.games), -1)
        free, begun = np.arange(len(number)), 0
        while True:
            if len(free := free[: len(games) - begun]):
                number[free] = begun + np.arange(len(free))
                self.begin(free, games[number[free]])
                begun += len(free)
            if not len(rows := (number >= 0).nonzero()[0]):
                return played
            self.look()
            free = rows[self.advance(rows)[1]]
            played[number[free]], number[free] = self.games[free], -1

    def _decide(
        self, rows: Rows, asked: Bool[np.ndarray, "row 2"], actions: Float[np.ndarray, "row 2 slot"]
    ) -> dict[tuple[int, int], Any]:
        """Fills in `actions`, a member at a time. Returns those of the user's bots."""
        places, seats = asked.nonzero()
        copies, chosen = rows[places], {}
        games = self.games[copies]
        sides = games["seat"] ^ seats
        sources = self.cast.sources[games["members"][np.arange(len(sides)), sides]]
        networked = np.ones(len(sources), dtype=bool)
        for source in np.unique(sources).tolist():
            member, own = self.cast.members[source], sources == source
            if member.kind == "scripted" and self.task.bots[member.name]:
                for at in zip(copies[own].tolist(), seats[own].tolist(), strict=True):
                    if at not in self._scripts:
                        self._scripts[at] = self.cast.script(member)
                    chosen[at] = self._scripts[at](*self.game.observe(self.view, *at))
                networked &= ~own
            elif member.kind == "scripted" and member.name in self.task.known.bots:
                actions[places[own], seats[own], 0] = self.game.scripted(member.name, copies[own], seats[own])
                networked &= ~own
        if actions.shape[2] == len(self.spec.choices) == 1:  # a forced move needs no network
            masks = self.view.action_mask[copies, seats]
            forced = networked & (masks.sum(1) == 1)
            actions[places[forced], seats[forced], 0], networked = (
                masks[forced].argmax(1),
                networked & ~forced,
            )

        order = networked.nonzero()[0][np.argsort(sources[networked], kind="stable")]
        view = self.seen_by(copies[order], sides[order])
        noise = self.cast.noise(
            mix(mix(games["seed"][order], NOISE), 2 * games["steps"][order] + seats[order])
        )
        if self.greedy:
            noise[sides[order] == PLAYER] = 0
        distinct, starts = np.unique(sources[order], return_index=True)
        for source, start, end in zip(distinct, starts, [*starts[1:], len(order)], strict=False):
            some = slice(start, end)
            slots = self.cast.act(self.cast.members[source], select(view, some), noise[some])
            actions[places[order[some]], seats[order[some]]] = slots
        return chosen

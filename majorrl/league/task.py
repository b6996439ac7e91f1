"""A game as the task of one player, whose opponents a league supplies."""

from typing import ClassVar

import numpy as np
from jaxtyping import Float, Int
from pydantic import InstanceOf

from majorrl.config.schema import Config
from majorrl.errors import InputError
from majorrl.league.members import Names
from majorrl_envs.code import Factory
from majorrl_envs.contract import BatchedEnv, View
from majorrl_envs.game import Outline, Rows
from majorrl_envs.spec import Agent, Part, Spec
from majorrl_envs.task import Task
from majorrl_policies import ELEMENT, GRAPH_ROW

SEAT = "seat"
ANY_GAMES_BOTS = ("random", "first")  # the second always takes its first legal action
# These stand for mixtures, where a member's name would.
RESERVED_NAMES = NASH, BOTS, HELD_OUT = "nash", "bots", "held-out"


class LeagueTask(Task):
    summary: ClassVar[str] = "One seat of a two-player game."

    game: InstanceOf[Task]
    config: Config
    encoder: InstanceOf[Factory] | None
    bots: dict[str, InstanceOf[Factory] | None]  # by name; None for one that is built in
    known: InstanceOf[Outline]  # found once, and sent along to the workers

    @property
    def light_copies(self) -> bool:
        return self.game.light_copies

    @property
    def ids(self) -> tuple[Names, ...]:
        return ids_of(self.spec())

    def spec(self) -> Spec:
        game, rules, added = self.known.spec, self.config.league, {}
        if not self.known.mirrored:
            added[SEAT] = Part((2,), "float32")
            if self.known.characters:
                added[ELEMENT] = Part((2, 1), "float32", (self.known.characters,))
        row_size = rules.population if rules and rules.method == "neupl" else 0
        if row_size:
            added[GRAPH_ROW] = Part((row_size,), "float32")
        for name in game.observations.keys() & {*added, GRAPH_ROW}:
            raise InputError(f"A league adds its own {name!r} to observations. Give yours another key.")
        player = Agent("player", game.choices, game.continuous)
        return Spec((player,), game.observations | added, state_size=row_size)

    def build(self, count: int) -> BatchedEnv:
        from majorrl.league.challenger import Challenger  # which needs torch

        return Challenger(self, count)

    def data_files(self) -> dict[str, str]:
        return self.game.data_files()


def ids_of(spec: Spec) -> tuple[Names, ...]:
    return spec.observations[ELEMENT].ids if ELEMENT in spec.observations else ()


def seat_view(
    spec: Spec,
    view: View,
    rows: Rows,
    seats: Rows,
    characters: Int[np.ndarray, "row 2"],
    graph_rows: Float[np.ndarray, "row 2 size"],
) -> View:
    """One seat of each of a game's `rows`, as `spec` has it. A pair is the seat's own, then the other's."""
    parts = {name: part[rows, seats, None] for name, part in view.observations.items()}
    added = {SEAT: seats[:, None] == (0, 1), ELEMENT: characters[..., None], GRAPH_ROW: graph_rows[:, 0]}
    for name in spec.observations.keys() - parts.keys():
        parts[name] = added[name][:, None].astype(np.float32)
    present = np.ones((len(rows), 1), dtype=bool)
    opponent = graph_rows[:, 1].astype(np.float32)  # which only the critic reads
    return View(dict(sorted(parts.items())), present, present, view.action_mask[rows, seats, None], opponent)

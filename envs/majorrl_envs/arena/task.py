"""Arena's options and sizes."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from jaxtyping import Float, Int
from pydantic import BaseModel, ConfigDict, Field, field_validator

from majorrl_envs.arena.records import move_labels
from majorrl_envs.arena.roster import BUILT_IN, Roster, read_roster
from majorrl_envs.arena.styles import STYLES
from majorrl_envs.arena.terms import ACTION_COUNT, ANY, BASIC_FEATURES, STATUS_COUNT
from majorrl_envs.contract import BatchedEnv
from majorrl_envs.errors import InputError, unknown
from majorrl_envs.game import Game, Outline
from majorrl_envs.spec import Agent, Part, Spec
from majorrl_envs.task import Task
from majorrl_envs.yaml_text import to_yaml

SEATS = ("fighter_0", "fighter_1")
ALL_TREES = "trees"

Weight = Annotated[float, Field(ge=0, le=1e6, allow_inf_nan=False)]


class Rewards(BaseModel):
    """The JEM paper's weights. The game is zero-sum as long as the first two are equal."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    own_hp: Weight = 10.0
    opponent_hp: Weight = 10.0
    result: Weight = 10.0
    combo: Weight = 5.0
    mana: Weight = 5.0


class Arena(Task):
    summary: ClassVar[str] = "A fighting game with six characters. Training takes one seat, against scripts."

    roster: str | None = None  # a file, in place of the built-in one
    opponent: str | None = None  # a tree's style for the second seat, or "trees" for any of them
    character: str | None = None  # these four are drawn for each match unless they are named
    summon: str | None = None
    scroll: str | None = None
    opponent_character: str | None = None
    rewards: Rewards = Rewards()

    @field_validator("roster", mode="before")
    @classmethod
    def _from_any_folder(cls, path: Any) -> Any:
        return str(Path(path).expanduser().absolute()) if isinstance(path, str | Path) else path

    @cached_property
    def cast(self) -> Roster:
        """Read once. It travels with the task, so workers need no file."""
        return read_roster(BUILT_IN if self.roster is None else Path(self.roster))

    def for_training(self) -> Self:
        return self.model_copy(update={"opponent": self.opponent or ALL_TREES})

    def data_files(self) -> dict[str, str]:
        return {"roster": to_yaml(self.cast.model_dump())}

    def spec(self) -> Spec:
        self.line_up({}), self.styles()  # refuses unknown names
        ids = (*self.cast.choices.values(), move_labels(self.cast))
        return Spec(
            agents=tuple(Agent(name, (ACTION_COUNT,)) for name in SEATS[: 1 if self.opponent else 2]),
            observations={
                "basic": Part((2, BASIC_FEATURES), "float32"),
                "buff": Part((2, STATUS_COUNT), "float32"),
                "element": Part((2, len(ids)), "float32", ids),
            },
            groups={"character": ids[0]} | ({"opponent": (*STYLES,)} if self.opponent else {}),
            seats=SEATS if self.opponent else (),
        )

    def build(self, count: int) -> BatchedEnv:
        from majorrl_envs.arena.simulator import ArenaSimulator  # numba is slow to import

        return ArenaSimulator(self, count)

    def outline(self) -> Outline:
        if self.opponent or self.character or self.opponent_character or self.summon or self.scroll:
            raise InputError("A league draws its own matches. It takes only env.roster and env.rewards.")
        return Outline(self.spec(), (*self.cast.characters,), (*STYLES,), mirrored=True)

    def build_game(self, count: int) -> Game:
        from majorrl_envs.arena.game import ArenaGame

        return ArenaGame(self, count)

    def weights(self) -> Float[np.ndarray, "5"]:
        return np.array([weight for _, weight in self.rewards], dtype=float)

    def styles(self) -> list[int]:
        """Those that the second seat's tree is drawn from."""
        if self.opponent in (None, ALL_TREES):
            return list(range(len(STYLES)))
        return [id_of("opponent", self.opponent, (*STYLES, ALL_TREES))]

    def line_up(self, options: Mapping[str, Any]) -> Int[np.ndarray, "seat 3"]:
        """Each seat's character, summon and scroll: by the reset's options, else by the task's, else any."""
        own = {
            "characters": (self.character, self.opponent_character),
            "summons": (self.summon, None),
            "scrolls": (self.scroll, None),
        }
        for key, pair in options.items():
            if key not in own:
                raise unknown("reset option", str(key), own)
            if not isinstance(pair, list | tuple) or len(pair) != len(SEATS):
                raise InputError(
                    f"The reset option {key!r} must be a name or None for each of the two seats."
                )
        columns = zip(self.cast.choices.items(), (own | dict(options)).values(), strict=True)
        return np.array(
            [[id_of(kind, name, known) for name in pair] for (kind, known), pair in columns]
        ).T.copy()


def id_of(kind: str, name: str | None, known: Sequence[str]) -> int:
    if name is None:
        return ANY
    if name not in known:
        raise unknown(kind, str(name), known)
    return known.index(name)

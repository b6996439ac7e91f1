"""What a roster file may say, and the errors for one that says anything else."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from majorrl_envs.arena.terms import FULL_MANA, HALF_LENGTH, LONGEST_STUN, MATCH_TICKS
from majorrl_envs.errors import InputError, unknown
from majorrl_envs.yaml_text import read_settings

BUILT_IN = Path(__file__).with_name("roster.yaml")

Name = Annotated[str, StringConstraints(min_length=1, max_length=40)]
Ticks = Annotated[int, Field(ge=1, le=MATCH_TICKS)]
Distance = Annotated[int, Field(ge=0, le=2 * HALF_LENGTH)]
Speed = Annotated[int, Field(ge=0, le=200)]
Points = Annotated[int, Field(ge=0, le=10_000)]
Kind = Literal["strike", "grab", "shot", "blast", "guard", "counter", "dash", "summon", "boon"]

HURTING = ("strike", "grab", "shot", "blast", "counter")
# The kinds that cannot do without each field, and those that it means anything to.
NEEDED_BY = {"reach": HURTING, "speed": ("shot",), "lunge": ("dash",), "companion": ("summon",)}
READ_BY = {
    **dict.fromkeys(("damage", "reach", "stun", "push", "knockdown", "inflicts"), HURTING),
    "speed": ("shot",),
    "homing": ("shot",),
    "fuse": ("blast",),
    "companion": ("summon",),
}


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _name_the_nearest_field(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise unknown("field", str(key), cls.model_fields)
        return given


class Move(Entry):
    name: Name | None = None
    kind: Kind = "strike"
    startup: int = Field(default=2, ge=1, le=30)  # 1 takes effect on the tick of the press
    active: int = Field(default=1, ge=1, le=30)
    recovery: int = Field(default=3, ge=0, le=30)
    cooldown: int = Field(default=0, ge=0, le=MATCH_TICKS)
    mana: int = Field(default=0, ge=0, le=FULL_MANA)
    damage: Points = 0
    reach: Distance = 0
    width: Distance = 60
    stun: int = Field(default=0, ge=0, le=LONGEST_STUN)
    push: int = Field(default=0, ge=-2 * HALF_LENGTH, le=2 * HALF_LENGTH)
    knockdown: bool = False
    lunge: int = Field(default=0, ge=-200, le=200)
    speed: Speed = 0
    homing: Speed = 0
    fuse: int = Field(default=0, ge=0, le=100)
    armour: bool = False
    escape: bool = False
    heal: Points = 0
    grants: dict[Literal["haste", "power", "shield", "regrowth"], Ticks] = {}
    inflicts: dict[Literal["slow", "weakness", "poison", "silence"], Ticks] = {}
    companion: Companion | None = None

    @model_validator(mode="after")
    def _fields_suit_the_kind(self) -> Self:
        for field, kinds in NEEDED_BY.items():
            if self.kind in kinds and not getattr(self, field):
                raise ValueError(f"a {self.kind} needs `{field}`")
        for field, kinds in READ_BY.items():
            if self.kind not in kinds and getattr(self, field):
                raise ValueError(f"`{field}` does nothing in a {self.kind}, only in a {' or '.join(kinds)}")
        return self


class Companion(Entry):
    hits: int = Field(ge=1, le=100)  # that it takes to send it away
    speed: Speed
    lifetime: Ticks
    attack: Move

    @model_validator(mode="after")
    def _attack_is_plain(self) -> Self:
        if self.attack.kind not in ("strike", "shot", "blast"):
            raise ValueError(f"its attack must be a strike, shot or blast, not a {self.attack.kind}")
        for field in ("mana", "lunge", "armour", "escape", "heal", "grants"):
            if getattr(self.attack, field):
                raise ValueError(f"`{field}` does nothing in a companion's attack")
        return self


class Character(Entry):
    colour: str = Field(default="#9aa0a6", pattern="^#[0-9a-fA-F]{6}$")
    health: int = Field(ge=1, le=10_000)
    speed: int = Field(ge=1, le=200)
    attack: list[Move] = Field(min_length=1, max_length=4)  # a chain: each may follow a hit by the one before
    guard: Move
    grab: Move
    dash: Move
    skill_1: Move
    skill_2: Move
    ultimate: Move


class Roster(Entry):
    characters: dict[Name, Character] = Field(min_length=1, max_length=64)
    summons: dict[Name, Move] = Field(min_length=1, max_length=64)
    scrolls: dict[Name, Move] = Field(min_length=1, max_length=64)

    @property
    def choices(self) -> dict[str, tuple[str, ...]]:
        """The names of what a fighter is made of, in the order of their ids."""
        return {"character": (*self.characters,), "summon": (*self.summons,), "scroll": (*self.scrolls,)}

    def moves(self) -> dict[str, Move]:
        """Every move by its place in the file. A chain's moves are in a row."""
        found: dict[str, Move] = {}
        for name, character in self.characters.items():
            found |= {f"characters.{name}.attack.{at}": move for at, move in enumerate(character.attack, 1)}
            found |= {f"characters.{name}.{key}": move for key, move in character if isinstance(move, Move)}
        found |= {f"summons.{name}": move for name, move in self.summons.items()}
        found |= {f"scrolls.{name}": move for name, move in self.scrolls.items()}
        return found | {
            f"companion of {at}": move.companion.attack for at, move in found.items() if move.companion
        }


def read_roster(path: Path) -> Roster:
    try:
        return Roster.model_validate(read_settings(path))
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error.errors()[0])}.") from None


def _explain(fault: Any) -> str:
    """Such as "character 'zoner', skill_1.damage is -5: input should be greater than or equal to 0"."""
    place = list(fault["loc"])
    reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
    reason = reason[0].lower() + reason[1:]
    if place[-1:] == ["[key]"]:
        place, reason = place[:-2], f"the name {place[-2]!r:.50} will not do: {reason}"
    elif fault["type"] in ("model_type", "dict_type"):
        reason = "it must hold `key: value` entries"
    owner = [f"{place[0].removesuffix('s')} {place[1]!r}"] if len(place) > 1 else []
    field = ".".join(str(key + 1 if isinstance(key, int) else key) for key in place[2 * len(owner) :])
    where = ", ".join(filter(None, [*owner, field]))
    if fault["type"] == "missing":
        return f"{where} is missing"
    if "[key]" not in fault["loc"] and not isinstance(fault["input"], dict | list):
        where += f" is {fault['input']!r:.50}"
    return f"{where}: {reason}" if where else reason

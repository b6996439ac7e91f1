"""The maps and options of SMAX."""

from typing import ClassVar, Literal, Self

from pydantic import Field

from majorrl_envs.benchmark import Benchmark, require
from majorrl_envs.contract import BatchedEnv
from majorrl_envs.errors import unknown
from majorrl_envs.spec import Agent, Part, Spec

# Allies and enemies. jaxmarl knows them too, but takes seconds to import.
MAPS = {
    "3m": (3, 3),
    "8m": (8, 8),
    "25m": (25, 25),
    "2s3z": (5, 5),
    "3s5z": (8, 8),
    "5m_vs_6m": (5, 6),
    "10m_vs_11m": (10, 11),
    "27m_vs_30m": (27, 30),
    "3s5z_vs_3s6z": (8, 9),
    "3s_vs_5z": (3, 5),
    "6h_vs_8z": (6, 8),
    "smacv2_5_units": (5, 5),
    "smacv2_10_units": (10, 10),
    "smacv2_20_units": (20, 20),
}
MOVES = 5  # north, east, south, west and stop; an attack on each enemy follows
OWN_FEATURES, OTHER_FEATURES, STATE_FEATURES = 10, 13, 12  # of one unit
PART = "vector"


class Smax(Benchmark):
    summary: ClassVar[str] = "Battles against a scripted enemy, like SMAC's but without StarCraft II."
    example: ClassVar[str] = "3s5z"

    see_enemy_actions: bool = True
    walls_cause_death: bool = True
    attack_mode: Literal["closest", "random"] = "closest"
    max_steps: int = Field(default=100, ge=1, lt=2**31)
    state: bool = True

    def spec(self) -> Spec:
        if self.scenario not in MAPS:
            raise unknown("SMAX map", self.scenario, MAPS)
        require("jaxmarl", "pip install '.[smax]'")
        allies, enemies = MAPS[self.scenario]
        units = allies + enemies
        return Spec(
            agents=tuple(Agent(f"ally_{index}", choices=(MOVES + enemies,)) for index in range(allies)),
            observations={PART: Part((OTHER_FEATURES * (units - 1) + OWN_FEATURES,), "float32")},
            state_size=STATE_FEATURES * units if self.state else 0,
        )

    def build(self, count: int) -> BatchedEnv:
        spec = self.spec()  # before the import, which a missing simulator would fail
        from majorrl_envs.smax.simulator import SmaxSimulator

        return SmaxSimulator(self, spec, count)

    def without_state(self) -> Self:
        return self.model_copy(update={"state": False})

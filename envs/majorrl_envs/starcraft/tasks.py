"""The maps of SMAC and the scenarios of SMACv2."""

import json
from abc import abstractmethod
from contextlib import closing
from functools import cache
from typing import Any, ClassVar

from pydantic import Field

from majorrl_envs.benchmark import Benchmark
from majorrl_envs.contract import BatchedEnv
from majorrl_envs.errors import InputError, unknown
from majorrl_envs.spec import Agent, Part, Spec
from majorrl_envs.starcraft.batch import PART, Games
from majorrl_envs.starcraft.installation import INSTALL, find_game, require_package
from majorrl_envs.starcraft.process import BattleProcess, GameError, Setup

MAPS = (
    *("3m", "8m", "25m", "5m_vs_6m", "8m_vs_9m", "10m_vs_11m", "27m_vs_30m", "MMM", "MMM2"),
    *("2s3z", "3s5z", "3s5z_vs_3s6z", "3s_vs_3z", "3s_vs_4z", "3s_vs_5z", "1c3s5z", "2m_vs_1z"),
    *("corridor", "6h_vs_8z", "2s_vs_1sc", "so_many_baneling", "bane_vs_bane", "2c_vs_64zg"),
)
UNIT_SHARES = {
    "protoss": {"stalker": 0.45, "zealot": 0.45, "colossus": 0.1},
    "terran": {"marine": 0.45, "marauder": 0.45, "medivac": 0.1},
    "zerg": {"zergling": 0.45, "baneling": 0.1, "hydralisk": 0.45},
}
NEVER_A_WHOLE_TEAM = ("medivac", "baneling")
TEAM_SIZES = ("5_vs_5", "10_vs_10", "10_vs_11", "20_vs_20", "20_vs_23")


class StarCraftTask(Benchmark):
    package: ClassVar[str]
    scenarios: ClassVar[tuple[str, ...]]

    difficulty: int = Field(default=7, ge=1, le=10)
    step_mul: int = Field(default=8, ge=1)
    reward_sparse: bool = False
    timeout: float = Field(default=300, gt=0, le=86_400)

    @property
    def light_copies(self) -> bool:
        return False

    @property
    @abstractmethod
    def map_file(self) -> str: ...

    @abstractmethod
    def scenario_settings(self) -> dict[str, Any]: ...

    def spec(self) -> Spec:
        return _measure(self._setup())

    def build(self, count: int) -> BatchedEnv:
        return Games(self.spec(), self._setup(), count)

    def _setup(self) -> Setup:
        require_package(self.package)
        if self.scenario not in self.scenarios:
            raise unknown(f"{self.package} scenario", self.scenario, self.scenarios)
        settings = self.scenario_settings() | {
            "difficulty": f"{self.difficulty:X}",  # the tenth level is "A"
            "step_mul": self.step_mul,
            "reward_sparse": self.reward_sparse,
        }
        return Setup(self.package, json.dumps(settings), find_game(self.package, self.map_file), self.timeout)


class Smac(StarCraftTask):
    summary: ClassVar[str] = "StarCraft II battles between fixed teams (SMAC). Needs the game."
    example: ClassVar[str] = "MMM2"
    package: ClassVar[str] = "smac"
    scenarios: ClassVar[tuple[str, ...]] = MAPS

    @property
    def map_file(self) -> str:
        return self.scenario

    def scenario_settings(self) -> dict[str, Any]:
        return {"map_name": self.scenario}


class SmacV2(StarCraftTask):
    summary: ClassVar[str] = "StarCraft II battles with random teams and starts (SMACv2). Needs the game."
    example: ClassVar[str] = "terran_5_vs_5"
    package: ClassVar[str] = "smacv2"
    scenarios: ClassVar[tuple[str, ...]] = tuple(
        f"{race}_{sizes}" for race in UNIT_SHARES for sizes in TEAM_SIZES
    )

    prob_obs_enemy: float = Field(default=1.0, ge=0, le=1)
    action_mask: bool = True

    @property
    def map_file(self) -> str:
        return "32x32_flat"

    def scenario_settings(self) -> dict[str, Any]:
        """Those of the package's example configs, which it does not install."""
        race, allies, _, enemies = self.scenario.split("_")
        teams = {
            "dist_type": "weighted_teams",
            "unit_types": list(UNIT_SHARES[race]),
            "weights": list(UNIT_SHARES[race].values()),
            "exception_unit_types": NEVER_A_WHOLE_TEAM,
            "observe": True,
        }
        starts = {"dist_type": "surrounded_and_reflect", "p": 0.5, "map_x": 32, "map_y": 32}
        sizes = {"n_units": int(allies), "n_enemies": int(enemies)}
        return {
            "map_name": f"10gen_{race}",
            "capability_config": sizes | {"team_gen": teams, "start_positions": starts},
            "obs_own_pos": True,
            "use_unit_ranges": True,
            "prob_obs_enemy": self.prob_obs_enemy,
            "action_mask": self.action_mask,
        }


@cache
def _measure(setup: Setup) -> Spec:
    with closing(BattleProcess(setup)) as process:
        process.ask("sizes")
        try:
            sizes = process.answer()
        except GameError as error:
            raise InputError(f"{setup.package} did not load: {error}\nIt installs with: {INSTALL}") from None
    return Spec(
        agents=tuple(Agent(f"unit_{index}", (sizes["n_actions"],)) for index in range(sizes["n_agents"])),
        observations={PART: Part((sizes["obs_shape"],), "float32")},
        state_size=sizes["state_shape"],
    )

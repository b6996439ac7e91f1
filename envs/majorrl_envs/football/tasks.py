"""Football's scenarios and options."""

from pathlib import Path
from shlex import quote
from typing import ClassVar, Literal, NamedTuple

from pydantic import Field

from majorrl_envs.benchmark import Benchmark, require
from majorrl_envs.contract import BatchedEnv
from majorrl_envs.errors import InputError, unknown
from majorrl_envs.football.features import ACTIONS, Observation, observation_size
from majorrl_envs.spec import Agent, Part, Spec

# Only the engine is used, and gfootball's own dependencies would put pygame over pygame-ce.
INSTALL = (
    "sudo apt-get install cmake g++ make libboost-{python,thread,system,filesystem}-dev libsdl2-dev "
    "libsdl2-{image,ttf,gfx}-dev libgl1-mesa-dev libegl1-mesa-dev && pip install wheel && "
    f"CMAKE_TOOLCHAIN_FILE={quote(str(Path(__file__).with_name('build.cmake')))} "
    "pip install --no-deps --no-build-isolation gfootball==2.10.2"
)


class Lineup(NamedTuple):
    attackers: int  # controlled unless `players` says otherwise
    ours: int = 11  # with the keeper
    theirs: int = 11
    barred: int = 0  # of ours, from being controlled


SCENARIOS = {
    "academy_empty_goal_close": Lineup(1, 2, 1),
    "academy_empty_goal": Lineup(1, 2, 1),
    "academy_run_to_score": Lineup(1, 2, 6),
    "academy_run_to_score_with_keeper": Lineup(1, 2, 6),
    "academy_pass_and_shoot_with_keeper": Lineup(2, 3, 2),
    "academy_run_pass_and_shoot_with_keeper": Lineup(2, 3, 2),
    "academy_3_vs_1_with_keeper": Lineup(3, 4, 2),
    "academy_counterattack_easy": Lineup(4),
    "academy_counterattack_hard": Lineup(4),
    "academy_corner": Lineup(10),
    "academy_single_goal_versus_lazy": Lineup(10),
    "1_vs_1_easy": Lineup(1, 1, 1),
    "5_vs_5": Lineup(4, 5, 5, barred=1),
    "11_vs_11_easy_stochastic": Lineup(10),
    "11_vs_11_stochastic": Lineup(10),
    "11_vs_11_hard_stochastic": Lineup(10),
    "11_vs_11_competition": Lineup(10),
    "11_vs_11_kaggle": Lineup(10),
}


class Football(Benchmark):
    summary: ClassVar[str] = "Google Research Football: academy drills and full games against its own AI."
    example: ClassVar[str] = "academy_3_vs_1_with_keeper"

    players: int | None = Field(default=None, ge=1)
    switching: bool = True  # whether the engine may hand an agent another player
    rewards: Literal["scoring", "scoring,checkpoints"] = "scoring,checkpoints"
    observation: Observation = "simple115v2"

    @property
    def light_copies(self) -> bool:
        return False

    @property
    def lineup(self) -> Lineup:
        if self.scenario not in SCENARIOS:
            raise unknown("football scenario", self.scenario, SCENARIOS)
        return SCENARIOS[self.scenario]

    @property
    def own_players(self) -> range:
        """Each agent's place in the line-up, which begins with the keeper and ends with the attackers."""
        attackers, ours, _, barred = self.lineup
        count = self.players or attackers
        if count > ours - barred:
            raise InputError(
                f"env.players={count}: {self.scenario} lets you control at most {ours - barred}."
            )
        return range(ours - count, ours)

    def spec(self) -> Spec:
        agents = tuple(Agent(f"player_{player}", choices=(len(ACTIONS),)) for player in self.own_players)
        require("gfootball", INSTALL)
        size = observation_size(self.observation, self.lineup.ours, self.lineup.theirs)
        return Spec(agents, observations={"vector": Part((size,), "float32")})

    def build(self, count: int) -> BatchedEnv:
        spec = self.spec()  # refuses a missing engine before it is imported
        from majorrl_envs.football.simulator import FootballSimulator

        return FootballSimulator(self, spec, count)

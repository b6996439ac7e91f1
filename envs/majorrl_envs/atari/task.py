"""The games and options of `atari/NAME`."""

import re
from functools import cache
from typing import ClassVar

from pydantic import Field

from majorrl_envs.benchmark import Benchmark, require
from majorrl_envs.contract import BatchedEnv
from majorrl_envs.errors import InputError, unknown
from majorrl_envs.spec import Spec

TWO_PLAYERS_ONLY = ("combat", "joust", "maze_craze", "warlords")  # ALE would end the process


class Atari(Benchmark):
    summary: ClassVar[str] = "Atari 2600 games from grey 84 x 84 frames. Rewards are the game's own score."
    example: ClassVar[str] = "pong"

    frame_skip: int = Field(default=4, ge=1, le=100)
    sticky_actions: float = Field(default=0.0, ge=0, le=1)  # the chance that a frame repeats the last action
    noops: int = Field(default=30, ge=0, le=10_000)  # idle frames before an episode, at most
    max_frames: int = Field(default=108_000, ge=1, lt=2**31)
    full_action_space: bool = False

    @property
    def light_copies(self) -> bool:
        return False

    @property
    def game(self) -> str:
        """As ale-py names it. Papers write MsPacman for ms_pacman."""
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", self.scenario).lower()

    def spec(self) -> Spec:
        return _spec(self)

    def build(self, count: int) -> BatchedEnv:
        require("ale_py", "pip install '.[atari]'")
        from ale_py.roms import get_all_rom_ids

        from majorrl_envs.atari.simulator import AtariSimulator

        if self.game in TWO_PLAYERS_ONLY:
            raise InputError(f"ale-py cannot run {self.scenario}, which needs two players.")
        if self.game not in get_all_rom_ids():
            raise unknown("Atari game", self.scenario, sorted({*get_all_rom_ids()} - {*TWO_PLAYERS_ONLY}))
        return AtariSimulator(self, count)

    def build_drawn(self) -> BatchedEnv:
        self.spec()  # refuses what cannot be built
        from majorrl_envs.atari.drawn import DrawnAtari

        return DrawnAtari(self)


@cache
def _spec(task: Atari) -> Spec:
    return task.build(1).spec

"""The games and options of `minatar/NAME`."""

from typing import ClassVar

from pydantic import Field

from majorrl_envs.benchmark import Benchmark, require
from majorrl_envs.contract import BatchedEnv
from majorrl_envs.errors import unknown
from majorrl_envs.solo import solo_spec
from majorrl_envs.spec import Spec

SIDE = 10
# Each game's planes, and the actions that do something in it. MinAtar takes seconds to import.
GAMES = {
    "asterix": (4, 5),
    "breakout": (4, 3),
    "freeway": (7, 3),
    "seaquest": (10, 6),
    "space_invaders": (6, 4),
}


class MinAtar(Benchmark):
    summary: ClassVar[str] = "Five Atari games in miniature, on a 10 x 10 grid with a plane for each thing."
    example: ClassVar[str] = "breakout"

    sticky_actions: float = Field(default=0.1, ge=0, le=1)  # the chance that a tick repeats the last action
    difficulty_ramping: bool = True

    def spec(self) -> Spec:
        if self.scenario not in GAMES:
            raise unknown("MinAtar game", self.scenario, GAMES)
        require("minatar", "pip install '.[minatar]'")
        planes, buttons = GAMES[self.scenario]
        return solo_spec((SIDE, SIDE, planes), buttons)

    def build(self, count: int) -> BatchedEnv:
        spec = self.spec()
        from majorrl_envs.minatar.simulator import MinAtarSimulator

        return MinAtarSimulator(self, spec, count)

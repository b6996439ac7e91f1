"""The scenarios of gymnasium-robotics' `mamujoco_v1`, by name."""

import re
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from majorrl_envs.benchmark import Benchmark, require
from majorrl_envs.contract import BatchedEnv
from majorrl_envs.errors import InputError, unknown
from majorrl_envs.spec import Spec

if TYPE_CHECKING:
    from majorrl_envs.mujoco.layout import Layout

PARTITIONS = {
    "Ant": ("2x4", "2x4d", "4x2"),
    "HalfCheetah": ("2x3", "6x1"),
    "Hopper": ("3x1",),
    "Humanoid": ("9_8",),
    "HumanoidStandup": ("9_8",),
    "InvertedDoublePendulum": (),
    "InvertedPendulum": (),
    "Pusher": ("3p",),
    "Reacher": ("2x1",),
    "Swimmer": ("2x1",),
    "Walker2d": ("2x3",),
}
SCENARIOS = [
    *(f"{body}-{partition}" for body, partitions in PARTITIONS.items() for partition in partitions),
    *PARTITIONS,  # one agent moves every joint
    "ManySegmentAnt-2x3",
    "ManySegmentSwimmer-10x2",
]
SEGMENTED = re.compile(r"ManySegment(Ant|Swimmer)-[1-9][0-9]?x[1-9][0-9]?")  # agents x segments for each


class MultiAgentMujoco(Benchmark):
    summary: ClassVar[str] = "Multi-Agent MuJoCo: each agent moves some of the joints of one body."
    example: ClassVar[str] = "HalfCheetah-6x1"

    agent_obsk: int | None = Field(default=0, ge=0, le=1000)  # how many joints away it sees; None for all

    def spec(self) -> Spec:
        return self._layout().spec

    def build(self, count: int) -> BatchedEnv:
        layout = self._layout()
        from majorrl_envs.mujoco.simulator import MujocoSimulator

        return MujocoSimulator(layout, count)

    def _layout(self) -> "Layout":
        body, partition = parse(self.scenario)
        require("gymnasium_robotics", "pip install '.[mujoco]'")
        from majorrl_envs.mujoco.layout import layout_of

        return layout_of(body, partition, self.agent_obsk)


def parse(scenario: str) -> tuple[str, str | None]:
    """The body and the partition, as `mamujoco_v1` spells them. A shell reads its `|` as a pipe."""
    body, _, partition = scenario.partition("-")
    if body == "CoupledHalfCheetah":
        raise InputError(
            "gymnasium-robotics cannot run CoupledHalfCheetah, as MuJoCo's tendon Jacobian is now sparse. "
            "Choose another body, such as mujoco/HalfCheetah-2x3."
        )
    if scenario.replace("|", "_") not in SCENARIOS and not SEGMENTED.fullmatch(scenario):
        raise unknown("MuJoCo scenario", scenario, SCENARIOS)
    return body, partition.replace("_", "|") or None

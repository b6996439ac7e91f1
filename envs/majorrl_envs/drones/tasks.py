"""The three drone tasks, whichever simulator flies them."""

from abc import abstractmethod
from typing import ClassVar, Literal, NamedTuple

from pydantic import Field

from majorrl_envs.benchmark import require
from majorrl_envs.contract import BatchedEnv
from majorrl_envs.drones.sensors import KINEMATICS, MOST_DRONES, Observation, observation_parts
from majorrl_envs.drones.starts import Start
from majorrl_envs.spec import Agent, Spec
from majorrl_envs.task import Task

EPISODE_TICKS = 242
TICK_RATE = 48  # hertz
X, Y, Z = range(3)
NOBODY = -1
# It imports pkg_resources, which later versions of setuptools lack.
INSTALL_PYBULLET = "pip install 'setuptools<81' git+https://github.com/utiasDSL/gym-pybullet-drones@90b178a"


class Gap(NamedTuple):
    """One term of a task's cost: `weight` times the square of a drone's distance from its place on one axis.

    The place is `offset`, measured from the drone `other` if there is one.
    """

    drone: int
    axis: int
    other: int = NOBODY
    offset: float = 0.0
    weight: float = 1.0


class DroneTask(Task):
    observation: Observation = "rgb"
    start: Start = "fixed"
    drones: int = Field(default=4, ge=1, le=MOST_DRONES)
    simulator: Literal["native", "pybullet"] = "native"

    @abstractmethod
    def gaps(self) -> list[Gap]:
        """What the team pays for on every tick."""

    @property
    def light_copies(self) -> bool:
        return self.simulator == "native"

    def spec(self) -> Spec:
        if self.simulator == "pybullet":
            for module in ("gym_pybullet_drones", "pkg_resources"):
                require(module, INSTALL_PYBULLET)
        return Spec(
            agents=tuple(Agent(f"drone_{index}", continuous=4) for index in range(self.drones)),
            observations=observation_parts(self.observation),
            state_size=self.drones * KINEMATICS,
            idle_name="hovering",
        )

    def build(self, count: int) -> BatchedEnv:
        if self.simulator == "pybullet":
            from majorrl_envs.drones.bullet import BulletSimulator

            return BulletSimulator(self, count)
        from majorrl_envs.drones.simulator import DroneSimulator  # numba is slow to import

        return DroneSimulator(self, count)


class Flock(DroneTask):
    summary: ClassVar[str] = "The leader flies to a point, and each drone lines up with the one before it."

    follow: Literal["y", "z"] = "y"

    def gaps(self) -> list[Gap]:
        axis = Y if self.follow == "y" else Z
        return leader_at(height=1.0) + [Gap(drone, axis, other=drone - 1) for drone in range(1, self.drones)]


class LeaderFollower(DroneTask):
    summary: ClassVar[str] = "The leader flies to a point, and the others match its height."

    def gaps(self) -> list[Gap]:
        followers = [Gap(drone, Z, other=0, weight=1 / self.drones) for drone in range(1, self.drones)]
        return leader_at(height=0.5) + followers


class Meetup(DroneTask):
    summary: ClassVar[str] = "Drones meet in pairs: the first with the last, and so on inwards."

    def gaps(self) -> list[Gap]:
        last = self.drones - 1
        return [Gap(drone, axis, other=last - drone) for drone in range(self.drones) for axis in (X, Y, Z)]


def leader_at(height: float) -> list[Gap]:
    return [Gap(0, X), Gap(0, Y), Gap(0, Z, offset=height)]

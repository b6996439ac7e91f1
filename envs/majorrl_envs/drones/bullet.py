"""gym-pybullet-drones behind the batched contract: a world for each copy, flown one after another."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from majorrl_envs.contract import View
from majorrl_envs.drones.batch import DroneBatch, Frames, Poses
from majorrl_envs.drones.rewards import team_reward
from majorrl_envs.drones.sensors import KINEMATICS, latest_frame
from majorrl_envs.drones.tasks import EPISODE_TICKS, DroneTask
from majorrl_envs.errors import InputError

MOST_COPIES = 128


class BulletSimulator(DroneBatch):
    def __init__(self, task: DroneTask, count: int) -> None:
        super().__init__(task, count)
        if count > MOST_COPIES:
            raise InputError(
                f"A copy on pybullet takes 40 MB, so a process may hold {MOST_COPIES}, not {count}. "
                "Lower envs in training, or --episodes in evaluation."
            )
        from majorrl_envs.drones.aviary import Aviary  # once the spec has found it installed

        camera = self.spec.observations.get("camera")
        self._worlds = [Aviary(task.drones, task.observation if camera else None) for _ in range(count)]
        self._pictures = np.empty((count, task.drones, *(camera.shape if camera else (0,))), np.uint8)
        self._kinematics = np.empty((count, task.drones, KINEMATICS))

    def state_dict(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        return {}

    def load_state_dict(self, state: Mapping[str, Shaped[np.ndarray, "env ..."]]) -> View:
        raise InputError("pybullet's worlds cannot be loaded. Call reset.")

    def close(self) -> None:
        while self._worlds:
            self._worlds.pop().close()

    def _launch(self, rows: Int[np.ndarray, "row"], positions: Poses, attitudes: Poses) -> None:
        for row, position, attitude in zip(rows, positions, attitudes, strict=True):
            self._worlds[row].launch(position, attitude)
            self._kinematics[row] = self._worlds[row].kinematics()
            self._photograph(row)

    def _fly(
        self,
        actions: Float[np.ndarray, "env drone 4"],
        repeat: int,
        rewards: Float[np.ndarray, "env drone"],
        ended: Bool[np.ndarray, "env"],
    ) -> bool:
        rewards[:] = 0
        for row, (world, action) in enumerate(zip(self._worlds, actions.clip(-1, 1), strict=True)):
            last = min(self._ticks[row] + repeat, EPISODE_TICKS)
            for tick in range(self._ticks[row] + 1, last + 1):
                world.step(action)
                rewards[row] += team_reward(self._gaps, world.pos)
                if tick == latest_frame(last):  # a frame costs forty ticks, and no view shows the others
                    self._photograph(row)
            self._ticks[row], self._kinematics[row] = last, world.kinematics()
        ended[:] = self._ticks == EPISODE_TICKS
        return bool(ended.any())

    def _photograph(self, row: int) -> None:
        if self._pictures.size:
            self._pictures[row] = self._worlds[row].frames()

    def _frames(self) -> Frames:
        return self._pictures.copy()

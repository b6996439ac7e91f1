"""The built-in drone simulator, behind the batched contract."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from majorrl_envs.contract import View
from majorrl_envs.drones.batch import DroneBatch, Frames, Poses
from majorrl_envs.drones.body import ATTITUDE, FIELDS, POSITION
from majorrl_envs.drones.camera import MODES, render
from majorrl_envs.drones.contact import CONTACT_FIELDS, CONTACTS_PER_DRONE
from majorrl_envs.drones.flight import fly, launch
from majorrl_envs.drones.sensors import COLUMNS, KINEMATICS, ROWS, drone_labels
from majorrl_envs.drones.tasks import DroneTask

NEVER = -1


class Cameras:
    """Every copy's latest frames, drawn when they are first asked for."""

    def __init__(self, task: DroneTask, count: int) -> None:
        self.drawn = np.full(count, NEVER)  # the tick that each copy's frames show
        self._mode = MODES[task.observation]
        self._labels = drone_labels(task.drones)
        self._frames = np.empty((count, task.drones, *task.spec().observations["camera"].shape), np.uint8)
        self._bytes = self._frames.reshape(count, task.drones, -1)
        self._inks = np.empty((ROWS, COLUMNS), np.uint32)
        self._depths = np.empty((ROWS, COLUMNS), np.float32)

    def frames(self, teams: Float[np.ndarray, "env drone field"], ticks: Int[np.ndarray, "env"]) -> Frames:
        render(teams, ticks, self._labels, self._mode, self._inks, self._depths, self.drawn, self._bytes)
        return self._frames.copy()


class DroneSimulator(DroneBatch):
    def __init__(self, task: DroneTask, count: int) -> None:
        super().__init__(task, count)
        self._cameras = Cameras(task, count) if task.observation in MODES else None
        self._contacts = np.empty((CONTACTS_PER_DRONE * task.drones, CONTACT_FIELDS))
        self._teams = np.zeros((count, task.drones, FIELDS))
        self._kinematics = self._teams[..., :KINEMATICS]

    def load_state_dict(self, state: Mapping[str, Shaped[np.ndarray, "env ..."]]) -> View:
        if self._cameras:
            self._cameras.drawn[:] = NEVER
        self._ending, self._trails = None, {}
        return super().load_state_dict(state)

    def _state(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        return {"drones": self._teams} | super()._state()

    def _launch(self, rows: Int[np.ndarray, "row"], positions: Poses, attitudes: Poses) -> None:
        teams = np.zeros((len(rows), self._task.drones, FIELDS))
        teams[..., POSITION : POSITION + 3], teams[..., ATTITUDE : ATTITUDE + 3] = positions, attitudes
        launch(teams.reshape(-1, FIELDS))
        self._teams[rows] = teams
        if self._cameras:
            self._cameras.drawn[rows] = NEVER

    def _fly(
        self,
        actions: Float[np.ndarray, "env drone 4"],
        repeat: int,
        rewards: Float[np.ndarray, "env drone"],
        ended: Bool[np.ndarray, "env"],
    ) -> bool:
        return fly(self._teams, self._ticks, actions, repeat, self._gaps, self._contacts, rewards, ended)

    def _frames(self) -> Frames:
        assert self._cameras
        return self._cameras.frames(self._teams, self._ticks)

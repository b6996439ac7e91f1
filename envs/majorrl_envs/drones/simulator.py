"""The built-in drone simulator, behind the batched contract."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Float, Int, Shaped, UInt8

from majorrl_envs.contract import Transition, View
from majorrl_envs.drones.body import ATTITUDE, FIELDS, POSITION
from majorrl_envs.drones.camera import MODES, render
from majorrl_envs.drones.contact import CONTACT_FIELDS, CONTACTS_PER_DRONE
from majorrl_envs.drones.flight import fly, launch
from majorrl_envs.drones.sensors import COLUMNS, KINEMATICS, ROWS, drone_labels
from majorrl_envs.drones.starts import chosen_poses, start_positions
from majorrl_envs.drones.tasks import EPISODE_TICKS, DroneTask
from majorrl_envs.errors import InputError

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

    def frames(
        self, teams: Float[np.ndarray, "env drone field"], ticks: Int[np.ndarray, "env"]
    ) -> UInt8[np.ndarray, "env drone row column channel"]:
        render(teams, ticks, self._labels, self._mode, self._inks, self._depths, self.drawn, self._bytes)
        return self._frames.copy()


class DroneSimulator:
    def __init__(self, task: DroneTask, count: int) -> None:
        if count < 1:
            raise InputError(f"A batch needs at least one copy of the task, not {count}.")
        self.spec = task.spec()
        self._task = task
        self._gaps = np.array(task.gaps(), dtype=np.float64)
        self._cameras = Cameras(task, count) if task.observation in MODES else None
        self._contacts = np.empty((CONTACTS_PER_DRONE * task.drones, CONTACT_FIELDS))
        self._everyone = np.ones((count, task.drones), dtype=bool)
        self._no_options = np.empty((count, task.drones, 0), dtype=bool)
        self._action_shape = (count, task.drones, 4)
        self._started = False

        self._teams = np.zeros((count, task.drones, FIELDS))
        self._ticks = np.zeros(count, np.int64)
        self._seeds = np.zeros(count, np.int64)
        self._episodes = np.zeros(count, np.int64)
        self._kinematics = self._teams[..., :KINEMATICS]
        self._positions = self._teams[..., POSITION : POSITION + 3]
        self._attitudes = self._teams[..., ATTITUDE : ATTITUDE + 3]

    def reset(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None = None) -> View:
        """The options `positions` and `attitudes` replace the starting poses of the first episode."""
        seeds = np.asarray(seeds)
        if seeds.shape != self._seeds.shape or seeds.dtype.kind not in "iu":
            raise InputError(f"reset needs {len(self._seeds)} integer seeds, one for each copy.")
        poses = chosen_poses(options or {}, *self._everyone.shape)
        self._seeds[:], self._episodes[:] = seeds, 0
        self._begin(np.arange(len(seeds)), **poses)
        self._started = True
        return self._view()

    def step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int = 1) -> Transition:
        actions = np.array(actions, dtype=np.float32, order="C")  # one array type, so one compilation
        self._check_step(actions, repeat)
        rewards, ended = np.empty(self._everyone.shape), np.empty(len(actions), dtype=bool)
        final = None
        ticks = min(repeat, EPISODE_TICKS)
        if fly(self._teams, self._ticks, actions, ticks, self._gaps, self._contacts, rewards, ended):
            rows = np.flatnonzero(ended)
            final = rows_of(self._view(), rows)
            self._episodes[rows] += 1
            self._begin(rows)
        return Transition(self._view(), rewards, ~self._everyone, ended, ended.copy(), final)

    def state_dict(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        return {name: array.copy() for name, array in self._state().items()}

    def load_state_dict(self, state: Mapping[str, Shaped[np.ndarray, "env ..."]]) -> View:
        own = self._state()
        for name, array in own.items():
            if name not in state or state[name].shape != array.shape:
                raise InputError(f"The saved state does not fit: {name!r} must have shape {array.shape}.")
        for name, array in own.items():
            array[:] = state[name]
        if self._cameras:
            self._cameras.drawn[:] = NEVER
        self._started = True
        return self._view()

    def close(self) -> None:
        pass

    def _state(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        return {"drones": self._teams, "tick": self._ticks, "seed": self._seeds, "episode": self._episodes}

    def _check_step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int) -> None:
        if not self._started:
            raise InputError("Call reset before step.")
        if actions.shape != self._action_shape:
            raise InputError(f"Actions must have shape {self._action_shape}, not {actions.shape}.")
        if math.isnan(np.vdot(actions, actions)):
            raise InputError("An action is NaN.")
        if repeat < 1:
            raise InputError(f"repeat must be at least 1, not {repeat}.")

    def _begin(
        self,
        rows: Int[np.ndarray, "row"],
        positions: Float[np.ndarray, "row drone 3"] | None = None,
        attitudes: Float[np.ndarray, "row drone 3"] | float = 0.0,
    ) -> None:
        task = self._task
        if positions is None:
            positions = start_positions(task.start, task.drones, self._seeds[rows], self._episodes[rows])
        teams = np.zeros((len(rows), task.drones, FIELDS))
        teams[..., POSITION : POSITION + 3], teams[..., ATTITUDE : ATTITUDE + 3] = positions, attitudes
        launch(teams.reshape(-1, FIELDS))
        self._teams[rows], self._ticks[rows] = teams, 0
        if self._cameras:
            self._cameras.drawn[rows] = NEVER

    def _view(self) -> View:
        kinematics = self._kinematics.astype(np.float32)
        if self._cameras:
            observations = {"camera": self._cameras.frames(self._teams, self._ticks)}
        elif self._task.observation == "state":
            observations = {"vector": kinematics.copy()}
        else:
            observations = {"vector": np.zeros((*self._everyone.shape, 1), np.float32)}
        info = {
            "position": self._positions.astype(np.float32),
            "attitude": self._attitudes.astype(np.float32),
        }
        present, acting = self._everyone.copy(), self._everyone.copy()
        return View(
            observations, present, acting, self._no_options, kinematics.reshape(len(present), -1), info
        )


def rows_of(view: View, rows: Int[np.ndarray, "row"]) -> View:
    return View(
        observations={name: array[rows] for name, array in view.observations.items()},
        present=view.present[rows],
        acting=view.acting[rows],
        action_mask=view.action_mask[rows],
        state=view.state[rows],
        info={name: array[rows] for name, array in view.info.items()},
    )

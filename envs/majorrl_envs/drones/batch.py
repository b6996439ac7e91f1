"""Episodes and views of a batch of teams, whichever simulator flies them."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from majorrl_envs.contract import Picture, Transition, View
from majorrl_envs.copies import Copies, rows_of
from majorrl_envs.drones.starts import chosen_poses, start_positions
from majorrl_envs.drones.tasks import EPISODE_TICKS, TICK_RATE, DroneTask

Poses = Float[np.ndarray, "row drone 3"]
Frames = UInt8[np.ndarray, "env drone row column channel"]


class DroneBatch(Copies):
    tick_rate = TICK_RATE
    _kinematics: Float[np.ndarray, "env drone 12"]  # which the simulator keeps up to date

    def __init__(self, task: DroneTask, count: int) -> None:
        super().__init__(task.spec(), count)
        self._task = task
        self._gaps = np.array(task.gaps(), dtype=np.float64)
        self._ending: tuple[list[int], View] | None = None  # the copies that have just ended, as they did
        self._trails: dict[int, tuple[int, dict[int, Poses]]] = {}  # of each drawn copy: its episode's ticks

    def reset(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None = None) -> View:
        """The options `positions` and `attitudes` replace the starting poses of the first episode."""
        poses = chosen_poses(options or {}, *self._everyone.shape)
        self._begin(self._seed(seeds), **poses)
        self._ending, self._trails = None, {}
        return self._view()

    def step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int = 1) -> Transition:
        actions = self._checked(actions, repeat)
        rewards, ended = np.empty(self._everyone.shape), np.empty(len(actions), dtype=bool)
        final = self._ending = None
        if self._fly(actions, min(repeat, EPISODE_TICKS), rewards, ended):
            rows = np.flatnonzero(ended)
            final = rows_of(self._view(), rows)
            self._ending = rows.tolist(), final
            self._episodes[rows] += 1
            self._begin(rows)
        return Transition(self._view(), rewards, ~self._everyone, ended, ended.copy(), final)

    def render(self, copy: int = 0) -> Picture:
        """A drone's trail joins the places where it has been drawn in this episode."""
        from majorrl_envs.drones.picture import draw

        self._require_reset("render")
        view, row, episode, tick = self._view(), copy, self._episodes[copy], self._ticks[copy]
        if self._ending and copy in self._ending[0]:
            view, row, episode, tick = (
                self._ending[1],
                self._ending[0].index(copy),
                episode - 1,
                EPISODE_TICKS,
            )
        if copy not in self._trails or self._trails[copy][0] != episode:
            self._trails[copy] = episode, {}
        trail, cameras = self._trails[copy][1], view.observations.get("camera")
        trail[tick] = view.info["position"][row]
        return draw(
            np.array([places for at, places in sorted(trail.items()) if at <= tick]),
            view.info["attitude"][row],
            self._task.gaps(),
            None if cameras is None else cameras[row],
        )

    @abstractmethod
    def _launch(self, rows: Int[np.ndarray, "row"], positions: Poses, attitudes: Poses) -> None:
        """Set these copies' drones still, in these poses."""

    @abstractmethod
    def _fly(
        self,
        actions: Float[np.ndarray, "env drone 4"],
        repeat: int,
        rewards: Float[np.ndarray, "env drone"],
        ended: Bool[np.ndarray, "env"],
    ) -> bool:
        """Count `repeat` ticks or to an episode's end, and fill `rewards` and `ended`. Whether any did."""

    @abstractmethod
    def _frames(self) -> Frames:
        """A copy of the latest frames."""

    def _begin(
        self, rows: Int[np.ndarray, "row"], positions: Poses | None = None, attitudes: Poses | None = None
    ) -> None:
        task = self._task
        if positions is None:
            positions = start_positions(task.start, task.drones, self._seeds[rows], self._episodes[rows])
        self._ticks[rows] = 0
        self._launch(rows, positions, np.zeros(positions.shape) if attitudes is None else attitudes)

    def _view(self) -> View:
        kinematics = self._kinematics.astype(np.float32)
        if self._task.observation == "state":
            observations = {"vector": kinematics.copy()}
        elif self._task.observation == "none":
            observations = {"vector": np.zeros((*self._everyone.shape, 1), np.float32)}
        else:
            observations = {"camera": self._frames()}
        info = {"position": kinematics[..., :3].copy(), "attitude": kinematics[..., 3:6].copy()}
        return self._team_view(observations, kinematics.reshape(len(kinematics), -1), info)

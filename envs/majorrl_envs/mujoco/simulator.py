"""Multi-Agent MuJoCo behind the batched contract. Only the physics runs copy by copy."""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from majorrl_envs.contract import Picture, Transition, View
from majorrl_envs.copies import Copies
from majorrl_envs.errors import InputError
from majorrl_envs.headless import opengl
from majorrl_envs.mujoco.bodies import BODIES, Controls
from majorrl_envs.mujoco.layout import Layout, Rows, Sensors
from majorrl_envs.mujoco.upstream import whole_env

PHYSICS = int(mujoco.mjtState.mjSTATE_INTEGRATION)  # all that a step depends on, beginning with the time


class MujocoSimulator(Copies):
    """A copy is a row of physics state. All take turns in one `MjData`, which so stays in the cache."""

    def __init__(self, layout: Layout, count: int) -> None:
        super().__init__(layout.spec, count)
        limited = whole_env(layout.body, layout.partition)
        self._env, self._limit = limited.unwrapped, limited.spec.max_episode_steps
        self._layout, self._body = layout, BODIES[layout.body]
        self._sensors = Sensors(self._env, layout.body)
        low, high = self._env.model.actuator_ctrlrange.T
        self._middle, self._reach = (high + low) / 2, (high - low) / 2
        self._physics = np.zeros((count, mujoco.mj_stateSize(self._env.model, PHYSICS)))
        self._readings = np.zeros((count, self._sensors.size))
        self._env.model.vis.quality.shadowsize = (
            1024  # finer shadows more than double a frame's time on a CPU
        )
        self.tick_rate = 1 / self._env.dt
        self._just_ended: dict[int, np.ndarray] = {}

    def reset(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None = None) -> View:
        """A copy's first episode is the one that `mamujoco_v1` starts from the same seed."""
        if options:
            raise InputError(f"MuJoCo tasks take no reset options, but got {', '.join(map(str, options))}.")
        self._begin(self._seed(seeds))
        self._just_ended = {}
        return self._view()

    def step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int = 1) -> Transition:
        values = self._checked(actions, repeat).reshape(len(self._ticks), -1)[:, self._layout.slots]
        controls = self._middle + self._reach * values.clip(-1, 1)
        before = self._readings.copy()
        rewards = np.zeros(len(controls))
        fallen, void, ended = np.zeros((3, len(controls)), dtype=bool)
        for _ in range(repeat):
            rows = np.flatnonzero(~ended)
            if not len(rows):
                break
            paid, healthy, void[rows] = self._tick(rows, controls[rows])
            rewards[rows] += paid
            fallen[rows] = np.logical_not(healthy)
            ended = fallen | void | (self._ticks == self._limit)

        final, self._just_ended = None, {}
        if ended.any():
            self._readings[void], rewards[void], fallen[void] = before[void], 0, False
            final = self._view_of(self._readings[ended])
            self._just_ended = dict(zip(np.flatnonzero(ended).tolist(), self._physics[ended], strict=True))
            self._episodes[ended] += 1
            self._begin(np.flatnonzero(ended))
        paid, over = (column[:, None].repeat(len(self.spec.agents), axis=1) for column in (rewards, fallen))
        truncated = ended & ~fallen
        return Transition(
            self._view(), paid, over, ended, truncated, final, void=void if void.any() else None
        )

    def load_state_dict(self, state: Mapping[str, Shaped[np.ndarray, "env ..."]]) -> View:
        self._just_ended = {}
        return super().load_state_dict(state)

    def render(self, copy: int = 0) -> Picture:
        self._require_reset("render")
        env = self._env
        mujoco.mj_setState(env.model, env.data, self._just_ended.get(copy, self._physics[copy]), PHYSICS)
        mujoco.mj_forward(env.model, env.data)
        with opengl("MuJoCo"):
            return np.array(env.mujoco_renderer.render("rgb_array"))

    def close(self) -> None:
        self._env.close()

    def _tick(
        self, rows: Int[np.ndarray, "row"], controls: Controls
    ) -> tuple[Float[np.ndarray, "row"], Bool[np.ndarray, "row"] | bool, Bool[np.ndarray, "row"]]:
        """The rewards, who is healthy, and whose simulation diverged."""
        env, sensors = self._env, self._sensors
        model, data, frames, arrays, inputs = (
            env.model,
            env.data,
            env.frame_skip,
            sensors.arrays,
            env.data.ctrl,
        )
        feels_contact = "cfrc_ext" in self._body.fields
        physics, before = self._physics[rows], self._readings[rows]
        after = np.empty_like(before)
        for state, control, readings in zip(physics, controls, after, strict=True):
            mujoco.mj_setState(model, data, state, PHYSICS)
            inputs[:] = control
            mujoco.mj_step(model, data, frames)
            if feels_contact:  # a step alone leaves the contact forces unset
                mujoco.mj_rnePostConstraint(model, data)
            mujoco.mj_getState(model, data, state, PHYSICS)
            np.concatenate(arrays, out=readings)
        self._physics[rows], self._readings[rows] = physics, after
        self._ticks[rows] += 1
        # MuJoCo answers divergence by starting again, clock and all, which would be paid as a great leap.
        diverged = physics[:, 0] < (self._ticks[rows] - 0.5 / frames) * env.dt
        return *self._body.outcome(env, sensors.named(before), sensors.named(after), controls), diverged

    def _begin(self, rows: Int[np.ndarray, "row"]) -> None:
        """A start depends on its copy's seed and episode number alone, so there is no stream to save."""
        env = self._env
        for row in rows:
            env.reset(seed=int(self._seeds[row]) % 2**64 + int(self._episodes[row]) * 2**64)
            mujoco.mj_getState(env.model, env.data, self._physics[row], PHYSICS)
            np.concatenate(self._sensors.arrays, out=self._readings[row])
        self._ticks[rows] = 0

    def _state(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        return super()._state() | {"physics": self._physics, "readings": self._readings}

    def _view(self) -> View:
        return self._view_of(self._readings)

    def _view_of(self, readings: Rows) -> View:
        sources = self._sensors.sources(readings).astype(np.float32)
        observations = {"vector": self._layout.observations(sources)}
        return self._team_view(observations, self._layout.state(sources), info={})

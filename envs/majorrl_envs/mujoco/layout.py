"""Where each agent's observations come from and its actions go, worked out once for a scenario."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from jaxtyping import Float

from majorrl_envs.errors import InputError
from majorrl_envs.mujoco.bodies import BODIES, Readings
from majorrl_envs.mujoco.upstream import team_env
from majorrl_envs.spec import Agent, Part, Spec

Rows = Float[np.ndarray, "env reading"]
Sources = Float[np.ndarray, "env source"]
HUGE = 1e9


class Sensors:
    """The arrays of an environment's data that its body needs, end to end in a row."""

    def __init__(self, env: Any, body: str) -> None:
        names = ("qpos", "qvel", *BODIES[body].fields)
        self.arrays = [getattr(env.data, name).reshape(-1) for name in names]
        self.size = sum(map(len, self.arrays))
        self._record = np.dtype([(name, np.float64, getattr(env.data, name).shape) for name in names])
        self._env, self._derived = env, BODIES[body].derived

    def named(self, rows: Rows) -> Readings:
        return rows.view(self._record)[:, 0]

    def sources(self, rows: Rows) -> Sources:
        """Every value that an observation can hold. The first is the zero that pads it."""
        derived = self._derived(self._env, self.named(rows)) if self._derived else []
        return np.concatenate([np.zeros((len(rows), 1)), rows, *derived], axis=1)

    def pretend(self, row: Float[np.ndarray, "reading"]) -> Float[np.ndarray, "source"]:
        """Write made-up readings into the environment's data."""
        readings = self.named(row[None])
        for name, array in zip(self._record.names or (), self.arrays, strict=True):
            array[:] = readings[name].ravel()
        sources: np.ndarray = self.sources(row[None])[0]
        return sources


class Gather:
    """Does for a batch what `observe` does, given that it only picks sources and clips them.

    Distinct readings show which source lands where, and huge ones show the bounds.
    """

    def __init__(self, sensors: Sensors, observe: Callable[[], Float[np.ndarray, "*shape"]]) -> None:
        sources = sensors.pretend(np.random.default_rng(0).uniform(0.1, 0.9, sensors.size))
        seen, order = observe(), sources.argsort()
        self.columns = order[sources[order].searchsorted(seen - 1e-14).clip(max=len(order) - 1)]
        if not np.allclose(sources[self.columns], seen, rtol=0, atol=1e-14):
            raise ValueError("it observes a value that majorrl does not know")

        def bound(extreme: float) -> Float[np.ndarray, "*shape"]:
            unclipped = sensors.pretend(np.full(sensors.size, extreme))[self.columns]
            return np.where(np.isclose(observe(), unclipped), extreme * np.inf, observe()).astype(np.float32)

        self._low, self._high = bound(-HUGE), bound(HUGE)
        self._clips = bool(np.isfinite([self._low, self._high]).any())

    def __call__(self, sources: Sources) -> Float[np.ndarray, "env *shape"]:
        values: np.ndarray = sources.take(self.columns, axis=1)
        if self._clips:
            values.clip(self._low, self._high, out=values)
        return values


class Layout:
    def __init__(self, body: str, partition: str | None, depth: int | None) -> None:
        self.body, self.partition = body, partition
        team = team_env(body, partition, depth or 0)
        names, joints = team.possible_agents, team.agent_action_partitions
        sensors = Sensors(team.single_agent_env.unwrapped, body)

        def observations() -> Float[np.ndarray, "agent feature"]:
            rows = [team.state()] * len(names) if depth is None else team._get_obs().values()
            return np.array([np.pad(row, (0, max(map(len, rows)) - len(row))) for row in rows])

        self.observations, self.state = Gather(sensors, observations), Gather(sensors, team.state)
        # Each actuator's place among the team's actions, which need not be in the actuators' order.
        width = max(map(len, joints))
        slots = {
            joint.act_ids: agent * width + slot
            for agent, own in enumerate(joints)
            for slot, joint in enumerate(own)
        }
        self.slots = np.array([slots[actuator] for actuator in range(len(slots))])
        columns = self.observations.columns
        self.spec = Spec(
            agents=tuple(Agent(name, continuous=len(own)) for name, own in zip(names, joints, strict=True)),
            observations={"vector": Part(columns.shape[1:], "float32")},
            state_size=len(self.state.columns),
            observed_apart=bool((columns != columns[0]).any()),
        )


@cache
def layout_of(body: str, partition: str | None, depth: int | None) -> Layout:
    try:
        return Layout(body, partition, depth)
    except (ValueError, IndexError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"The installed gymnasium-robotics cannot run {body} with partition {partition}: {reason}."
        ) from None

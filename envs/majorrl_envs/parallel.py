"""Any task as a PettingZoo `ParallelEnv`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from jaxtyping import Bool, Float
from pettingzoo import ParallelEnv

from majorrl_envs.adapters.outside import OutsideTask
from majorrl_envs.adapters.parallel_shim import ParallelShim
from majorrl_envs.contract import RGB_ARRAY, BatchedEnv, Drawable, Picture, View
from majorrl_envs.errors import InputError, unknown
from majorrl_envs.spec import Agent, Part
from majorrl_envs.task import Task

ByAgent = dict[str, Any]


def as_parallel(task: Task, name: str, render_mode: str | None = None) -> ParallelEnv:
    if isinstance(task, OutsideTask) and not task.findings().batched:
        (shim,) = task.shims(1)
        return shim.env if isinstance(shim.env, ParallelEnv) else ParallelShim(shim, name)
    return ParallelTask(task.build_drawn() if render_mode else task.build(1), name, render_mode)


class ParallelTask(ParallelEnv):  # type: ignore[misc]
    """A batch of one copy, with arrays turned into dicts by agent."""

    def __init__(self, env: BatchedEnv, name: str, render_mode: str | None = None) -> None:
        spec, modes = env.spec, [RGB_ARRAY] if isinstance(env, Drawable) else []
        if render_mode not in (None, *modes):
            raise InputError(f"render_mode={render_mode!r}: {name} offers {' or '.join(modes) or 'none'}.")
        self.metadata, self.render_mode = {"name": name, "render_modes": modes}, render_mode
        self.possible_agents = [agent.name for agent in spec.agents]
        self.agents: list[str] = []
        self.action_spaces = {agent.name: action_space(agent) for agent in spec.agents}
        self.observation_spaces = {
            agent.name: observation_space(agent, spec.observations) for agent in spec.agents
        }
        if spec.state_size:
            self.state_space = part_space(Part((spec.state_size,), "float32"))

        self._env = env
        self._team = spec.agents
        self._rows = {name: row for row, name in enumerate(self.possible_agents)}
        self._own_options = spec.own_options
        self._choice_slots = len(spec.choices)
        self._action_shape = (1, *spec.used_slots.shape)
        self._seeds = np.random.default_rng()
        self._view: View | None = None

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Start an episode. Without a seed, it follows from the last seed given."""
        if seed is None:
            seed = int(self._seeds.integers(2**63))
        elif isinstance(seed, int | np.integer) and 0 <= seed < 2**63:
            self._seeds = np.random.default_rng(seed)
        else:
            raise InputError(f"The seed must be an integer from 0 to 2**63 - 1, not {seed!r}.")
        # PettingZoo's own API test passes a dummy option called "options".
        options = {key: value for key, value in (options or {}).items() if key != "options"}
        self._view = view = self._env.reset(np.array([seed]), options)
        self.agents = self._names(view.present[0])
        return self._observations(view, self.agents), self._infos(view, self.agents)

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if self._view is None or not self.agents:
            raise InputError("No episode is running. Call reset before step.")
        step = self._env.step(self._pack(actions, self._view))
        before, self._view = self._view, step.final or step.view
        view = self._view
        names = self._names(before.present[0] | view.present[0])
        ended, truncated = bool(step.ended[0]), bool(step.truncated[0])
        paid, over = step.rewards[0].tolist(), step.terminated[0].tolist()

        rewards = {name: paid[self._rows[name]] for name in names}
        terminations = {name: over[self._rows[name]] or (ended and not truncated) for name in names}
        truncations = {name: truncated and not terminations[name] for name in names}
        self.agents = [] if ended else [name for name in names if not terminations[name]]
        return self._observations(view, names), rewards, terminations, truncations, self._infos(view, names)

    def state(self) -> Float[np.ndarray, "feature"]:
        if self._view is None:
            raise InputError("Call reset before state.")
        if not self._view.state.size:
            raise NotImplementedError(f"{self.metadata['name']} has no global state.")
        return np.array(self._view.state[0], dtype=np.float32)

    def render(self) -> Picture:
        if not isinstance(self._env, Drawable):
            raise NotImplementedError(f"{self.metadata['name']} cannot draw itself.")
        return self._env.render(0)

    def close(self) -> None:
        self._env.close()

    def _names(self, chosen: Bool[np.ndarray, "agent"]) -> list[str]:
        return [name for name, keep in zip(self.possible_agents, chosen.tolist(), strict=True) if keep]

    def _observations(self, view: View, names: list[str]) -> ByAgent:
        observations = {}
        for name in names:
            row = self._rows[name]
            parts = {part: array[0, row] for part, array in view.observations.items()}
            if self._team[row].choices:
                parts["action_mask"] = view.action_mask[0, row, self._own_options[row]].astype(np.int8)
            observations[name] = parts if len(parts) > 1 else parts.popitem()[1]
        return observations

    def _infos(self, view: View, names: list[str]) -> ByAgent:
        return {name: {key: array[0, self._rows[name]] for key, array in view.info.items()} for name in names}

    def _pack(self, actions: Mapping[str, Any], view: View) -> Float[np.ndarray, "1 agent slot"]:
        """The actions as slots. Agents that are not acting need none."""
        if not isinstance(actions, Mapping):
            raise InputError(f"Actions must be a dict by agent, not {type(actions).__name__}.")
        for name in actions:
            if name not in self._rows:
                raise unknown("agent", str(name), self._rows)
        slots = np.zeros(self._action_shape, np.float32)
        for name in self._names(view.acting[0]):
            if name not in actions:
                raise InputError(f"No action was given for {name!r}.")
            try:
                self._fill(slots[0, self._rows[name]], self._rows[name], actions[name], view)
            except (TypeError, ValueError) as error:
                space = self.action_spaces[name]
                raise InputError(f"{name!r} cannot take {actions[name]!r:.80} in {space}: {error}.") from None
        return slots

    def _fill(self, slots: Float[np.ndarray, "slot"], row: int, action: Any, view: View) -> None:
        agent = self._team[row]
        chosen, values = action if agent.choices and agent.continuous else (action, action)
        if agent.choices:
            indices, sizes = numbers(np.atleast_1d(chosen), len(agent.choices)), np.array(agent.choices)
            if ((indices % 1 != 0) | (indices < 0) | (indices >= sizes)).any():
                raise ValueError("there is no such option")
            legal = view.action_mask[0, row, self._own_options[row]]
            if not legal[sizes.cumsum() - sizes + indices.astype(int)].all():
                raise ValueError("the action mask forbids it")
            slots[: len(indices)] = indices
        if agent.continuous:
            slots[self._choice_slots :][: agent.continuous] = numbers(values, agent.continuous)


def numbers(action: Any, count: int) -> Float[np.ndarray, "count"]:
    array = np.asarray(action, dtype=np.float32)
    if array.shape != (count,):
        raise ValueError(f"its shape is {array.shape}, not ({count},)")
    if not math.isfinite(sum(array.tolist())):
        raise ValueError("it is not finite")
    return array


def part_space(part: Part) -> spaces.Box:
    if part.dtype == "uint8":
        return spaces.Box(0, 255, part.shape, np.uint8)
    return spaces.Box(-np.inf, np.inf, part.shape, np.float32)


def observation_space(agent: Agent, parts: Mapping[str, Part]) -> spaces.Space[Any]:
    boxes: dict[str, spaces.Space[Any]] = {name: part_space(part) for name, part in parts.items()}
    if agent.choices:
        boxes["action_mask"] = spaces.Box(0, 1, (sum(agent.choices),), np.int8)
    return spaces.Dict(boxes) if len(boxes) > 1 else boxes.popitem()[1]


def action_space(agent: Agent) -> spaces.Space[Any]:
    """An agent with both kinds of action takes a pair: its choices, then its values."""
    kinds: list[spaces.Space[Any]] = []
    if len(agent.choices) == 1:
        kinds.append(spaces.Discrete(agent.choices[0]))
    elif agent.choices:
        kinds.append(spaces.MultiDiscrete(list(agent.choices)))
    if agent.continuous:
        kinds.append(spaces.Box(-1, 1, (agent.continuous,), np.float32))
    return spaces.Tuple(kinds) if len(kinds) > 1 else kinds[0]

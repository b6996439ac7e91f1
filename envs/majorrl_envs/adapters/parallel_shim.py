"""Another library's environment as a PettingZoo `ParallelEnv`, with its own spaces."""

from collections.abc import Hashable, Mapping
from typing import Any

from pettingzoo import ParallelEnv

from majorrl_envs.adapters.libraries import ByAgent, Shim
from majorrl_envs.adapters.roster import Roster
from majorrl_envs.errors import InputError


class ParallelShim(ParallelEnv):  # type: ignore[misc]
    """An agent that waits for its turn stays in `agents`, and has no observation."""

    render_mode = None

    def __init__(self, shim: Shim, name: str) -> None:
        self.metadata = {"name": name, "render_modes": []}
        self.possible_agents = shim.possible_agents(shim.reset(seed=None)[0])
        self.agents: list[Hashable] = []
        self._shim = shim

    def observation_space(self, agent: Hashable) -> Any:
        return self._shim.space("observation", agent)

    def action_space(self, agent: Hashable) -> Any:
        return self._shim.space("action", agent)

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        observations, infos = self._shim.reset(seed, options)
        self._roster = Roster(self._shim, len(self.possible_agents), observations)
        self.agents = [agent for agent in self.possible_agents if agent in self._roster.inside]
        return observations, {agent: infos.get(agent, {}) for agent in self.agents}

    def step(self, actions: ByAgent) -> tuple[ByAgent, ...]:
        if not self.agents:
            raise InputError("No episode is running. Call reset before step.")
        roster = self._roster
        observations, rewards, *flags, infos = self._shim.step(
            {agent: actions[agent] for agent in roster.acting}
        )
        roster.update(observations, *flags)
        named = [agent for agent in self.possible_agents if agent in self.agents or agent in roster.inside]
        self.agents = [agent for agent in named if agent in roster.inside]
        return (
            {agent: observations[agent] for agent in named if agent in observations},
            {agent: rewards.get(agent, 0.0) for agent in named},
            {agent: agent not in roster.inside | roster.cut_short for agent in named},
            {agent: agent in roster.cut_short for agent in named},
            {agent: infos.get(agent, {}) for agent in named},
        )

    def state(self) -> Any:
        if function := self._shim.state_function():
            return function()
        raise NotImplementedError(f"{self.metadata['name']} has no global state.")

    def close(self) -> None:
        self._shim.close()

"""Learns an outside environment's spec from one reset."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from majorrl_envs.adapters.actions import sizes
from majorrl_envs.adapters.board import Board, flat_state, flatten
from majorrl_envs.adapters.libraries import ByAgent, Shim
from majorrl_envs.adapters.masks import MASK, mask_in
from majorrl_envs.adapters.observations import LEAST_SCALED_SIDE, shortest_side, team_parts, team_readers
from majorrl_envs.adapters.spaces import plain
from majorrl_envs.errors import RunError, UnfitError
from majorrl_envs.spec import Agent, Native, Space, Spec


class Probe:
    """Looks at every agent before it raises, so that one error holds all the faults."""

    def __init__(self, shim: Shim, options: Mapping[str, Any] | None = None) -> None:
        self._shim, self._options = shim, options
        self._faults: list[str] = []
        self.state_note: str | None = None  # why a state that is offered goes unused

    def spec(self, with_state: bool) -> Spec:
        with self._noting():
            observations, infos = self._shim.reset(0, self._options)
            spec = self._read(observations, infos)
            if with_state:
                spec = replace(spec, state_size=self._state_size(observations))
        if self._faults:
            raise UnfitError(*self._faults)
        return spec

    def _read(self, observations: ByAgent, infos: ByAgent) -> Spec:
        self._ids = ids = self._shim.possible_agents(observations)
        asked = self._shim.asked(observations)
        if not ids or not (asked or self._shim.takes_turns):
            raise RunError("The environment has no agents after a reset.")
        if len(set(map(str, ids))) < len(ids):
            raise RunError(f"The environment's agents must have different names, not {ids!r:.80}.")
        self._faults += [
            f"The agent {agent!r} is not in possible_agents." for agent in asked if agent not in ids
        ]

        team = {}
        for agent in ids:
            witnesses = (
                [agent] if agent in asked else asked
            )  # one who comes later is taken to be like the others
            in_info = any(mask_in(infos.get(witness)) is not None for witness in witnesses)
            samples = [observations.get(witness) for witness in witnesses]
            if native := self._native(agent, samples, in_info):
                team[agent] = native
        readers = team_readers({str(agent): native.observation for agent, native in team.items()})
        agents = tuple(Agent(str(agent), *sizes(native.action), native) for agent, native in team.items())
        spec = Spec(agents, team_parts(readers))

        board = Board(spec, 1)
        for place, agent in enumerate(team):
            with self._noting():
                if agent in asked and observations.get(agent) is None:
                    raise RunError(f"The environment gave no observation for {agent}, who must act.")
                if agent in asked:
                    board.write(0, place, observations[agent], infos.get(agent))
        return spec

    def _native(self, agent: Hashable, samples: list[Any], in_info: bool) -> Native | None:
        seen, in_observation = _without_mask(self._shim.space("observation", agent), samples)
        observation = self._plain(seen, f"{agent}'s observation")
        action = self._plain(self._shim.space("action", agent), f"{agent}'s action")
        if observation is None or action is None:
            return None
        choices, continuous = sizes(action)
        if not choices and not continuous:
            self._faults.append(f"{agent}'s action space is empty.")
        source: Literal["observation", "info"] | None = "info" if in_info else None
        return Native(observation, action, ("observation" if in_observation else source) if choices else None)

    def _plain(self, space: Any, whose: str) -> Space | None:
        with self._noting():
            return plain(space, whose)
        return None

    def _state_size(self, observations: ByAgent) -> int:
        function = self._shim.state_function()
        try:
            state = function() if function else None
        except NotImplementedError:
            return 0
        except AttributeError as error:
            if error.name != "metadata":  # which PettingZoo's own `state` reads, to say that there is none
                raise
            return 0
        if state is None:
            return 0
        if shortest_side(getattr(state, "shape", ())) >= LEAST_SCALED_SIDE:
            self.state_note = f"state() is an image of shape {state.shape}"
            return 0
        flat = flat_state(state)
        if not self._faults and _only_repeats(flat, [observations.get(agent) for agent in self._ids]):
            self.state_note = "state() only joins the agents' observations"
            return 0
        return flat.size

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except (RunError, UnfitError) as error:
            self._faults += error.args


def _without_mask(space: Any, samples: list[Any]) -> tuple[Any, bool]:
    """The space of what is learned from, and whether the observations also hold a mask."""
    if isinstance(space, spaces.Dict):
        items = [(key, item) for key, item in space.spaces.items() if key != MASK]
        return spaces.Dict(items), MASK in space.spaces
    # PettingZoo's own tutorial declares the space of "observation" alone.
    if any(isinstance(sample, Mapping) and sample.keys() == {"observation", MASK} for sample in samples):
        return spaces.Dict(observation=space), True
    return space, False


def _only_repeats(state: np.ndarray, observations: list[Any]) -> bool:
    """Zeros and ones may agree by chance at the start, and part later."""
    try:
        return len(np.unique(state)) > 2 and np.array_equal(state, flatten(observations))
    except TypeError, ValueError:
        return False

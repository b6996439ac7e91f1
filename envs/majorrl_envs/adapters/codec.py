"""Between agents' own observations and actions and the team's arrays, from the spec alone."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Float

from majorrl_envs.adapters.actions import action_space, decoder
from majorrl_envs.adapters.board import Board
from majorrl_envs.contract import View
from majorrl_envs.errors import InputError, RunError, unknown
from majorrl_envs.spec import Spec


class Codec:
    """Agents go by their names, or by the ids that those were made from."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._places = {agent.name: place for place, agent in enumerate(spec.agents)}
        self._decoders = [decoder(action_space(agent), len(spec.choices)) for agent in spec.agents]
        self._board = Board(spec, 1)

    def place(self, agent: Hashable) -> int:
        """The agent's row in the team's arrays."""
        if str(agent) not in self._places:
            raise unknown("agent", str(agent), self._places)
        return self._places[str(agent)]

    def view(
        self, observations: Mapping[Any, Any], infos: Mapping[Any, Any] | None = None, state: Any = None
    ) -> View:
        """A batch of one, in which agents that are left out are absent."""
        for what, given in (("Observations", observations), ("Infos", {} if infos is None else infos)):
            if not isinstance(given, Mapping):
                raise InputError(f"{what} must be a dict by agent, not {type(given).__name__}.")
        self._board.present[0] = False
        try:
            for agent, observation in observations.items():
                self._write(agent, observation, infos)
            if state is not None and self.spec.state_size:
                self._board.write_state(0, state)
        except RunError as error:
            hint = " Leave out agents that are done." if "no legal action" in str(error) else ""
            raise InputError(f"{error}{hint}") from None
        view = self._board.view()
        for name, part in view.observations.items():
            if part.dtype.kind == "f" and not np.isfinite(part).all():
                place = np.argwhere(~np.isfinite(part))[0, 1]
                raise InputError(f"{self.spec.agents[place].name}'s observation {name!r} is not finite.")
            counts = [len(names) for names in self.spec.observations[name].ids]
            if counts and not ((part >= 0) & (part < counts)).all():
                raise InputError(f"The observation {name!r} holds an id that training never had.")
        return replace(view, state=view.state[:, :0]) if state is None else view

    def action(self, agent: Hashable, slots: Float[np.ndarray, "slot"]) -> Any:
        return self._decoders[self.place(agent)](np.asarray(slots)[None])[0]

    def actions(self, slots: Float[np.ndarray, "env agent slot"]) -> list[list[Any]]:
        """Fresh actions, by agent and then by environment."""
        return [decode(slots[:, place]) for place, decode in enumerate(self._decoders)]

    def _write(self, agent: Hashable, observation: Any, infos: Mapping[Any, Any] | None) -> None:
        place = self.place(agent)
        native, parts = self.spec.agents[place].native, self.spec.observations
        if native is None:
            given = observation if isinstance(observation, Mapping) else dict.fromkeys(parts, observation)
            observation = dict.fromkeys(parts, ()) | dict(given)
        elif native.mask == "info" and infos is None:
            raise InputError(f"{agent}'s action mask comes in its info. Pass `infos=` with the observations.")
        elif native.mask == "info" and infos and not any(str(key) in self._places for key in infos):
            raise InputError(f"Infos must be a dict by agent, but their keys are {list(infos)!r:.80}.")
        self._board.write(0, place, observation, (infos or {}).get(agent))
        self._board.present[0, place] = True

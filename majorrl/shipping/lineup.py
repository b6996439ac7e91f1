"""A policy in many episodes at once, for a caller that keeps each episode's state itself."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from majorrl.errors import InputError
from majorrl.league.task import seat_view
from majorrl.league.trained import character_ids
from majorrl.networks import one_thread
from majorrl.rollout.acting import Player, draw_noise
from majorrl.rollout.trajectory import combine, select
from majorrl.shipping.source import Source
from majorrl.snapshot import Arrays
from majorrl.trained import may_hold
from majorrl_envs.adapters.board import Board
from majorrl_envs.adapters.codec import Codec
from majorrl_envs.contract import View
from majorrl_policies import ELEMENT
from majorrl_policies.mat import MAT


class Lineup:
    """Plays one `agent`, or else the whole team. A policy for a game takes the first seat unless told."""

    def __init__(self, source: Source, agent: str | None, characters: Sequence[str] | None = None) -> None:
        self.source, self.codec, agents = source, Codec(source.outside), source.outside.agents
        self.is_team = agent is None and len(source.spec.agents) > 1
        self.places = (
            list(range(len(agents))) if self.is_team else [self.codec.place(agent or agents[0].name)]
        )
        if isinstance(source.network, MAT) and len(self.places) < len(agents) and not source.is_seated:
            raise InputError(
                "MAT decides for its whole team at once. Leave out `agent`, and group the agents."
            )
        if any(one.native and one.native.mask == "info" for one in agents):
            raise InputError("This task's masks are in its infos, which RLlib does not give to a module.")
        self.characters = np.zeros(2, int)
        if ELEMENT in source.spec.observations.keys() - source.outside.observations.keys():
            if characters is None:
                raise InputError("Say who is playing: characters=[first, second].")
            self.characters = character_ids(characters, source.spec.observations[ELEMENT].ids[0])

    def first_state(self) -> Arrays:
        """Of one episode. Empty where nothing is remembered, stacked or held."""
        config, player = self.source.config, Player(self.source.network, self.source.config.frames, 1)
        if config.frames > 1:
            player.stacks = player.look(Board(self.source.spec, 1).view()).observations
        state = {name: rows[0] for name, rows in player.state_dict().items()}
        if config.action_repeat > 1:
            state["held"] = np.zeros(self.source.spec.used_slots.shape, np.float32)
            state["ticks_left"] = np.zeros(1, np.int64)
        return state

    @one_thread()
    def act(
        self, observations: Sequence[Any], state: Arrays, random: np.random.Generator, greedy: bool
    ) -> tuple[list[Any], Arrays]:
        """An action for each episode, and the next state. A team's are by agent, as its observations are."""
        source, view = self.source, self._view(observations)
        state = {name: np.array(rows) for name, rows in state.items()}
        slots = state.get("held", np.zeros((len(observations), *source.spec.used_slots.shape), np.float32))
        due = np.ones(len(observations), bool)
        if "held" in state:
            due = (state["ticks_left"][:, 0] == 0) | ~may_hold(source.spec, slots, view)
            state["ticks_left"] = np.where(due[:, None], source.config.action_repeat, state["ticks_left"]) - 1
        if count := int(due.sum()):
            player = Player(source.network, source.config.frames, count)
            player.load_state_dict({name: rows[due] for name, rows in state.items()})
            noise = draw_noise(source.spec, random, count, greedy)
            slots[due] = player.act(player.look(select(view, due)), noise).actions
            for name, rows in player.state_dict().items():
                state[name][due] = rows
        return [self._action(own, like) for own, like in zip(slots, observations, strict=True)], state

    def _view(self, observations: Sequence[Any]) -> View:
        source, count = self.source, len(observations)
        view = combine(np.concatenate, [self.codec.view(self._by_agent(one)) for one in observations])
        if not source.is_seated:
            return view
        (seat,), rows = self.places, np.arange(count)
        characters = np.tile(self.characters[[seat, 1 - seat]], (count, 1))
        graph_rows = np.tile(source.graph_row, (count, 2, 1))
        return seat_view(source.spec, view, rows, np.full(count, seat), characters, graph_rows)

    def _by_agent(self, observation: Any) -> Any:
        names = [self.source.outside.agents[at].name for at in self.places]
        if not self.is_team:
            return {names[0]: observation}
        if isinstance(observation, Mapping):
            return observation
        if not isinstance(observation, tuple | list) or len(observation) != len(names):
            raise InputError(f"Name an `agent`, or give a Dict or a Tuple of the team: {', '.join(names)}.")
        return dict(zip(names, observation, strict=True))

    def _action(self, slots: np.ndarray, observation: Any) -> Any:
        actions = {
            name: self.codec.action(name, slots[0 if self.source.is_seated else self.codec.place(name)])
            for name in self._by_agent(observation)
        }
        if not self.is_team:
            return actions.popitem()[1]
        return actions if isinstance(observation, Mapping) else tuple(actions.values())

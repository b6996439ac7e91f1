"""A trained policy that speaks PettingZoo, and needs neither Ray nor a simulator."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from majorrl.config.schema import Config
from majorrl.errors import InputError
from majorrl.networks import one_thread, restore_policy
from majorrl.rollout.acting import Player, draw_noise, value
from majorrl.runs.checkpoints import Checkpoint
from majorrl_envs.adapters.codec import Codec
from majorrl_envs.code import Factory
from majorrl_envs.contract import View
from majorrl_envs.errors import unknown
from majorrl_envs.spec import Spec
from majorrl_policies.base import TeamPolicy

ByAgent = Mapping[Any, Any]


class Policy:
    """Takes observations by agent name. An agent that is left out is absent.

    A policy that trained in one seat of a game plays each seat that it is given, apart from the others.
    """

    def __init__(self, config: Config, checkpoint: Checkpoint, encoder: Factory | None) -> None:
        self.spec = spec = checkpoint.manifest.spec
        self.action_repeat, self.frames = config.action_repeat, config.frames
        self.network = restore_policy(spec, config, encoder, checkpoint.snapshot.state["policy"])
        seated = [replace(spec, agents=(replace(spec.agents[0], name=seat),)) for seat in spec.seats]
        self._teams = [Team(own, self.network, config) for own in seated or [spec]]
        self._random = np.random.default_rng()

    def reset(self, seed: int | None = None) -> None:
        """Call at the start of each episode. A seed makes the sampled actions repeatable."""
        if seed is not None:
            self._random = np.random.default_rng(seed)
        for team in self._teams:
            team.reset()

    @one_thread()
    def act(
        self, observations: ByAgent, greedy: bool = False, *, infos: ByAgent | None = None
    ) -> dict[Any, Any]:
        """Each agent's action. Call on every tick: an action is held for as many as it was in training.

        `infos` is needed where the task gives its action masks there.
        """
        actions: dict[Any, Any] = {}
        for team, own in self._by_team(observations):
            slots = team.act(team.codec.view(own, infos), self._random, greedy)
            actions |= {name: team.codec.action(name, slots[team.codec.place(name)]) for name in own}
        return actions

    @one_thread()
    def value(self, observations: ByAgent, state: Any = None) -> dict[Any, float]:
        """Each agent's estimate of the team's discounted return, in reward units. Call it before `act`.

        A critic that learned from the global `state` does better with it, but has a stand-in.
        """
        values: dict[Any, float] = {}
        for team, own in self._by_team(observations):
            view = team.codec.view(own, {}, state if self.spec.state_size else None)
            estimates = value(self.network, team.player.look(view))[0]
            values |= {name: float(estimates[team.codec.place(name)]) for name in own}
        return values

    def _by_team(self, observations: ByAgent) -> Iterator[tuple[Team, ByAgent]]:
        seats = self.spec.seats
        if not seats:
            yield self._teams[0], observations
            return
        if not isinstance(observations, Mapping):
            raise InputError(f"Observations must be a dict by agent, not {type(observations).__name__}.")
        for name, observation in observations.items():
            if str(name) not in seats:
                raise unknown("agent", str(name), seats)
            yield self._teams[seats.index(str(name))], {name: observation}


class Team:
    """One team's episode: what it remembers, and the actions that it holds."""

    _held: np.ndarray  # each agent's last action
    _holders: np.ndarray  # who was present then

    def __init__(self, spec: Spec, network: TeamPolicy, config: Config) -> None:
        self.spec, self.network, self.config, self.codec = spec, network, config, Codec(spec)
        self.reset()

    def reset(self) -> None:
        self.player = Player(self.network, self.config.frames, count=1)
        self._ticks_left = 0

    def act(self, view: View, random: np.random.Generator, greedy: bool) -> np.ndarray:
        if not (self._ticks_left and self._may_hold(view)):
            choice = self.player.act(self.player.look(view), draw_noise(self.spec, random, 1, greedy))
            self._held, self._holders = choice.actions[0], view.present
            self._ticks_left = self.config.action_repeat
        self._ticks_left -= 1
        return self._held

    def _may_hold(self, view: View) -> bool:
        """Not once the team has changed, or a held choice is masked."""
        return bool((view.present == self._holders).all() and may_hold(self.spec, self._held[None], view)[0])


def may_hold(spec: Spec, held: Float[np.ndarray, "env agent slot"], view: View) -> Bool[np.ndarray, "env"]:
    """Whether all who are present may take these actions again."""
    chosen = held[..., : len(spec.choices)].astype(int) + np.cumsum([0, *spec.choices])[:-1]
    legal = np.take_along_axis(view.action_mask, chosen, axis=2)
    asked = spec.used_slots[:, : legal.shape[2]] & view.present[..., None]
    return np.asarray((legal | ~asked).all((1, 2)))

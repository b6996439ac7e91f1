"""A league's member, or its Nash mixture, as a policy that speaks the game's own spaces."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch

from majorrl.errors import InputError
from majorrl.league.members import refit
from majorrl.league.stored import StoredLeague
from majorrl.league.task import ids_of, seat_view
from majorrl.networks import one_thread, restore_policy
from majorrl.rollout.acting import Player, draw_noise, value
from majorrl.trained import ByAgent
from majorrl_envs.adapters.codec import Codec
from majorrl_envs.code import Factory
from majorrl_envs.contract import View
from majorrl_envs.errors import unknown
from majorrl_policies import ELEMENT
from majorrl_policies.actions import ActionDistribution
from majorrl_policies.base import TeamPolicy


class MemberPolicy:
    """Plays each seat whose observation it is given, apart from the other."""

    def __init__(self, stored: StoredLeague, name: str | None, encoder: Factory | None) -> None:
        self.spec, self._game, self._members = stored.spec, stored.league.standing, stored.members
        self._mixture, self._codec = stored.mixture(name), Codec(self._game.game)
        for member, share in zip(self._members, self._mixture, strict=True):
            if share and member.kind == "scripted" and member.name != "random":
                within = "" if member.name == name else ", which is in the mixture,"
                raise InputError(f"{member.name}{within} is a script, and has no weights to load.")

        @cache
        def network(at: int) -> TeamPolicy:
            member = self._members[at]
            weights = refit(stored.weights[member.sha256 or ""], member.ids, ids_of(self.spec))
            return restore_policy(self.spec, stored.config, encoder, weights)

        self._network, self._random = network, np.random.default_rng()
        self.reset()

    @property
    def network(self) -> TeamPolicy:
        """Of the member who has the first seat."""
        return self._network(self._drawn[0])

    def reset(self, seed: int | None = None, characters: Sequence[str] | None = None) -> None:
        """Call at the start of each game, when a mixture draws its member. A seed makes play repeatable.

        `characters` are the two seats', as the game's own reset takes them. Arena's observations tell them.
        """
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self._drawn = self._random.choice(len(self._mixture), size=2, p=self._mixture)
        self._characters = None if characters is None else character_ids(characters, self._game.characters)

    @one_thread()
    def act(
        self, observations: ByAgent, greedy: bool = False, *, infos: ByAgent | None = None
    ) -> dict[Any, Any]:
        view, actions = self._codec.view(observations, infos), {}
        for name in observations:
            player, own = self._seated(view, name)
            noise = draw_noise(self.spec, self._random, 1, greedy and player is not None)
            if player is None:
                blind = ActionDistribution(self.spec.choices, self.spec.continuous, max_deviation=1.0)
                mask, drawn = torch.from_numpy(own.action_mask), torch.from_numpy(noise)
                slots = blind.sample(0 * drawn, mask, drawn)[0, 0].numpy(force=True)
            else:
                slots = player.act(player.look(own), noise).actions[0, 0]
            actions[name] = self._codec.action(name, slots)
        return actions

    @one_thread()
    def value(self, observations: ByAgent) -> dict[Any, float]:
        """Each seat's estimate of its discounted return, against the opponents that it trained with."""
        view, values = self._codec.view(observations, {}), {}
        for name in observations:
            player, own = self._seated(view, name)
            if player is None:
                raise InputError("The random bot has no values.")
            values[name] = float(value(player.policy, player.look(own))[0, 0])
        return values

    def _seated(self, view: View, name: Any) -> tuple[Player | None, View]:
        seat, characters = self._codec.place(name), self._characters
        if characters is None and self._game.characters and ELEMENT not in view.observations:
            raise InputError("Say who is playing first: policy.reset(characters=[first, second]).")
        pair = np.zeros(2, int) if characters is None else characters[[seat, 1 - seat]]
        member, graph_rows = self._members[self._drawn[seat]], np.zeros((1, 2, self.spec.state_size))
        graph_rows[0, 0, : len(member.row)] = member.row
        own = seat_view(self.spec, view, np.array([0]), np.array([seat]), pair[None], graph_rows)
        return None if member.kind == "scripted" else Player(self._network(self._drawn[seat]), 1, 1), own


def character_ids(characters: Sequence[str], known: Sequence[str]) -> np.ndarray:
    if isinstance(characters, str) or len(characters) != 2:
        raise InputError(f"characters must be a name for each of the two seats, not {characters!r:.60}.")
    for name in set(characters) - set(known):
        raise unknown("character", str(name), known)
    return np.array([known.index(name) for name in characters])

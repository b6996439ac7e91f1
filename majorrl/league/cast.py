"""A worker's copies of the members: what each does in a seat."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from jaxtyping import Float

from majorrl.league.games import Booking
from majorrl.league.members import Member, refit
from majorrl.league.task import LeagueTask
from majorrl.networks import restore_policy
from majorrl.plan import call
from majorrl.rollout.acting import scene_of
from majorrl.rollout.trajectory import Sight
from majorrl_envs.chance import uniforms
from majorrl_envs.contract import View
from majorrl_policies.actions import ActionDistribution
from majorrl_policies.base import TeamPolicy
from majorrl_policies.contender import Contender

CACHED_NETWORKS = 128


class Cast:
    members: tuple[Member, ...] = ()

    def __init__(self, task: LeagueTask) -> None:
        self.task, self.spec, self.ids = task, task.spec(), task.ids
        self._networks: OrderedDict[str, TeamPolicy] = OrderedDict()
        self._blind = ActionDistribution(self.spec.choices, self.spec.continuous, max_deviation=1.0)

    def book(self, booking: Booking, live: TeamPolicy | None) -> None:
        """With `live`, the live members play as it does, and not as when their last round ended."""
        self._fetch, self._live, self.members = booking.weights, live, booking.members
        # Members who share weights share a pass through them.
        sources = [
            ("live" if live and one.kind == "live" else one.sha256, one.kind == "scripted" and one.name)
            for one in self.members
        ]
        self.sources = np.array([sources.index(source) for source in sources])
        self.rows = np.array([one.row or (0.0,) * self.spec.state_size for one in self.members])

    def network(self, member: Member) -> Contender:
        if self._live and member.kind == "live":
            network = self._live
        else:
            assert member.sha256
            if member.sha256 not in self._networks:
                weights = refit(self._fetch[member.sha256](), member.ids, self.ids)
                self._networks[member.sha256] = restore_policy(
                    self.spec, self.task.config, self.task.encoder, weights
                )
                if len(self._networks) > CACHED_NETWORKS:
                    self._networks.popitem(last=False)
            self._networks.move_to_end(member.sha256)
            network = self._networks[member.sha256]
        assert isinstance(network, Contender)
        return network

    def script(self, member: Member) -> Callable[[Any, Any], Any]:
        """A fresh one of the user's bots, for one game."""
        factory = self.task.bots[member.name]
        assert factory
        bot: Callable[[Any, Any], Any] = call("bot", factory)
        return bot

    @torch.inference_mode()
    def parameters(self, member: Member, view: View) -> torch.Tensor:
        """Of the action's distribution. Those of `random` and `first` are all zero."""
        if member.kind == "scripted":
            return torch.zeros(len(view.present), 1, self._blind.size)
        network, memory = self.network(member), np.empty((len(view.present), 0, 0), np.float32)
        sight = Sight(view.observations, view.present, view.acting, view.action_mask, view.state, memory)
        parameters: torch.Tensor = network.actor_head(network.recall(scene_of(sight, network)))
        return parameters

    @torch.inference_mode()
    def act(self, member: Member, view: View, noise: torch.Tensor) -> Float[np.ndarray, "row slot"]:
        is_scripted = member.kind == "scripted"
        distribution = self._blind if is_scripted else self.network(member).distribution
        noise = noise * 0 if is_scripted and member.name == "first" else noise
        return distribution.sample(self.parameters(member, view), torch.from_numpy(view.action_mask), noise)[
            :, 0
        ].numpy()

    def noise(self, keys: np.ndarray) -> torch.Tensor:
        """As `draw_noise` gives, from a key for each row."""
        shares, options = torch.from_numpy(uniforms(keys, self._blind.size))[:, None], self._blind.options
        gumbel, normal = -(-shares[..., :options].log()).log(), torch.special.ndtri(shares[..., options:])
        return torch.cat([gumbel, normal], dim=2).float()

    def shares(self, member: Member, view: View) -> Float[np.ndarray, "row option"]:
        """The probabilities of a game's one choice."""
        if member.name == "first" and member.kind == "scripted":
            first: np.ndarray = np.eye(self._blind.options)[view.action_mask[:, 0].argmax(1)]
            return first
        (logits,) = self._blind.logits(self.parameters(member, view), torch.from_numpy(view.action_mask))
        return logits[:, 0].double().softmax(1).numpy()

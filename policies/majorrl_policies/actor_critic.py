"""Actors that each see one agent's observation, beside a central critic: MAPPO, HAPPO and MAT-Dec."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import torch
from jaxtyping import Bool
from torch import Tensor, nn

from majorrl_policies.actions import ActionDistribution, Actions, Mask, Parameters
from majorrl_policies.base import Actor, Decision, Scene, States, TeamPolicy, Values
from majorrl_policies.critics import Critic, StateCritic
from majorrl_policies.encoders import Flags, LocalEncoder, Observations
from majorrl_policies.layers import Tokens, head
from majorrl_policies.memory import Recurrence
from majorrl_policies.moments import RunningMoments


class LocalActor(Actor):
    """One network for the `agents` that share it."""

    encoder: LocalEncoder

    def __init__(
        self,
        agents: slice,
        encoder: LocalEncoder,
        distribution: ActionDistribution,
        used_slots: Bool[Tensor, "agent slot"],
        width: int,
        recurrent: bool,
    ) -> None:
        super().__init__()
        self.agents, self.encoder, self.distribution = agents, encoder, distribution
        self.recurrence = Recurrence(width, agents) if recurrent else None
        self.head = head(width, distribution.size)
        self.register_buffer("used_slots", used_slots, persistent=False)

    def recall(self, scene: Scene) -> Tokens:
        latents = scene.encode(self.encoder)
        return latents if self.recurrence is None else self.recurrence(latents, scene.present, scene.memory)

    def act(self, latents: Tokens, acting: Flags, mask: Mask, noise: Parameters) -> Decision:
        parameters = self.head(latents)
        actions = self.distribution.sample(parameters, mask, noise) * self.used_slots
        return Decision(actions, self.distribution.score(parameters, mask, actions)[0])

    def score(self, decoded: Tokens, mask: Mask, actions: Actions) -> tuple[Actions, Actions]:
        return self.distribution.score(self.head(decoded), mask, actions)


class SideBySide(nn.ModuleList):
    """The actors' encoders as one encoder of the team."""

    def __init__(self, actors: Sequence[LocalActor]) -> None:
        super().__init__(actor.encoder for actor in actors)
        self.shares = [actor.agents for actor in actors]

    def forward(self, observations: Observations, present: Flags) -> Tokens:
        pairs = zip(self, self.shares, strict=True)
        return _join(encoder(_own(observations, agents), present[:, agents]) for encoder, agents in pairs)


class ActorCritic(TeamPolicy):
    """One actor that the team shares, or one for each agent."""

    def __init__(self, actors: Sequence[LocalActor], critic: Critic) -> None:
        super().__init__()
        self.actors, self.critic = actors, critic
        self.actor = nn.ModuleList(actors)
        self.value_scale = RunningMoments()
        self.register_buffer("used_slots", torch.cat([one.used_slots for one in actors]), persistent=False)
        for module in self.modules():
            if isinstance(module, Recurrence):
                self.memory_shape = (len(self.used_slots) + 1, module.cell.hidden_size)

    # Properties, so that the actors' weights are not listed a second time.
    @cached_property
    def encoder(self) -> SideBySide:  # type: ignore[override]
        return SideBySide(self.actors)

    @property
    def distribution(self) -> ActionDistribution:  # type: ignore[override]
        """For the layout of actions, which all the actors share."""
        return self.actors[0].distribution

    def recall(self, scene: Scene) -> Tokens:
        latents = scene.encode(self.encoder)
        if not any(self.memory_shape):
            return latents
        return _join(
            actor.recurrence(latents[:, actor.agents], scene.present[:, actor.agents], scene.memory)
            for actor in self.actors
            if actor.recurrence is not None
        )

    def act(self, latents: Tokens, acting: Flags, mask: Mask, noise: Parameters) -> Decision:
        inputs = (latents, acting, mask, noise)
        decisions = (actor.act(*(part[:, actor.agents] for part in inputs)) for actor in self.actors)
        return Decision(*map(_join, zip(*decisions, strict=True)))

    def score(self, decoded: Tokens, mask: Mask, actions: Actions) -> tuple[Actions, Actions]:
        inputs = (decoded, mask, actions)
        scores = (actor.score(*(part[:, actor.agents] for part in inputs)) for actor in self.actors)
        log_probs, entropies = map(_join, zip(*scores, strict=True))
        return log_probs, entropies

    def scaled_values(self, scene: Scene) -> Values:
        if isinstance(self.critic, StateCritic) and not scene.state.shape[1]:
            return self.critic.guess(scene.encode(self.encoder))
        values: Tensor = self.critic(scene)
        return values

    def reduce(self, observations: Observations) -> Observations:
        return self.actors[0].encoder.observer.parts.reduce(observations)

    def update_moments(self, observations: Observations, present: Flags, state: States) -> None:
        for actor in self.actors:
            actor.encoder.observer.parts.observe(_own(observations, actor.agents), present[:, actor.agents])
        self.critic.observe(observations, present, state)


def _own(observations: Observations, agents: slice) -> Observations:
    return {name: part[:, agents] for name, part in observations.items()}


def _join(shares: Iterable[Tensor]) -> Tensor:
    first, *others = shares
    return torch.cat([first, *others], dim=1) if others else first

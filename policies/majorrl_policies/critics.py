"""Critics that share nothing with the actors."""

from abc import abstractmethod

import torch
from torch import Tensor, nn

from majorrl_policies.base import Scene, States, Values
from majorrl_policies.encoders import CustomParts, Flags, Observations, Parts, VectorEncoder
from majorrl_policies.layers import Tokens, dense, head
from majorrl_policies.mat import TeamEncoder
from majorrl_policies.memory import Recurrence


class Critic(nn.Module):
    """Calling one on a scene gives each agent's estimate of the team's scaled value."""

    @abstractmethod
    def observe(self, observations: Observations, present: Flags, state: States) -> None:
        """Update the normalisers."""


class AttentionCritic(Critic):
    """MAT's encoder and value head."""

    def __init__(self, encoder: TeamEncoder, width: int) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head(width, 1)

    def forward(self, scene: Scene) -> Values:
        values: Tensor = self.head(scene.encode(self.encoder))
        return values.squeeze(2)

    def observe(self, observations: Observations, present: Flags, state: States) -> None:
        self.encoder.observer.parts.observe(observations, present)


class JointEncoder(nn.Module):
    """One token from the observations of all who are present, side by side."""

    def __init__(self, parts: Parts | CustomParts, agents: int, width: int, blocks: int) -> None:
        super().__init__()
        self.parts, self.layers = parts, dense(agents * (parts.size + 1), width, blocks)

    def forward(self, observations: Observations, present: Flags) -> Tokens:
        flags = present[..., None].float()
        features = torch.cat([*self.parts(observations, present), flags], dim=2) * flags
        token: Tensor = self.layers(features.flatten(1)[:, None])
        return token


class JointCritic(Critic):
    """One value from all the observations."""

    def __init__(self, encoder: JointEncoder, width: int, recurrence: Recurrence | None) -> None:
        super().__init__()
        self.encoder, self.recurrence, self.head = encoder, recurrence, head(width, 1)

    def forward(self, scene: Scene) -> Values:
        team = scene.encode(self.encoder)
        if self.recurrence is not None:
            team = self.recurrence(team, scene.present.any(1, keepdim=True), scene.memory)
        values: Tensor = self.head(team)
        return values.squeeze(2).expand_as(scene.present)

    def observe(self, observations: Observations, present: Flags, state: States) -> None:
        self.encoder.parts.observe(observations, present)


class StateCritic(Critic):
    """One value from the global state, which leaves nothing to remember."""

    def __init__(self, size: int, width: int, blocks: int) -> None:
        super().__init__()
        self.moments = VectorEncoder((size,))
        self.network = nn.Sequential(dense(size, width, blocks), head(width, 1))
        self.stand_in = head(width, 1)

    def forward(self, scene: Scene) -> Values:
        values: Tensor = self.network(self.moments(scene.state[:, None]))
        return values.squeeze(2).expand_as(scene.present)

    def guess(self, latents: Tokens) -> Values:
        """From the actors' latents, for a trained policy whose caller has no state to give."""
        values: Tensor = self.stand_in(latents.detach())
        return values.squeeze(2)

    def observe(self, observations: Observations, present: Flags, state: States) -> None:
        self.moments.update(state)

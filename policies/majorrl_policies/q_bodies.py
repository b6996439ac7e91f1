"""What a Q-network makes of an observation, before its last layer."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from majorrl_policies.contender import Body, Conditioned
from majorrl_policies.encoders import CustomParts, Flags, Observations, Parts
from majorrl_policies.layers import Tokens, dense


class Reading(Body):
    """The parts that are `read`, beside the agent's identity, through some dense layers.

    With no layers it is the Nature DQN's body, whose image encoder ends in the one hidden layer.
    """

    identity: Tensor

    def __init__(
        self, parts: Parts | CustomParts, read: Sequence[str], identity: Tensor, width: int, layers: int
    ) -> None:
        super().__init__()
        self.parts, self.read = parts, read
        self.register_buffer("identity", identity, persistent=False)
        self.layers = dense(parts.size + identity.shape[1], width, layers) if layers else nn.ReLU()

    def forward(self, observations: Observations, present: Flags) -> Tokens:
        features = self.parts(self._own(observations), present)
        if self.identity.numel():
            features.append(self.identity.expand(present.shape[0], -1, -1))
        latents: Tensor = self.layers(features[0] if len(features) == 1 else torch.cat(features, dim=2))
        return latents

    def reduce(self, observations: Observations) -> Observations:
        return {**observations, **self.parts.reduce(self._own(observations))}

    def observe(self, observations: Observations, present: Flags) -> None:
        self.parts.observe(observations, present)

    def _own(self, observations: Observations) -> Observations:
        return {name: observations[name] for name in self.read}


class Fighting(Body):
    """A fighter's mobile encoder, and some dense layers."""

    def __init__(self, encoder: Conditioned, width: int, layers: int) -> None:
        super().__init__()
        self.encoder, self.layers = encoder, dense(width, width, layers)

    def forward(self, observations: Observations, present: Flags) -> Tokens:
        latents: Tensor = self.layers(self.encoder(observations, present))
        return latents

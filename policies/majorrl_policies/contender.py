"""One player of a game, conditioned on its character and, for NeuPL, on its row of the interaction graph."""

from collections.abc import Sequence

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from majorrl_policies import ELEMENT, GRAPH_ROW
from majorrl_policies.actions import ActionDistribution, Actions, Mask, Parameters
from majorrl_policies.base import Decision, Scene, States, TeamPolicy, Values
from majorrl_policies.encoders import CustomParts, Flags, Observations, Parts
from majorrl_policies.layers import BEFORE_ACTIVATION, ExactLinear, Tokens, linear
from majorrl_policies.moments import RunningMoments

ID_WIDTH = 8

Rows = Float[Tensor, "batch agent row channel"]


class Ids(nn.Module):
    """A table for each column of ids. With stacked frames the columns repeat.

    A league finds these tables by their names, `ids.COLUMN.weight`, to fit them to a patched game.
    """

    def __init__(self, counts: Sequence[int], width: int = ID_WIDTH) -> None:
        super().__init__()
        self.ids = nn.ModuleList(nn.Embedding(count, width) for count in counts)

    def forward(self, ids: Float[Tensor, "*batch column"]) -> Float[Tensor, "*batch channel"]:
        columns = enumerate(ids.long().unbind(-1))
        return torch.cat([self.ids[place % len(self.ids)](column) for place, column in columns], dim=-1)


class Body(nn.Module):
    """Calling one on observations gives features that are not yet conditioned."""

    def reduce(self, observations: Observations) -> Observations:
        return observations

    def observe(self, observations: Observations, present: Flags) -> None:
        """Update the normalisers."""


class PlainBody(Body):
    """For any game: our usual encoders of the parts that are `read`, beside both players' characters."""

    def __init__(self, parts: Parts | CustomParts, read: Sequence[str], ids: Ids | None, width: int) -> None:
        super().__init__()
        self.parts, self.read, self.element = parts, read, ids
        first = linear(parts.size + (2 * len(ids.ids) * ID_WIDTH if ids else 0), width, BEFORE_ACTIVATION)
        self.layers = nn.Sequential(first, nn.ReLU(), linear(width, width, BEFORE_ACTIVATION))

    def forward(self, observations: Observations, present: Flags) -> Tokens:
        features = self.parts({name: observations[name] for name in self.read}, present)
        if self.element:
            features.append(self.element(observations[ELEMENT]).flatten(2))
        joined: Tensor = self.layers(torch.cat(features, dim=2))
        return joined

    def reduce(self, observations: Observations) -> Observations:
        return {**observations, **self.parts.reduce(observations)}

    def observe(self, observations: Observations, present: Flags) -> None:
        self.parts.observe(observations, present)


class Conditioned(nn.Module):
    """The observer's character and row each scale and shift a body's features. All characters begin alike."""

    def __init__(self, body: Body, characters: int, row_size: int, width: int) -> None:
        super().__init__()
        self.body, self.norm = body, nn.LayerNorm(width, elementwise_affine=False)
        self.character = Ids([characters], 2 * width) if characters else None
        self.row = linear(row_size, 2 * width, gain=(2 * width) ** 0.5 / 2) if row_size else None
        for table in self.character.parameters() if self.character else ():
            nn.init.zeros_(table)

    def forward(self, observations: Observations, present: Flags) -> Tokens:
        features: Tensor = self.norm(self.body(observations, present))
        conditions = [self.character(observations[ELEMENT][:, :, 0, :1])] if self.character else []
        conditions += [self.row(observations[GRAPH_ROW])] if self.row else []
        for condition in conditions:
            scale, shift = condition.chunk(2, dim=2)
            features = torch.addcmul(shift, features, 1 + scale)
        return features.relu()


class Contender(TeamPolicy):
    """One encoder serves the actor, which also reads its mask, and the critic, which also reads any state."""

    encoder: Conditioned

    def __init__(
        self,
        encoder: Conditioned,
        distribution: ActionDistribution,
        used_slots: Bool[Tensor, "agent slot"],
        state_size: int,
        width: int,
    ) -> None:
        super().__init__()
        self.encoder, self.distribution = encoder, distribution
        self.action_mask = linear(distribution.options, width) if distribution.options else None
        self.opponent = linear(state_size, width, gain=width**0.5 / 2) if state_size else None
        self.actor_head, self.value_head = _head(width, distribution.size), _head(width, 1)
        self.value_scale = RunningMoments()
        self.register_buffer("used_slots", used_slots, persistent=False)

    def recall(self, scene: Scene) -> Tokens:
        latents = scene.encode(self.encoder)
        return latents + self.action_mask(scene.mask.float()) if self.action_mask else latents

    def act(self, latents: Tokens, acting: Flags, mask: Mask, noise: Parameters) -> Decision:
        parameters = self.actor_head(latents)
        actions = self.distribution.sample(parameters, mask, noise)
        return Decision(actions, self.distribution.score(parameters, mask, actions)[0])

    def score(self, decoded: Tokens, mask: Mask, actions: Actions) -> tuple[Actions, Actions]:
        return self.distribution.score(self.actor_head(decoded), mask, actions)

    def shares(self, decoded: Tokens, mask: Mask) -> list[Float[Tensor, "batch agent option"]]:
        """Each choice's probabilities."""
        return [logits.softmax(2) for logits in self.distribution.logits(self.actor_head(decoded), mask)]

    def scaled_values(self, scene: Scene) -> Values:
        latents = scene.encode(self.encoder)
        if self.opponent:
            latents = latents + self.opponent(scene.state[:, None])
        values: Tensor = self.value_head(latents)
        return values.squeeze(2)

    def reduce(self, observations: Observations) -> Observations:
        return self.encoder.body.reduce(observations)

    def update_moments(self, observations: Observations, present: Flags, state: States) -> None:
        self.encoder.body.observe(observations, present)


def _head(width: int, outputs: int) -> nn.Sequential:
    hidden = linear(width, width // 2, BEFORE_ACTIVATION)
    return nn.Sequential(hidden, nn.ReLU(), linear(width // 2, outputs, kind=ExactLinear))

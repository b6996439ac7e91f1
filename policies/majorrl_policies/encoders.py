"""From an agent's observation to one token."""

from collections.abc import Callable, Mapping

import torch
from jaxtyping import Bool, Float, Shaped
from torch import Tensor, nn

from majorrl_policies.images import ImageEncoder
from majorrl_policies.layers import embedding
from majorrl_policies.moments import RunningMoments

Observations = Mapping[str, Shaped[Tensor, "batch agent ..."]]

OUTLIER = 10.0  # standard deviations
MOMENT_IMAGES = 256  # of a batch are enough to follow the mean image


class VectorEncoder(RunningMoments):
    def forward(self, values: Tensor) -> Tensor:
        return super().forward(values).clamp(-OUTLIER, OUTLIER)


class ObservationEncoder(nn.Module):
    """Joins the parts of an observation with the agent's identity. Parts of three axes are images."""

    identity: Tensor

    def __init__(
        self,
        shapes: Mapping[str, tuple[int, ...]],
        agents: int,
        width: int,
        image_encoder: Callable[[tuple[int, ...]], ImageEncoder],
    ) -> None:
        super().__init__()
        self.names = sorted(shapes)
        self.parts = nn.ModuleList()
        # Two columns at least: the input norm removes a mean and a scale, which two constants preserve.
        self.register_buffer("identity", torch.eye(agents, max(agents, 2)), persistent=False)
        features = self.identity.shape[1]
        for shape in (shapes[name] for name in self.names):
            is_image = len(shape) == 3
            self.parts.append(image_encoder(shape) if is_image else VectorEncoder(*shape))
            features += width if is_image else shape[0]
        self.embed = nn.Sequential(nn.LayerNorm(features), *embedding(features, width))

    def forward(self, observations: Observations) -> Float[Tensor, "batch agent width"]:
        features = [part(observations[name]) for name, part in zip(self.names, self.parts, strict=True)]
        identity = self.identity.expand(len(features[0]), -1, -1)
        tokens: Tensor = self.embed(torch.cat([*features, identity], dim=2))
        return tokens

    def reduce(self, observations: Observations) -> dict[str, Tensor]:
        """Observations that encode the same, with nothing that would go unread: cheaper to keep and send."""
        return {
            name: part.reduce(observations[name]) if isinstance(part, ImageEncoder) else observations[name]
            for name, part in zip(self.names, self.parts, strict=True)
        }

    def update_moments(self, observations: Observations, present: Bool[Tensor, "batch agent"]) -> None:
        seen = present.flatten().nonzero()[:, 0]
        for name, part in zip(self.names, self.parts, strict=True):
            rows = observations[name].flatten(0, 1)
            if isinstance(part, VectorEncoder):
                part.update(rows.index_select(0, seen))
            elif isinstance(part, ImageEncoder) and len(seen):
                sample = torch.linspace(0, len(seen) - 1, MOMENT_IMAGES, dtype=torch.float64).long()
                part.update(rows.index_select(0, seen[sample]))

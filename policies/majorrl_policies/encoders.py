"""From an agent's observation to one token."""

import math
from collections.abc import Callable, Collection, Mapping

import torch
from jaxtyping import Bool, Float, Shaped
from torch import Tensor, nn

from majorrl_policies.images import ImageEncoder
from majorrl_policies.layers import dense, embedding
from majorrl_policies.moments import RunningMoments

Observations = Mapping[str, Shaped[Tensor, "batch agent ..."]]
Flags = Bool[Tensor, "batch agent"]
Shapes = dict[str, tuple[int, ...]]

OUTLIER = 10.0  # standard deviations


class VectorEncoder(RunningMoments):
    """Standardises numbers. Given `agents`, each has its own moments: their columns mean different things."""

    def __init__(self, shape: tuple[int, ...], agents: int | None = None) -> None:
        self.size = math.prod(shape)
        super().__init__(self.size, groups=agents)

    def forward(self, values: Float[Tensor, "batch agent ..."]) -> Float[Tensor, "batch agent size"]:
        return super().forward(values.flatten(2)).clamp(-OUTLIER, OUTLIER)

    def observe(self, values: Float[Tensor, "batch agent ..."], present: Flags) -> None:
        if self.count.ndim:
            for agent, seen in enumerate(present.T):
                self.update(values[seen, agent].flatten(1), agent)
        else:
            self.update(values[present].flatten(1))


class Parts(nn.ModuleList):
    """Our encoder for each part of an observation."""

    def __init__(self, encoders: Mapping[str, VectorEncoder | ImageEncoder]) -> None:
        super().__init__(encoders.values())
        self.encoders = encoders
        self.size = sum(encoder.size for encoder in encoders.values())

    def forward(self, observations: Observations, present: Flags) -> list[Float[Tensor, "batch agent _"]]:
        return [encoder(observations[name]) for name, encoder in self.encoders.items()]

    def reduce(self, observations: Observations) -> Observations:
        return {
            name: part.reduce(observations[name]) if isinstance(part, ImageEncoder) else observations[name]
            for name, part in self.encoders.items()
        }

    def observe(self, observations: Observations, present: Flags) -> None:
        for name, encoder in self.encoders.items():
            encoder.observe(observations[name], present)


class CustomParts(nn.Module):
    """The user's network for a whole observation. It gets a row an agent, and images as torch has them."""

    def __init__(self, build: Callable[[Shapes], nn.Module], shapes: Shapes, images: Collection[str]) -> None:
        super().__init__()
        self.images = images
        sample = self._rows({name: torch.zeros(2, *shape) for name, shape in shapes.items()})
        network = build({name: tuple(rows.shape[1:]) for name, rows in sample.items()})
        if not isinstance(network, nn.Module):
            raise EncoderError(f"must return a torch.nn.Module, not {type(network).__name__}")
        # Dropout would spoil PPO's ratios, and batch norm would let one agent's row change another's.
        self.network = network.eval()
        with torch.no_grad():  # or a layer that keeps its last result could not be copied
            features = self.network(sample)
        if not isinstance(features, Tensor) or features.ndim != 2 or len(features) != 2:
            found = tuple(features.shape) if isinstance(features, Tensor) else type(features).__name__
            raise EncoderError(f"must turn 2 rows into a tensor of shape (2, features), not {found}")
        self.size = features.shape[1]

    def forward(self, observations: Observations, present: Flags) -> list[Float[Tensor, "batch agent _"]]:
        """An absent agent's row is no observation, and the network might well make NaN of it."""
        if torch.compiler.is_exporting():  # a file's shapes cannot follow who is present
            rows = self._rows({name: part.flatten(0, 1) for name, part in observations.items()})
            everyone = self.network(rows).float().view(*present.shape, self.size)
            return [torch.where(present[..., None], everyone, 0)]
        features = torch.zeros(*present.shape, self.size, device=present.device)
        if present.any():
            rows = self._rows({name: part[present] for name, part in observations.items()})
            features[present] = self.network(rows).float()
        return [features]

    def reduce(self, observations: Observations) -> Observations:
        return observations

    def observe(self, observations: Observations, present: Flags) -> None:
        """The user's network gets its numbers as they are."""

    def _rows(self, rows: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return {
            name: part.permute(0, 3, 1, 2).contiguous() / 255 if name in self.images else part
            for name, part in rows.items()
        }


class EncoderError(Exception):
    """The user's encoder does not fit. The message says what it must do."""


class ObservationEncoder(nn.Module):
    """Joins the parts of an observation with the agent's identity."""

    identity: Tensor

    def __init__(self, parts: Parts | CustomParts, agents: int, width: int, identity: float = 1.0) -> None:
        super().__init__()
        self.parts = parts
        # Two columns at least: the input norm removes a mean and a scale, which two constants preserve.
        self.register_buffer("identity", identity * torch.eye(agents, max(agents, 2)), persistent=False)
        features = parts.size + self.identity.shape[1]
        self.embed = nn.Sequential(nn.LayerNorm(features), *embedding(features, width))

    def forward(self, observations: Observations, present: Flags) -> Float[Tensor, "batch agent width"]:
        features = self.parts(observations, present)
        identity = self.identity.expand(features[0].shape[0], -1, -1)
        tokens: Tensor = self.embed(torch.cat([*features, identity], dim=2))
        return tokens


class LocalEncoder(nn.Module):
    """Each agent's latent from its own observation alone."""

    def __init__(self, observer: ObservationEncoder, width: int, blocks: int) -> None:
        super().__init__()
        self.observer = observer
        self.layers = dense(width, width, blocks - 1)

    def forward(self, observations: Observations, present: Flags) -> Float[Tensor, "batch agent width"]:
        latents: Tensor = self.layers(self.observer(observations, present))
        return latents

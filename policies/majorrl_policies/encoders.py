"""From an agent's observation to one token."""

from collections.abc import Mapping

import torch
from jaxtyping import Bool, Float, Shaped, UInt8
from torch import Tensor, nn

from majorrl_policies.layers import BEFORE_ACTIVATION, embedding, linear
from majorrl_policies.moments import RunningMoments

Observations = Mapping[str, Shaped[Tensor, "batch agent ..."]]

CONVOLUTIONS = ((32, 8, 4), (64, 4, 2), (64, 3, 1))  # DQN's: channels, kernel, stride
OUTLIER = 10.0  # standard deviations


def _reach(pixels: int) -> tuple[int, int]:
    """Along one side of an image: the cells that the convolutions give, and the pixels that they read."""
    cells = pixels
    for _, kernel, stride in CONVOLUTIONS:
        cells = (cells - kernel) // stride + 1
    read = cells
    for _, kernel, stride in reversed(CONVOLUTIONS):
        read = (read - 1) * stride + kernel
    return cells, read


class ImageEncoder(nn.Module):
    """DQN's three convolutions, computed in `dtype`."""

    def __init__(self, shape: tuple[int, ...], width: int, dtype: torch.dtype) -> None:
        super().__init__()
        (cell_rows, self.rows), (cell_columns, self.columns) = _reach(shape[0]), _reach(shape[1])
        if min(cell_rows, cell_columns) < 1:
            raise ValueError(f"An image of shape {shape} is too small: each side needs 36 pixels.")
        self.dtype = dtype
        self.convolutions = nn.Sequential()
        inputs = shape[2]
        for channels, kernel, stride in CONVOLUTIONS:
            convolution = nn.Conv2d(inputs, channels, kernel, stride)
            nn.init.orthogonal_(convolution.weight, BEFORE_ACTIVATION)
            convolution.bias = nn.Parameter(torch.zeros(channels))
            self.convolutions.extend([convolution, nn.ReLU(inplace=True)])
            inputs = channels
        self.output = linear(inputs * cell_rows * cell_columns, width, gain=1.0)

    def forward(
        self, images: UInt8[Tensor, "batch agent row column channel"]
    ) -> Float[Tensor, "batch agent width"]:
        # The last rows and columns never reach the output, and cropping them saves a tenth of the work.
        pixels = images.flatten(0, 1)[:, : self.rows, : self.columns].to(self.dtype).sub_(128).div_(64)
        with torch.autocast(images.device.type, self.dtype, enabled=self.dtype != torch.float32):
            cells = self.convolutions(pixels.permute(0, 3, 1, 2))
            features: Tensor = self.output(cells.permute(0, 2, 3, 1).flatten(1))
        return features.float().view(*images.shape[:2], -1)


class VectorEncoder(RunningMoments):
    def forward(self, values: Tensor) -> Tensor:
        return super().forward(values).clamp(-OUTLIER, OUTLIER)


class ObservationEncoder(nn.Module):
    """Joins the parts of an observation with the agent's identity. Parts of three axes are images."""

    identity: Tensor

    def __init__(
        self, shapes: Mapping[str, tuple[int, ...]], agents: int, width: int, image_dtype: torch.dtype
    ) -> None:
        super().__init__()
        self.names = sorted(shapes)
        self.parts = nn.ModuleList()
        # Two columns at least: the input norm removes a mean and a scale, which two constants preserve.
        self.register_buffer("identity", torch.eye(agents, max(agents, 2)), persistent=False)
        features = self.identity.shape[1]
        for shape in map(shapes.__getitem__, self.names):
            is_image = len(shape) == 3
            self.parts.append(ImageEncoder(shape, width, image_dtype) if is_image else VectorEncoder(*shape))
            features += width if is_image else shape[0]
        self.embed = nn.Sequential(nn.LayerNorm(features), *embedding(features, width))

    def forward(self, observations: Observations) -> Float[Tensor, "batch agent width"]:
        features = [part(observations[name]) for name, part in zip(self.names, self.parts, strict=True)]
        identity = self.identity.expand(len(features[0]), -1, -1)
        tokens: Tensor = self.embed(torch.cat([*features, identity], dim=2))
        return tokens

    def update_moments(self, observations: Observations, present: Bool[Tensor, "batch agent"]) -> None:
        for name, part in zip(self.names, self.parts, strict=True):
            if isinstance(part, VectorEncoder):
                part.update(observations[name][present])

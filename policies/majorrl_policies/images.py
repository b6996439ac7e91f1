"""Encoders for camera images."""

import math
from abc import abstractmethod

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float, UInt8
from torch import Tensor, nn

from majorrl_policies import PATCH, THUMBNAIL_SHRINK, TILE
from majorrl_policies.layers import BEFORE_ACTIVATION, linear
from majorrl_policies.moments import RunningMoments

Images = UInt8[Tensor, "image row column channel"]

# DQN's: channels, kernel, stride
CONVOLUTIONS: tuple[tuple[int, int, int], ...] = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
FEW_CHANNELS = 16
SMALL_CHANNELS = 16  # of the convolutions for an image too small for DQN's
SMALL_CELLS = 10  # on the longer side, after them
TILE_CHANNELS = 32
THUMBNAIL_HIDDEN = 128
MOMENT_IMAGES = 256  # of a batch are enough to follow the mean image


class ImageEncoder(nn.Module):
    """Runs `network` on an image's difference from the mean image, in `dtype`.

    Frames of one scene are mostly alike. Left in, their common part drowns the rest.
    """

    def __init__(self, kept: tuple[int, ...], network: nn.Module, width: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.kept, self.network, self.size, self.dtype = kept, network, width, dtype
        self.moments = RunningMoments(*kept)
        self.moments.mean.fill_(128)
        self.moments.variance.fill_(64**2)

    @abstractmethod
    def shrink(self, images: Images) -> Images: ...

    def reduce(
        self, images: UInt8[Tensor, "*batch row column channel"]
    ) -> UInt8[Tensor, "*batch kept_row kept_column channel"]:
        """Only what the network reads. Images that have been reduced already pass as they are."""
        if images.shape[-3:-1] == self.kept[:2]:
            return images
        return self.shrink(images.flatten(0, -4)).reshape(
            *images.shape[:-3], *self.kept[:2], images.shape[-1]
        )

    def forward(
        self, images: UInt8[Tensor, "batch agent row column channel"]
    ) -> Float[Tensor, "batch agent width"]:
        # One scale for all pixels, as those of an empty sky never vary.
        scale = (self.moments.variance.mean() + 1).rsqrt()
        pixels = self.reduce(images.flatten(0, 1)).to(self.dtype)
        pixels = pixels.sub_(self.moments.mean.to(self.dtype)).mul_(scale)
        with torch.autocast(images.device.type, self.dtype, enabled=self.dtype != torch.float32):
            features: Tensor = self.network(pixels)
        return features.float().view(*images.shape[:2], -1)

    def observe(
        self, images: UInt8[Tensor, "batch agent row column channel"], present: Bool[Tensor, "batch agent"]
    ) -> None:
        if len(seen := present.nonzero()):
            sample = seen[torch.linspace(0, len(seen) - 1, MOMENT_IMAGES, dtype=torch.float64).long()]
            self.moments.update(self.reduce(images[sample[:, 0], sample[:, 1]]).float())


class ConvolutionalEncoder(ImageEncoder):
    """DQN's three convolutions, as in the MAJOR paper. An image too small for them gets 3 x 3 ones."""

    def __init__(self, shape: tuple[int, ...], width: int, dtype: torch.dtype, by_cell: bool = False) -> None:
        """`by_cell` flattens the features as they lie in memory, which is faster."""
        (cell_rows, rows), (cell_columns, columns) = _reach(shape[0]), _reach(shape[1])
        layers, padding = CONVOLUTIONS, 0
        if min(cell_rows, cell_columns) < 1:
            rows, columns = shape[:2]
            halvings = max(0, math.ceil(math.log2(max(rows, columns) / SMALL_CELLS)))
            layers, padding = ((SMALL_CHANNELS, 3, 2),) * halvings + ((SMALL_CHANNELS, 3, 1),), 1
            cell_rows, cell_columns = (math.ceil(side / 2**halvings) for side in (rows, columns))
        network = nn.Sequential(nn.Identity())  # stored weights are named by their places
        inputs = shape[2]
        for channels, kernel, stride in layers:
            convolution = _Convolution(inputs, channels, kernel, stride, padding)
            nn.init.orthogonal_(convolution.weight, BEFORE_ACTIVATION)
            convolution.bias = nn.Parameter(torch.zeros(channels))
            network.extend([convolution, nn.ReLU()])
            inputs = channels
        network.extend(
            [
                nn.Flatten() if by_cell else _ByPlane(),
                linear(inputs * cell_rows * cell_columns, width, gain=1.0),
            ]
        )
        super().__init__((rows, columns, shape[2]), network, width, dtype)

    def shrink(self, images: Images) -> Images:
        # The last rows and columns never reach the output, and leaving them out saves a tenth of the work.
        return images[:, : self.kept[0], : self.kept[1]]


class TileEncoder(ImageEncoder):
    """Two convolutions whose windows do not overlap: over patches of pixels, then over tiles of patches.

    An image is kept as a row for each patch, tile after tile, so each convolution is one matrix product.
    """

    def __init__(self, shape: tuple[int, ...], width: int, dtype: torch.dtype) -> None:
        self.tiles = [math.ceil(side / (TILE * PATCH)) for side in shape[:2]]
        count = math.prod(self.tiles)
        network = nn.Sequential(nn.Flatten(2), linear(PATCH**2 * shape[2], TILE_CHANNELS, BEFORE_ACTIVATION))
        network.extend([nn.ReLU(), nn.Unflatten(1, (count, TILE**2)), nn.Flatten(2)])
        network.extend([linear(TILE**2 * TILE_CHANNELS, TILE_CHANNELS, BEFORE_ACTIVATION), nn.ReLU()])
        network.extend([nn.Flatten(), linear(count * TILE_CHANNELS, width, gain=1.0)])
        super().__init__((count * TILE**2, PATCH**2, shape[2]), network, width, dtype)

    def shrink(self, images: Images) -> Images:
        down, across = self.tiles
        below, beside = down * TILE * PATCH - images.shape[1], across * TILE * PATCH - images.shape[2]
        whole = F.pad(images, (0, 0, 0, beside, 0, below)).reshape(
            -1, down, TILE, PATCH, across, TILE, PATCH, images.shape[3]
        )
        return whole.permute(0, 1, 4, 2, 5, 3, 6, 7).reshape(-1, *self.kept[:2], images.shape[3])


class ThumbnailEncoder(ImageEncoder):
    """Two dense layers on the image at a quarter of its size."""

    def __init__(self, shape: tuple[int, ...], width: int, dtype: torch.dtype) -> None:
        kept = (math.ceil(shape[0] / THUMBNAIL_SHRINK), math.ceil(shape[1] / THUMBNAIL_SHRINK), shape[2])
        hidden = linear(math.prod(kept), THUMBNAIL_HIDDEN, BEFORE_ACTIVATION)
        network = nn.Sequential(nn.Flatten(), hidden, nn.ReLU(), linear(THUMBNAIL_HIDDEN, width, gain=1.0))
        super().__init__(kept, network, width, dtype)

    def shrink(self, images: Images) -> Images:
        planes = images.cpu().permute(0, 3, 1, 2)  # only CPUs resize uint8
        small = F.interpolate(planes, self.kept[:2], mode="bilinear", antialias=True)
        return small.permute(0, 2, 3, 1).to(images.device)


class _Convolution(nn.Conv2d):
    """With channels last."""

    def forward(self, input: Float[Tensor, "image row column channel"]) -> Tensor:
        (images, rows, columns, channels), side, stride = input.shape, self.kernel_size[0], self.stride[0]
        # Few channels leave vector registers idle, so the pixels of one stride count as the channels of one.
        fold = stride if side % stride == columns % stride == 0 and channels <= FEW_CHANNELS else 1
        pixels = input.reshape(images, rows, columns // fold, -1).permute(0, 3, 1, 2)
        kernels = self.weight.permute(0, 2, 3, 1).reshape(self.out_channels, side, side // fold, -1)
        cells = F.conv2d(
            pixels, kernels.permute(0, 3, 1, 2), self.bias, (stride, stride // fold), self.padding
        )
        return cells.permute(0, 2, 3, 1)


class _ByPlane(nn.Module):
    def forward(self, cells: Tensor) -> Tensor:
        return cells.permute(0, 3, 1, 2).flatten(1)


def _reach(pixels: int) -> tuple[int, int]:
    """Along one side of an image: the cells that the convolutions give, and the pixels that they read."""
    cells = pixels
    for _, kernel, stride in CONVOLUTIONS:
        cells = (cells - kernel) // stride + 1
    read = cells
    for _, kernel, stride in reversed(CONVOLUTIONS):
        read = (read - 1) * stride + kernel
    return cells, read

"""Those of torch's operators that other runtimes lack, or compute differently."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

WEIGHT_BITS = 15  # of the integers with which torch resizes bytes


class PlainOperators(TorchFunctionMode):
    """Within this, they are traced as simpler ones that give the same result."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is F.interpolate and args[0].dtype == torch.uint8:  # which ONNX rounds in another way
            return _thumbnails(args[0], *kwargs["size"])
        if func is F.linear and args[0].ndim > 3:  # on which LiteRT's converter fails
            return torch.unflatten(F.linear(args[0].flatten(0, -3), *args[1:]), 0, args[0].shape[:-2])
        if func is Tensor.scatter_add and args[1] == args[0].ndim - 1:  # which LiteRT cannot run
            base, _, columns, added = args
            hits = columns[..., None] == torch.tensor(range(base.shape[-1]))
            return base + (hits * added[..., None]).sum(-2)
        return func(*args, **kwargs)


def _thumbnails(planes: Tensor, rows: int, columns: int) -> Tensor:
    """Torch's antialiased resizing of bytes, to the bit: across and then down, rounding after each."""
    narrow = (planes.float() @ _weights(planes.shape[3], columns) + 0.5).floor()
    return (_weights(planes.shape[2], rows).T @ narrow + 0.5).floor().to(torch.uint8)


def _weights(before: int, after: int) -> Tensor:
    """A triangle around each new pixel, in torch's fixed point. Sums of these are exact in float32."""
    stretch = before / after
    distance = (np.arange(before)[:, None] + 0.5) / stretch - (np.arange(after) + 0.5)
    weights = (1 - np.abs(distance)).clip(0)
    weights /= weights.sum(0)
    unit = max(2**bits for bits in range(22) if int(weights.max() * 2**bits + 0.5) < 2**WEIGHT_BITS)
    return torch.tensor(np.floor(weights * unit + 0.5) / unit, dtype=torch.float32)

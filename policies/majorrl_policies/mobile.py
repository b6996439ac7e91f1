"""The JEM paper's encoder for phones (its Figure 6): small modules, joined late."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from majorrl_policies import ELEMENT
from majorrl_policies.contender import ID_WIDTH, Body, Ids, Rows
from majorrl_policies.encoders import Flags, Observations, Shapes
from majorrl_policies.layers import BEFORE_ACTIVATION, Tokens

MODULES = ("basic", "buff", ELEMENT)
BUFF_CHANNELS = 8
ELEMENT_CHANNELS = 24


class RowConv(nn.Conv1d):
    """A Conv1D along an observation's rows, whose windows do not overlap.

    Such windows need no unfolding, and one matrix product is several times faster than torch's convolution.
    """

    def __init__(self, inputs: int, outputs: int, rows: int = 1) -> None:
        super().__init__(inputs, outputs, kernel_size=rows, stride=rows)
        nn.init.orthogonal_(self.weight, BEFORE_ACTIVATION)
        nn.init.zeros_(self.get_parameter("bias"))

    def forward(self, input: Rows) -> Rows:
        kernels = self.weight.mT.flatten(1)
        return F.linear(input.reshape(*input.shape[:-2], -1, kernels.shape[1]), kernels, self.bias)


class MobileBody(Body):
    """Rows are fighters, and share all weights. The numbers come scaled, so it keeps no moments of them."""

    def __init__(self, shapes: Shapes, id_counts: Sequence[int], width: int) -> None:
        super().__init__()
        (rows, features), (_, statuses), (_, ids) = (shapes[name] for name in MODULES)
        self.basic = RowConv(features, width // 2)
        self.buff = RowConv(statuses, BUFF_CHANNELS)
        self.element = nn.Sequential(Ids(id_counts), RowConv(ids * ID_WIDTH, ELEMENT_CHANNELS))
        self.join = RowConv(width // 2 + BUFF_CHANNELS + ELEMENT_CHANNELS, width, rows)

    def forward(self, observations: Observations, present: Flags) -> Tokens:
        parts = [self.get_submodule(name)(observations[name]) for name in MODULES]
        joined: Tensor = self.join(torch.cat(parts, dim=3).relu())
        return joined.squeeze(2)

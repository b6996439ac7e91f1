"""The pieces that the transformers share."""

import math
from dataclasses import dataclass

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.fx._symbolic_trace import is_fx_symbolic_tracing

BEFORE_ACTIVATION, NEAR_ZERO = math.sqrt(2), 0.01  # gains of initial weights
MOST_FUSED_TOKENS = 10

Tokens = Float[Tensor, "batch token width"]


class ExactLinear(nn.Linear):
    """Stays in float32 under autocast: a rounded mean or logit would show as noise in PPO's ratios."""

    def forward(self, input: Tensor) -> Tensor:
        if not torch.is_autocast_enabled(input.device.type):
            return super().forward(input)
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


def linear(
    inputs: int, outputs: int, gain: float = NEAR_ZERO, kind: type[nn.Linear] = nn.Linear
) -> nn.Linear:
    layer = kind(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def embedding(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(linear(inputs, width, BEFORE_ACTIVATION), nn.GELU(), nn.LayerNorm(width))


def dense(inputs: int, width: int, layers: int) -> nn.Sequential:
    return nn.Sequential(*(embedding(width if layer else inputs, width) for layer in range(layers)))


def head(width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(*embedding(width, width), linear(width, outputs, kind=ExactLinear))


def feed_forward(width: int) -> nn.Sequential:
    return nn.Sequential(linear(width, width, BEFORE_ACTIVATION), nn.GELU(), linear(width, width))


def attention_bias(
    visible: Bool[Tensor, "batch token"], causal: bool = False
) -> Float[Tensor, "batch 1 token token"]:
    """Hides the tokens that are not visible. Each still sees itself, so that no softmax is empty."""
    itself = torch.eye(visible.shape[1], dtype=torch.bool, device=visible.device)
    allowed = visible[:, None, None, :] | itself
    return torch.where(allowed.tril() if causal else allowed, 0.0, -math.inf)


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`. The compiler fuses tiny products with their neighbours, if they are written as sums."""
    if is_fx_symbolic_tracing() and left.shape[-2] <= MOST_FUSED_TOKENS:
        return (left.float()[..., None] * right.float()[..., None, :, :]).sum(-2)
    return left @ right


@dataclass
class Cache:
    """The keys and values of the tokens decoded so far."""

    pairs: Tensor | None = None

    def extend(self, pairs: Tensor) -> Tensor:
        self.pairs = pairs if self.pairs is None else torch.cat([self.pairs, pairs], dim=1)
        return self.pairs


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, gain: float = NEAR_ZERO) -> None:
        super().__init__()
        self.heads = heads
        self.query = linear(width, width, gain)
        self.key_value = linear(width, 2 * width, gain)
        self.output = linear(width, width, gain)

    def forward(
        self,
        tokens: Tokens,
        source: Float[Tensor, "batch source width"],
        bias: Float[Tensor, "batch 1 token source"],
        cache: Cache | None = None,
    ) -> Tokens:
        pairs = self.key_value(source)
        if cache is not None:
            pairs = cache.extend(pairs)
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(tokens), *pairs.chunk(2, dim=2))
        )
        # For sequences as short as a team, this is faster than torch's fused attention.
        weights = torch.add(bias, product(query, key.mT), alpha=query.shape[3] ** -0.5).softmax(3)
        mixed = product(weights, value)
        output: Tensor = self.output(mixed.transpose(1, 2).flatten(2))
        return output

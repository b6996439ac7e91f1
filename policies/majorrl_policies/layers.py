"""The pieces that the transformers share."""

import math
from dataclasses import dataclass

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

BEFORE_ACTIVATION = math.sqrt(2)

Tokens = Float[Tensor, "batch token width"]


def linear(inputs: int, outputs: int, gain: float = 0.01) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def embedding(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(linear(inputs, width, BEFORE_ACTIVATION), nn.GELU(), nn.LayerNorm(width))


def dense(inputs: int, width: int, layers: int) -> nn.Sequential:
    return nn.Sequential(*(embedding(width if layer else inputs, width) for layer in range(layers)))


def head(width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(*embedding(width, width), linear(width, outputs))


def feed_forward(width: int) -> nn.Sequential:
    return nn.Sequential(linear(width, width, BEFORE_ACTIVATION), nn.GELU(), linear(width, width))


def attention_bias(
    visible: Bool[Tensor, "batch token"], causal: bool = False
) -> Float[Tensor, "batch 1 token token"]:
    """Hides the tokens that are not visible. Each still sees itself, so that no softmax is empty."""
    itself = torch.eye(visible.shape[1], dtype=torch.bool, device=visible.device)
    allowed = visible[:, None, None, :] | itself
    return torch.where(allowed.tril() if causal else allowed, 0.0, -math.inf)


@dataclass
class Cache:
    """The keys and values of the tokens decoded so far."""

    pairs: Tensor | None = None

    def extend(self, pairs: Tensor) -> Tensor:
        self.pairs = pairs if self.pairs is None else torch.cat([self.pairs, pairs], dim=1)
        return self.pairs


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = linear(width, width)
        self.key_value = linear(width, 2 * width)
        self.output = linear(width, width)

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
        mixed = torch.add(bias, query @ key.mT, alpha=query.shape[3] ** -0.5).softmax(3) @ value
        output: Tensor = self.output(mixed.transpose(1, 2).flatten(2))
        return output

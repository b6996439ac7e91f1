"""MAJOR's joint transition model, which predicts every agent's next latent."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from majorrl_policies.layers import BEFORE_ACTIVATION, Attention, Tokens, attention_bias, feed_forward, linear


def projection(width: int, hidden: int) -> nn.Sequential:
    """The projector or the predictor: BYOL's, with GELU and no batch norm."""
    return nn.Sequential(linear(width, hidden, BEFORE_ACTIVATION), nn.GELU(), linear(hidden, width, gain=1.0))


class JointTransition(nn.Module):
    """One pre-norm block over all observation and action tokens (MAJOR, Eq. 4-5)."""

    def __init__(self, width: int, heads: int, action_features: int) -> None:
        super().__init__()
        self.embed_action = linear(action_features, width, gain=1.0)
        self.attention_norm = nn.LayerNorm(width)
        self.attention = Attention(width, heads)
        self.feed_forward = nn.Sequential(nn.LayerNorm(width), *feed_forward(width))

    def forward(
        self,
        latents: Tokens,
        decoded: Tokens,
        actions: Float[Tensor, "batch agent feature"],
        present: Bool[Tensor, "batch agent"],
        acting: Bool[Tensor, "batch agent"],
    ) -> Tokens:
        # No decoder sees an agent's own action, so it is added here.
        action_tokens = decoded + self.embed_action(actions)
        # Without positions the tokens' order is free, and only the observation tokens' outputs are read.
        agents = latents.shape[1]
        tokens = self.attention_norm(torch.cat([latents, action_tokens], dim=1))
        bias = attention_bias(torch.cat([present, acting], dim=1))[:, :, :agents]
        mixed = latents + self.attention(tokens[:, :agents], tokens, bias)
        predicted: Tensor = mixed + self.feed_forward(mixed)
        return predicted

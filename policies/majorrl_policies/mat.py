"""The Multi-Agent Transformer: the team is a sequence, encoded together and decoded agent by agent."""

from collections import defaultdict
from collections.abc import Mapping

import torch
import torch.nn.functional as F
from jaxtyping import Bool
from torch import Tensor, nn

from majorrl_policies.actions import ActionDistribution, Actions, Mask, Parameters
from majorrl_policies.base import Decision, Scene, States, TeamPolicy, Values
from majorrl_policies.encoders import Flags, ObservationEncoder, Observations
from majorrl_policies.layers import (
    NEAR_ZERO,
    Attention,
    Cache,
    Tokens,
    attention_bias,
    embedding,
    feed_forward,
    head,
)
from majorrl_policies.moments import RunningMoments


class EncoderBlock(nn.Module):
    def __init__(self, width: int, heads: int, gain: float) -> None:
        super().__init__()
        self.attention = Attention(width, heads, gain)
        self.feed_forward = feed_forward(width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))

    def forward(self, tokens: Tokens, bias: Tensor) -> Tokens:
        first, second = self.norms
        tokens = first(tokens + self.attention(tokens, tokens, bias))
        output: Tensor = second(tokens + self.feed_forward(tokens))
        return output


class DecoderBlock(nn.Module):
    def __init__(self, width: int, heads: int, gain: float) -> None:
        super().__init__()
        self.attention = Attention(width, heads, gain)
        self.cross_attention = Attention(width, heads, gain)
        self.feed_forward = feed_forward(width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))

    def forward(
        self, tokens: Tokens, latents: Tokens, bias: Tensor, caches: Mapping[nn.Module, Cache]
    ) -> Tokens:
        first, second, third = self.norms
        tokens = first(tokens + self.attention(tokens, tokens, bias, caches[self.attention]))
        tokens = second(latents + self.cross_attention(latents, tokens, bias, caches[self.cross_attention]))
        output: Tensor = third(tokens + self.feed_forward(tokens))
        return output


class TeamEncoder(nn.Module):
    """Each agent's observation, in the light of those of all who are present."""

    def __init__(
        self, observer: ObservationEncoder, width: int, heads: int, blocks: int, gain: float
    ) -> None:
        super().__init__()
        self.observer = observer
        self.blocks = nn.ModuleList(EncoderBlock(width, heads, gain) for _ in range(blocks))

    def forward(self, observations: Observations, present: Flags) -> Tokens:
        tokens: Tensor = self.observer(observations, present)
        bias = attention_bias(present)
        for block in self.blocks:
            tokens = block(tokens, bias)
        return tokens


class MAT(TeamPolicy):
    encoder: TeamEncoder

    def __init__(
        self,
        observer: ObservationEncoder,
        distribution: ActionDistribution,
        used_slots: Bool[Tensor, "agent slot"],
        width: int,
        heads: int,
        blocks: int,
        gain: float = NEAR_ZERO,
    ) -> None:
        super().__init__()
        self.encoder = TeamEncoder(observer, width, heads, blocks, gain)
        self.value_head = head(width, 1)
        self.value_scale = RunningMoments()
        self.embed_action = embedding(1 + distribution.size, width)  # the first input marks the start token
        self.decoder = nn.ModuleList(DecoderBlock(width, heads, gain) for _ in range(blocks))
        self.action_head = head(width, distribution.size)
        self.distribution = distribution
        self.register_buffer("used_slots", used_slots, persistent=False)

    def act(self, latents: Tokens, acting: Flags, mask: Mask, noise: Parameters) -> Decision:
        """Decode one agent at a time. Earlier agents' keys and values are cached, not computed again."""
        bias = attention_bias(acting, causal=True)
        caches: dict[nn.Module, Cache] = defaultdict(Cache)
        prompt = self._start_token(latents.shape[0])
        parameters, actions = [], []
        for agent in range(latents.shape[1]):
            own = slice(agent, agent + 1)
            decoded = self._decode(prompt, latents[:, own], bias[:, :, own, : agent + 1], caches)
            parameters.append(self.action_head(decoded))
            action = self.distribution.sample(parameters[-1], mask[:, own], noise[:, own])
            actions.append(action * self.used_slots[own])
            prompt = torch.where(acting[:, own, None], self._prompts(actions[-1]), prompt)
        joint = torch.cat(actions, dim=1)
        return Decision(joint, self.distribution.score(torch.cat(parameters, dim=1), mask, joint)[0])

    def decode(self, latents: Tokens, acting: Flags, actions: Actions) -> Tokens:
        """All agents at once, given what they did. Each is prompted with the last action before its own."""
        prompts = torch.cat([self._start_token(len(latents)), self._prompts(actions)], dim=1)
        places = torch.arange(1, acting.shape[1] + 1, device=acting.device)
        previous = F.pad((places * acting).cummax(dim=1).values[:, :-1], (1, 0))
        prompts = prompts.take_along_dim(previous[..., None], dim=1)
        return self._decode(prompts, latents, attention_bias(acting, causal=True), defaultdict(Cache))

    def score(self, decoded: Tokens, mask: Mask, actions: Actions) -> tuple[Actions, Actions]:
        return self.distribution.score(self.action_head(decoded), mask, actions)

    def scaled_values(self, scene: Scene) -> Values:
        values: Tensor = self.value_head(scene.encode(self.encoder))
        return values.squeeze(2)

    def reduce(self, observations: Observations) -> Observations:
        return self.encoder.observer.parts.reduce(observations)

    def update_moments(self, observations: Observations, present: Flags, state: States) -> None:
        self.encoder.observer.parts.observe(observations, present)

    def _decode(
        self, prompts: Tensor, latents: Tokens, bias: Tensor, caches: Mapping[nn.Module, Cache]
    ) -> Tokens:
        tokens: Tensor = self.embed_action(prompts)
        for block in self.decoder:
            tokens = block(tokens, latents, bias, caches)
        return tokens

    def _prompts(self, actions: Actions) -> Tensor:
        return F.pad(self.distribution.features(actions), (1, 0))

    def _start_token(self, batch: int) -> Tensor:
        return torch.eye(1, 1 + self.distribution.size, device=self.used_slots.device).expand(batch, 1, -1)

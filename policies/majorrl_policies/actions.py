"""The distribution over an agent's action: some discrete choices, then some continuous values."""

import math
from collections.abc import Iterator, Sequence

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

FORBIDDEN = -1e9  # a logit; finite, so that entropy and its gradient stay defined
LOG_SQRT_TAU = 0.5 * math.log(math.tau)

Actions = Float[Tensor, "batch agent slot"]
Parameters = Float[Tensor, "batch agent parameter"]  # a logit for each option, then a mean for each value
Mask = Bool[Tensor, "batch agent option"]


class ActionDistribution(nn.Module):
    """Independent categoricals and Gaussians. Log-probabilities and entropies stay apart, slot by slot."""

    def __init__(self, choices: tuple[int, ...], continuous: int, max_deviation: float) -> None:
        super().__init__()
        self.max_deviation = max_deviation
        self.choices = choices
        self.options = sum(choices)
        self.size = self.options + continuous
        self.spread = nn.Parameter(torch.ones(continuous))

    @property
    def deviation(self) -> Float[Tensor, "value"]:
        return self.max_deviation * torch.sigmoid(self.spread)

    @torch.no_grad()
    def narrow(self, share: float) -> None:
        """Bring every deviation down to at most this share of `max_deviation`."""
        self.spread.clamp_(max=torch.tensor(share).logit().item())

    def sample(self, parameters: Parameters, mask: Mask, noise: Parameters) -> Actions:
        """Noise is Gumbel for options and standard normal for values. Zero noise gives the mode."""
        picks = [logits.argmax(2, keepdim=True).float() for logits in self.logits(parameters + noise, mask)]
        values = parameters[..., self.options :] + self.deviation * noise[..., self.options :]
        return torch.cat([*picks, values], dim=2)

    def score(self, parameters: Parameters, mask: Mask, actions: Actions) -> tuple[Actions, Actions]:
        """Each slot's log-probability and entropy."""
        log_probs, entropies = [], []
        for slot, logits in enumerate(self.logits(parameters, mask)):
            log_shares = logits.log_softmax(2)
            log_probs.append(log_shares.gather(2, actions[..., slot, None].long()))
            entropies.append(-(log_shares.exp() * log_shares).sum(2, keepdim=True))
        deviation = self.deviation
        distance = (actions[..., len(self.choices) :] - parameters[..., self.options :]) / deviation
        log_width = deviation.log() + LOG_SQRT_TAU
        log_probs.append(-0.5 * distance.square() - log_width)
        entropies.append((0.5 + log_width).expand_as(distance))
        return torch.cat(log_probs, dim=2), torch.cat(entropies, dim=2)

    def features(self, actions: Actions) -> Parameters:
        """An action as a network's input: each choice one-hot, and each value as it was executed."""
        options = (torch.arange(size, device=actions.device) for size in self.choices)
        picks = [actions[..., slot, None] == each for slot, each in enumerate(options)]
        return torch.cat([*picks, actions[..., len(self.choices) :].clamp(-1, 1)], dim=2)

    def logits(self, parameters: Parameters, mask: Mask) -> Iterator[Tensor]:
        if self.choices:
            yield from self.by_choice(torch.where(mask, parameters[..., : self.options], FORBIDDEN))

    def by_choice(self, options: Tensor) -> Sequence[Tensor]:
        """LiteRT cannot convert a split into one piece."""
        return options.split_with_sizes(self.choices, dim=2) if len(self.choices) > 1 else [options]

"""A GRU, and the two ways to run it: a step at a time in play, and over stored sequences in learning."""

from dataclasses import dataclass

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

Hidden = Float[Tensor, "batch holder width"]  # a holder is an agent or the critic
Live = Bool[Tensor, "batch holder"]


class Recurrence(nn.Module):
    """Adds what is remembered to each token. `holders` says which hidden states are this network's."""

    def __init__(self, width: int, holders: slice) -> None:
        super().__init__()
        self.holders = holders
        self.cell = nn.GRUCell(width, width)
        self.norm = nn.LayerNorm(width)
        for weight in (self.cell.weight_ih, self.cell.weight_hh):
            nn.init.orthogonal_(weight)
        for bias in (self.cell.bias_ih, self.cell.bias_hh):
            nn.init.zeros_(bias)

    def forward(self, tokens: Hidden, live: Live, memory: Memory) -> Hidden:
        output: Tensor = self.norm(tokens + memory.run(self, tokens, live))
        return output

    def step(self, tokens: Hidden, live: Live, hidden: Hidden) -> Hidden:
        """An absent agent's memory waits for its return."""
        stepped = self.cell(tokens.flatten(0, 1), hidden.flatten(0, 1)).view_as(tokens)
        return torch.where(live[..., None], stepped, hidden)


@dataclass
class Memory:
    """Each row is one environment now. Running moves `hidden` on by a step, in place."""

    hidden: Hidden

    def run(self, network: Recurrence, tokens: Hidden, live: Live) -> Hidden:
        stepped = network.step(tokens, live, self.hidden[:, network.holders])
        self.hidden[:, network.holders] = stepped
        return stepped


@dataclass
class Sequences(Memory):
    """The rows form sequences, which begin from `hidden`. Longer ones come first."""

    order: Int[Tensor, "row"]  # the rows that begin a sequence, then those that come second, and so on
    counts: list[int]  # how many sequences reach each of those places

    def run(self, network: Recurrence, tokens: Hidden, live: Live) -> Hidden:
        hidden, outputs = self.hidden[:, network.holders], []
        by_place = (part.index_select(0, self.order).split_with_sizes(self.counts) for part in (tokens, live))
        for now, alive in zip(*by_place, strict=True):
            hidden = network.step(now, alive, hidden[: len(now)])
            outputs.append(hidden)
        return torch.cat(outputs).index_select(0, self.order.argsort())

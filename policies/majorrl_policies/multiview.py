"""MvDAN's network: several Q-networks, attention across them, and an epsilon-greedy policy on the result."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from majorrl_policies.actions import ActionDistribution, Actions, Mask, Parameters
from majorrl_policies.base import Decision, Scene, States, TeamPolicy, Values
from majorrl_policies.contender import Body
from majorrl_policies.encoders import Flags, Observations
from majorrl_policies.layers import ExactLinear, linear
from majorrl_policies.moments import RunningMoments

# A column for each option, and a last one for the agent's worth while it waits for its turn.
Table = Float[Tensor, "batch agent column"]
Tables = Float[Tensor, "view batch agent column"]
NEVER = 1e-30  # a probability whose logarithm is finite


def attention(values: Float[Tensor, "view *rest"]) -> Float[Tensor, "view *rest"]:
    """Each view's weight, action by action (Eq. 3)."""
    return values.softmax(0)


class View(nn.Module):
    """One Q-network. With `dueling`, the last column is also the value that all options share."""

    def __init__(self, body: Body, width: int, options: int, dueling: bool) -> None:
        super().__init__()
        self.body, self.dueling = body, dueling
        self.head = linear(width, options + 1, kind=ExactLinear)

    def forward(self, observations: Observations, present: Flags) -> Table:
        table: Tensor = self.head(self.body(observations, present))
        if not self.dueling:
            return table
        gains, shared = table[..., :-1], table[..., -1:]
        return torch.cat([gains + (shared - gains.mean(2, keepdim=True)), shared], dim=2)


class Views(nn.Module):
    def __init__(self, views: Sequence[View]) -> None:
        super().__init__()
        self.each, self.views = views, nn.ModuleList(views)

    def forward(self, observations: Observations, present: Flags) -> Tables:
        return torch.stack([view(observations, present) for view in self.each])


class MultiView(TeamPolicy):
    """All agents share the views. The team's value is the sum over its agents and over their choices."""

    encoder: Views
    firsts: Int[Tensor, "slot"]  # each choice's first column

    def __init__(
        self,
        views: Sequence[View],
        distribution: ActionDistribution,
        used_slots: Bool[Tensor, "agent slot"],
        attends: bool,
        epsilon: float,
    ) -> None:
        super().__init__()
        self.encoder, self.distribution = Views(views), distribution
        self.attends, self.epsilon = attends, epsilon
        self.value_scale = RunningMoments()
        self.register_buffer("used_slots", used_slots, persistent=False)
        self.register_buffer(
            "firsts", torch.tensor([0, *distribution.choices[:-1]]).cumsum(0), persistent=False
        )

    def weights(self, values: Float[Tensor, "view *rest"]) -> Float[Tensor, "view *rest"]:
        return attention(values) if self.attends else torch.full_like(values, 1 / len(values))

    def fuse(self, values: Float[Tensor, "view *rest"]) -> Float[Tensor, "*rest"]:
        """Eq. 4."""
        return values[0] if len(values) == 1 else (self.weights(values) * values).sum(0)

    def by_choice(self, options: Tensor) -> Sequence[Tensor]:
        return self.distribution.by_choice(options)

    def best(self, table: Table, mask: Mask) -> Int[Tensor, "batch agent slot"]:
        """The legal option of the highest value, in each choice (Eq. 5)."""
        legal = torch.where(mask, table[..., :-1], -torch.inf)
        return torch.stack([own.argmax(2) for own in self.by_choice(legal)], 2)

    def pick(
        self, tables: Float[Tensor, "*view batch agent column"], acting: Flags, actions: Tensor
    ) -> Float[Tensor, "*view batch agent slot"]:
        columns = torch.where(acting[..., None], self.firsts + actions.long(), self.distribution.options)
        return tables.gather(-1, columns.expand(*tables.shape[:-1], -1))

    def total(self, picked: Float[Tensor, "*batch agent slot"], present: Flags) -> Float[Tensor, "*batch"]:
        return torch.where(present[..., None] & self.used_slots, picked, 0).sum((-2, -1))

    def recall(self, scene: Scene) -> Table:
        return self.fuse(scene.encode(self.encoder))

    def act(self, latents: Table, acting: Flags, mask: Mask, noise: Parameters) -> Decision:
        logits = self._logits(latents, mask)
        actions = self.distribution.sample(logits, mask, noise)
        return Decision(actions, self.distribution.score(logits, mask, actions)[0])

    def score(self, decoded: Table, mask: Mask, actions: Actions) -> tuple[Actions, Actions]:
        return self.distribution.score(self._logits(decoded, mask), mask, actions)

    def scaled_values(self, scene: Scene) -> Values:
        table = self.recall(scene)
        team = self.total(self.pick(table, scene.acting, self.best(table, scene.mask)), scene.present)
        return team[:, None].expand_as(scene.present)

    def reduce(self, observations: Observations) -> Observations:
        for view in self.encoder.each:
            observations = view.body.reduce(observations)
        return observations

    def update_moments(self, observations: Observations, present: Flags, state: States) -> None:
        for view in self.encoder.each:
            view.body.observe(observations, present)

    @property
    def unit(self) -> Float[Tensor, ""]:
        """What a value of 1 is worth in rewards."""
        return self.value_scale.restore(torch.ones_like(self.value_scale.mean))

    @torch.no_grad()
    def rescale(self, square: Float[Tensor, ""]) -> None:
        """Take its root as the unit, and keep what each view says in rewards."""
        before = self.unit
        self.value_scale.variance.copy_(square)
        for view in self.encoder.each:
            for parameter in view.head.parameters():
                parameter.mul_(before / self.unit)

    @contextmanager
    def exploring(self, epsilon: float) -> Iterator[None]:
        usual, self.epsilon = self.epsilon, epsilon
        try:
            yield
        finally:
            self.epsilon = usual

    def _logits(self, table: Table, mask: Mask) -> Parameters:
        """Epsilon is shared among each choice's legal options, and the best gets the rest."""
        choices = self.by_choice(mask)
        shares = torch.cat(
            [own * (self.epsilon / own.float().sum(2, keepdim=True).clamp(min=1)) for own in choices], 2
        )
        best = self.firsts + self.best(table, mask)
        shares = shares.scatter_add(2, best, torch.full_like(best, 1 - self.epsilon, dtype=shares.dtype))
        return (shares + NEVER).log()

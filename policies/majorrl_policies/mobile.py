"""The JEM paper's network for phones (its Figure 6): small modules, joined late."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from torch import Tensor, nn

from majorrl_policies.actions import ActionDistribution, Actions, Mask, Parameters
from majorrl_policies.base import Decision, Scene, States, TeamPolicy, Values
from majorrl_policies.encoders import Flags, Observations
from majorrl_policies.layers import BEFORE_ACTIVATION, ExactLinear, Tokens, linear
from majorrl_policies.moments import RunningMoments

ID_WIDTH = 8
BUFF_CHANNELS = 8
ELEMENT_CHANNELS = 24

Rows = Float[Tensor, "batch agent row channel"]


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


class Ids(nn.ModuleList):
    """A table for each column of ids. With stacked frames the columns repeat."""

    def __init__(self, counts: Sequence[int]) -> None:
        super().__init__(nn.Embedding(count, ID_WIDTH) for count in counts)

    def forward(self, ids: Rows) -> Rows:
        columns = ids.long().unbind(-1)
        return torch.cat([self[place % len(self)](column) for place, column in enumerate(columns)], dim=-1)


class FighterEncoder(nn.Module):
    """Rows are fighters, the observer first, and share all weights. The first id is the character."""

    def __init__(self, shapes: dict[str, tuple[int, ...]], id_counts: Sequence[int], width: int) -> None:
        super().__init__()
        (rows, features), (_, statuses), (_, ids) = shapes["basic"], shapes["buff"], shapes["element"]
        self.basic = RowConv(features, width // 2)
        self.buff = RowConv(statuses, BUFF_CHANNELS)
        self.element = nn.Sequential(Ids(id_counts), RowConv(ids * ID_WIDTH, ELEMENT_CHANNELS))
        self.join = RowConv(width // 2 + BUFF_CHANNELS + ELEMENT_CHANNELS, width, rows)
        # Each character scales and shifts the joined features in its own way. All begin alike.
        self.character = nn.Embedding(id_counts[0], 2 * width)
        nn.init.zeros_(self.character.weight)
        self.norm = nn.LayerNorm(width, elementwise_affine=False)

    def forward(self, observations: Observations, present: Flags) -> Tokens:
        parts = [self.get_submodule(name)(observations[name]) for name in ("basic", "buff", "element")]
        joined = self.norm(self.join(torch.cat(parts, dim=3).relu()).squeeze(2))
        scale, shift = self.character(observations["element"][:, :, 0, 0].long()).chunk(2, dim=2)
        return torch.addcmul(shift, joined, 1 + scale).relu()


class MobileFighter(TeamPolicy):
    """One encoder serves the actor and the critic. Its inputs come scaled, so it keeps no moments of them."""

    def __init__(
        self,
        encoder: FighterEncoder,
        distribution: ActionDistribution,
        used_slots: Bool[Tensor, "agent slot"],
        width: int,
    ) -> None:
        super().__init__()
        self.encoder, self.distribution = encoder, distribution
        self.action_mask = linear(distribution.options, width)
        self.actor_head, self.value_head = _head(width, distribution.size), _head(width, 1)
        self.value_scale = RunningMoments()
        self.register_buffer("used_slots", used_slots, persistent=False)

    def recall(self, scene: Scene) -> Tokens:
        latents: Tensor = scene.encode(self.encoder) + self.action_mask(scene.mask.float())
        return latents

    def act(self, latents: Tokens, acting: Flags, mask: Mask, noise: Parameters) -> Decision:
        parameters = self.actor_head(latents)
        actions = self.distribution.sample(parameters, mask, noise)
        return Decision(actions, self.distribution.score(parameters, mask, actions)[0])

    def score(self, decoded: Tokens, mask: Mask, actions: Actions) -> tuple[Actions, Actions]:
        return self.distribution.score(self.actor_head(decoded), mask, actions)

    def scaled_values(self, scene: Scene) -> Values:
        values: Tensor = self.value_head(scene.encode(self.encoder))
        return values.squeeze(2)

    def reduce(self, observations: Observations) -> Observations:
        return observations

    def update_moments(self, observations: Observations, present: Flags, state: States) -> None:
        pass


def _head(width: int, outputs: int) -> nn.Sequential:
    hidden = linear(width, width // 2, BEFORE_ACTIVATION)
    return nn.Sequential(hidden, nn.ReLU(), linear(width // 2, outputs, kind=ExactLinear))

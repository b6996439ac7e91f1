"""MAJOR: the team's latents and actions must predict its next latents."""

import copy

import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from torch import Tensor, nn

from majorrl.config.schema import Config
from majorrl.learning.auxiliary import AuxiliaryLoss, Features
from majorrl.learning.batch import Batch
from majorrl.learning.chunks import Rows
from majorrl_policies.base import TeamPolicy
from majorrl_policies.transition import JointTransition, projection

DIAGNOSED_WINDOWS = 32


def joint_prediction_loss(
    predicted: Float[Tensor, "batch horizon agent width"],
    target: Float[Tensor, "batch horizon agent width"],
    valid: Bool[Tensor, "batch horizon agent"],
) -> Float[Tensor, "batch"]:
    """Each window's negative cosine similarity to the target encoder's view (MAJOR, Eq. 7)."""
    similarity = F.cosine_similarity(predicted, target.detach(), dim=-1)
    return -(similarity * valid).sum((1, 2)) / valid.sum((1, 2)).clamp(min=1)


def centred(
    latents: Float[Tensor, "batch horizon agent width"], valid: Bool[Tensor, "batch horizon agent"]
) -> Float[Tensor, "batch horizon agent width"]:
    """Less each agent's own mean, which leaves nothing that a constant or an identity could predict."""
    weights = valid[..., None]
    return latents - (latents * weights).sum((0, 1)) / weights.sum((0, 1)).clamp(min=1)


class Following:
    """At each call the target keeps 1 - tau of itself. (Eq. 3 as printed would keep tau.)"""

    def __init__(self, target: nn.Module, online: nn.Module, tau: float) -> None:
        # Listed once, as walking the modules takes longer than the arithmetic.
        self.kept, self.current, self.tau = list(target.parameters()), list(online.parameters()), tau
        self.buffers = list(zip(target.buffers(), online.buffers(), strict=True))

    @torch.no_grad()
    def __call__(self) -> None:
        torch._foreach_lerp_(list[Tensor](self.kept), list[Tensor](self.current), self.tau)
        for kept, current in self.buffers:  # normalisers are shared
            kept.copy_(current)


def window_starts(ended: Bool[np.ndarray, "time env"], horizon: int) -> Rows:
    """The steps that begin `horizon` steps within one episode."""
    broken = np.lib.stride_tricks.sliding_window_view(ended, horizon, axis=0).any(axis=-1)
    return np.flatnonzero(~broken)


class Major(AuxiliaryLoss):
    def __init__(self, policy: TeamPolicy, config: Config) -> None:
        super().__init__()
        self.settings = config.major
        self.weight, self.reach = config.major.weight, config.major.horizon
        width = config.model.width
        self.transition = JointTransition(width, config.model.heads, policy.distribution.size)
        self.projector = projection(width, config.major.hidden)
        self.predictor = projection(width, config.major.hidden)
        self.target_encoder = copy.deepcopy(policy.encoder).requires_grad_(False)
        self.target_projector = copy.deepcopy(self.projector).requires_grad_(False)
        self.follow: Following | None = None

    def compiles_for(self, rows: Rows) -> bool:
        return len(rows) == self.settings.batch

    def choose(self, batch: Batch, minibatch: Rows, update: int, random: np.random.Generator) -> Rows:
        if update % self.settings.every:
            return minibatch[:0]
        # The minibatch's own windows cost no further pass, so they come first.
        count, horizon = self.settings.batch, self.settings.horizon
        fitting = minibatch[minibatch < batch.ended.size - (horizon - 1) * batch.envs]
        own = fitting[~batch.ended.ravel()[self._windows(batch, fitting)[:, :-1]].any(1)]
        if len(own) >= count:
            return random.choice(own, count, replace=False)
        others = np.setdiff1d(window_starts(batch.ended, horizon), own, assume_unique=True)
        return np.concatenate([own, random.permutation(others)[: count - len(own)]])

    def forward(self, policy: TeamPolicy, batch: Batch, features: Features) -> Float[Tensor, "row"]:
        rows = self._windows(batch, features.rows)
        predicted = self.predictor(self.projector(self.predict(policy, batch, features)))
        targets = self._targets(batch, rows[:, 1:], valid := _stayed(batch, rows)[:, 1:])
        return joint_prediction_loss(predicted, targets, valid)

    def predict(
        self, policy: TeamPolicy, batch: Batch, features: Features
    ) -> Float[Tensor, "row horizon agent width"]:
        """Roll the latents forward on the recorded actions (Eq. 6)."""
        latents, decoded = features.latents, features.decoded
        predictions = []
        for ahead in range(self.settings.horizon):
            now = batch.index(features.rows + ahead * batch.envs)
            actions, acting = batch.actions[now], batch.acting[now]
            if ahead:
                decoded = policy.decode(latents, acting, actions)
            executed = policy.distribution.features(actions)
            latents = self.transition(latents, decoded, executed, batch.present[now], acting)
            predictions.append(latents)
        return torch.stack(predictions, dim=1)

    def after_update(self, policy: TeamPolicy) -> None:
        if self.follow is None:  # only now have the modules reached their device
            targets, online = (self.target_encoder, self.target_projector), (policy.encoder, self.projector)
            self.follow = Following(nn.ModuleList(targets), nn.ModuleList(online), self.settings.tau)
        self.follow()

    @torch.no_grad()
    def diagnose(self, policy: TeamPolicy, batch: Batch, random: np.random.Generator) -> dict[str, float]:
        """A falling loss can mean collapse: then the spread is near zero and "no change" does as well."""
        starts = random.permutation(window_starts(batch.ended, self.settings.horizon))[:DIAGNOSED_WINDOWS]
        if len(starts) < 2:
            return {}
        rows = self._windows(batch, starts)
        targets = self._targets(batch, rows, valid := _stayed(batch, rows))
        unchanged = joint_prediction_loss(targets[:, :1], targets[:, 1:], valid[:, 1:])
        deviations = centred(batch.encode(policy.encoder, starts)[:, None], valid[:, :1])[valid[:, :1]]
        spread = deviations.square().mean().nan_to_num().sqrt()
        return {"no_change_loss": unchanged.mean().item(), "spread": spread.item()}

    def _windows(self, batch: Batch, starts: Rows) -> np.ndarray:
        """For each start, its row and those of the `horizon` views after it."""
        rows: np.ndarray = starts[:, None] + batch.envs * np.arange(self.settings.horizon + 1)
        return rows

    @torch.no_grad()
    def _targets(
        self, batch: Batch, rows: np.ndarray, valid: Bool[Tensor, "row horizon agent"]
    ) -> Float[Tensor, "row horizon agent width"]:
        projected: Tensor = self.target_projector(batch.encode(self.target_encoder, rows.ravel()))
        projected = projected.view(*rows.shape, *projected.shape[1:])
        return centred(projected, valid) if self.settings.centre else projected


def _stayed(batch: Batch, rows: np.ndarray) -> Bool[Tensor, "row horizon agent"]:
    """Whether each agent has been present from its window's start to each of its views."""
    return batch.present[batch.index(rows)].cummin(dim=1).values

"""What every learner has: networks, an optimiser, and their state."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from majorrl.config.schema import Config
from majorrl.errors import RunError
from majorrl.journal import Entry
from majorrl.learning.optimizer import Adam
from majorrl.networks import build_policy, load_arrays, to_arrays
from majorrl.plan import Plan
from majorrl.rollout.trajectory import Trajectory
from majorrl.snapshot import State
from majorrl_policies.base import TeamPolicy


class BaseLearner(ABC):
    entry: Entry | None = None  # what the last update added to the replay, if there is one

    def __init__(
        self, config: Config, policy: TeamPolicy, others: Mapping[str, nn.Module], device: torch.device
    ) -> None:
        """Each of the `others` is a group in a checkpoint."""
        self.config, self.policy = config, policy
        self.networks = nn.ModuleDict({"policy": policy, **others}).to(device)
        trained = {name: part for name, part in self.networks.named_parameters() if part.requires_grad}
        self.optimizer = Adam(trained)
        # Such as the user's attention mask, which holds -inf on purpose.
        self.unbounded = {name for name, part in self.networks.named_buffers() if not part.isfinite().all()}

    @abstractmethod
    def update(self, trajectory: Trajectory, iteration: int, since: int = 0) -> dict[str, float]:
        """Schedules count from the iteration `since`."""

    @abstractmethod
    def close(self) -> None: ...

    def refill(self, entries: list[Entry]) -> None:
        """Take back a part of the replay, oldest first. Entries that it has already are passed over."""
        raise NotImplementedError

    def state_dict(self) -> State:
        state = {group: to_arrays(network.state_dict()) for group, network in self.networks.items()}
        state["optimizer"] = self.optimizer.state_dict()
        for group, arrays in state.items():
            bounded = (name for name in arrays if f"{group}.{name}" not in self.unbounded)
            check_finite({f"{group} array {name}": arrays[name] for name in bounded})
        return state

    def load_state_dict(self, state: State) -> None:
        for group, network in self.networks.items():
            load_arrays(network, state.get(group, {}))  # format 1 has no pace
        self.optimizer.load_state_dict(state["optimizer"])


def first_policy(plan: Plan, device: torch.device) -> TeamPolicy:
    """Before any target copies it."""
    policy = build_policy(plan.spec, plan.config, plan.encoder, device)
    if plan.first_weights:
        load_arrays(policy, plan.first_weights)
    return policy


def check_finite(quantities: Mapping[str, float | np.ndarray]) -> None:
    for name, value in quantities.items():
        if not np.isfinite(value).all():
            raise RunError(f"Learning diverged: {name} is not finite. Start a new run with a lower lr.")

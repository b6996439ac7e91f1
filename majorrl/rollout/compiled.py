"""A worker's choice of actions as compiled code."""

from functools import partial

import numpy as np
import torch

from majorrl.compiling.traced import Traced, if_possible
from majorrl.networks import compiled_precision
from majorrl.plan import Plan
from majorrl.rollout.acting import Decided, decide, tensors_of
from majorrl.rollout.trajectory import Sight
from majorrl_policies.base import TeamPolicy

# MAT's decoder and HAPPO's actors compile agent by agent, at some seconds each. So a large team waits this
# many times as long, until the run has shown that it will repay that.
LARGE_TEAM, LARGEST_TEAM, PATIENCE = 10, 32, 100


def compile_after(plan: Plan) -> int | None:
    """Images gain nothing, and Q-learning's chance of a random choice would be frozen."""
    config = plan.config
    pieces = len(plan.spec.agents) if config.method in ("mat", "happo") else 1
    if config.compile_after is None or config.replays or plan.encoder or plan.spec.images:
        return None
    return None if pieces > LARGEST_TEAM else config.compile_after * (PATIENCE if pieces > LARGE_TEAM else 1)


class CompiledDecisions:
    def __init__(self, plan: Plan, policy: TeamPolicy) -> None:
        self.config, self.policy, self.due = plan.config, policy, compile_after(plan)
        self.traced: Traced[Decided] | None = None

    def at(self, iteration: int, sight: Sight, noise: np.ndarray) -> Traced[Decided] | None:
        """For inputs like these. It takes over at an iteration that the config fixes, so that runs repeat."""
        config, policy = self.config, self.policy
        # Counted by the learner's iteration, so that both wait for their compilers at the same time.
        if self.due is not None and max(0, iteration - config.overlaps) * config.batch >= self.due:
            self.due, inputs = None, (tensors_of(sight), torch.from_numpy(noise))
            recipe = (config.method, config.model, config.precision, policy.distribution.choices)
            function = torch.no_grad()(compiled_precision(config)(partial(decide, policy)))
            self.traced = if_possible(lambda: Traced(function, policy, inputs, recipe))
        return self.traced

"""HAPPO's sweep: agents are trained one after another, each in the light of how those before it changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from jaxtyping import Float
from torch import Tensor

from majorrl.learning.batch import Batch
from majorrl.learning.objective import Stage
from majorrl_policies.actor_critic import LocalActor


def sweep(actors: Sequence[LocalActor], batch: Batch) -> Iterator[Stage]:
    """A stage for each actor in this order. Train on each before asking for the next.

    The factor M is positive, so M times the clipped surrogate is the surrogate of M times the advantage.
    """
    log_factor = torch.zeros_like(batch.targets)
    for actor in actors:
        own = batch.only(actor.agents)
        yield Stage(replace(own, advantages=own.advantages * log_factor.exp()[:, None, None]), actor)
        if actor is not actors[-1]:
            log_factor = log_factor + _log_change(actor, own)


def _log_change(actor: LocalActor, batch: Batch) -> Float[Tensor, "step"]:
    """The log of new over old probability. An agent that did not act changed nothing."""
    [log_probs] = batch.measure(lambda scene, taken: (actor.log_probs(scene, taken),))
    return torch.where(batch.used(actor), log_probs - batch.log_probs, 0).sum((1, 2))

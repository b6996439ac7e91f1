"""A loss and its gradient as compiled code, traced from the code that otherwise runs eagerly."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor, nn

import majorrl_policies
from majorrl import networks
from majorrl.config.schema import CHANGEABLE
from majorrl.learning.native import native
from majorrl.learning.objective import Result

log = logging.getLogger("majorrl")

# Runs that differ only in these share their compiled code. The task counts through its sizes.
UNREAD = {*CHANGEABLE, "task", "env", "preset", "seed", "envs", "horizon", "lag", "epochs", "minibatches"}
UNREAD |= {"lr", "critic_lr", "lr_decay_steps", "gamma", "gae_lambda", "kl_limit", "kl_target", "major"}
UNREAD |= {"algo", "losses", "compile_after", "checkpoint_seconds", "eval_episodes", "validation", "league"}
UNREAD |= {"clip_rewards", "staleness", "source"}
FOLDERS = (Path(majorrl_policies.__file__).parent, Path(__file__).parent)
SOURCES = (Path(networks.__file__), *(file for folder in FOLDERS for file in sorted(folder.glob("*.py"))))


Compiled = TypeVar("Compiled")


class Traced:
    """For inputs shaped like these. `recipe` must tell apart any two steps that compute differently."""

    def __init__(
        self,
        step: Callable[[list[Tensor]], Result],
        policy: nn.Module,
        inputs: list[Tensor],
        recipe: object,
        threads: int,
    ) -> None:
        self.weights = [*policy.parameters(), *policy.buffers()]

        def flat(tensors: list[Tensor]) -> list[Tensor]:
            gradients, metrics = step(tensors[len(self.weights) :])
            self.reached, self.metrics = list(gradients), list(metrics)
            return [*(part.contiguous() for part in gradients.values()), torch.stack(list(metrics.values()))]

        inputs = [*self.weights, *inputs]
        flat(inputs)  # names the outputs, which a library from the cache cannot
        sources = [file.read_bytes() for file in SOURCES]
        self.function = native(flat, inputs, repr((recipe, sources)), threads)

    @torch.no_grad()
    def __call__(self, inputs: list[Tensor]) -> Result:
        *gradients, metrics = self.function([*self.weights, *inputs])
        return (
            dict(zip(self.reached, gradients, strict=True)),
            dict(zip(self.metrics, metrics.unbind(), strict=True)),
        )


def if_possible(build: Callable[[], Compiled]) -> Compiled | None:
    try:
        return build()
    except (RuntimeError, OSError) as error:  # usually for want of a C++ compiler
        log.warning("Going on without compiling: %s", str(error).strip().partition("\n")[0])
        return None

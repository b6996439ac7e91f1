"""A function of a network as compiled code, traced from the code that otherwise runs eagerly."""

import logging
from collections.abc import Callable
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any, Self

from torch import Tensor, nn
from torch.utils._pytree import tree_flatten, tree_unflatten

import majorrl_policies
from majorrl.compiling.native import native

log = logging.getLogger("majorrl")

OURS = Path(__file__).parents[1]
FOLDERS = (Path(majorrl_policies.__file__).parent, OURS / "learning", OURS / "compiling")
SOURCES = [OURS / "networks.py", OURS / "rollout" / "acting.py", OURS / "rollout" / "compiled.py"]
SOURCES += [file for folder in FOLDERS for file in sorted(folder.glob("*.py"))]


class Traced[Outputs]:
    """For inputs shaped like these, which are tensors in tuples and dicts.

    It reads the network's weights as they are at each call. `recipe` must tell apart any two functions that
    compute differently. Up to `threads` calls run side by side.
    """

    def __init__(
        self,
        function: Callable[..., Outputs],
        network: nn.Module,
        inputs: tuple[Any, ...],
        recipe: object,
        threads: int = 1,
    ) -> None:
        self.weights, (leaves, layout) = _weights(network), tree_flatten(inputs)
        self.leaves_of, self.kinds = layout.flatten_up_to, _kinds(leaves)

        def flat(tensors: list[Tensor]) -> list[Tensor]:
            outputs, self.layout = tree_flatten(
                function(*tree_unflatten(tensors[len(self.weights) :], layout))
            )
            return [part.contiguous() for part in outputs]

        tensors = [*self.weights, *(leaf.contiguous() for leaf in leaves)]
        flat(tensors)  # lays out the outputs, which a library from the cache cannot
        sources = [file.read_bytes() for file in SOURCES]
        self.function = native(flat, tensors, repr((recipe, layout, sources)), threads)
        self(*inputs)  # some operators compile, and yet cannot run without torch's own runner

    def __call__(self, *inputs: Any) -> Outputs:
        leaves = self.leaves_of(inputs)
        if (kinds := _kinds(leaves)) != self.kinds:  # the library would read out of bounds
            raise RuntimeError(f"code that was compiled for {self.kinds} was given {kinds}")
        tensors = [*self.weights, *(leaf.contiguous() for leaf in leaves)]
        outputs: Outputs = tree_unflatten(self.function(tensors), self.layout)
        return outputs

    def reading(self, twin: nn.Module) -> Self:
        """The same code on the weights of a network that is built alike."""
        other = copy(self)
        other.weights = _weights(twin)
        assert _kinds(other.weights) == _kinds(self.weights)
        return other


def _weights(network: nn.Module) -> list[Tensor]:
    return [*network.parameters(), *network.buffers()]


def _kinds(tensors: list[Tensor]) -> list[object]:
    return [(tensor.shape, tensor.numel() and tensor.dtype) for tensor in tensors]


def if_possible[Outputs](build: Callable[[], Outputs]) -> Outputs | None:
    try:
        return build()
    except (RuntimeError, OSError) as error:  # usually for want of a C++ compiler
        _explain_once(str(error).strip().partition("\n")[0])
        return None


@cache
def _explain_once(reason: str) -> None:
    log.warning("Going on without compiling: %s", reason)

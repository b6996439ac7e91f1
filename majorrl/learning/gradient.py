"""A gradient as one array, which is far cheaper to add, clip and apply than sixty small ones."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.utils._pytree import register_pytree_node


class Gradient(Mapping[str, Tensor]):
    """Of the parameters that a loss reaches, by their names."""

    def __init__(self, shapes: Mapping[str, torch.Size], flat: Tensor) -> None:
        self.shapes, self.flat = shapes, flat

    @classmethod
    def of(cls, parts: Mapping[str, Tensor]) -> Gradient:
        shapes = {name: part.shape for name, part in parts.items()}
        return cls(shapes, torch.cat([part.reshape(-1).float() for part in parts.values()]))

    def __getitem__(self, name: str) -> Tensor:
        return self._pieces[name].view(self.shapes[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.shapes)

    def __len__(self) -> int:
        return len(self.shapes)

    def add(self, other: Gradient) -> Gradient:
        """The sum. This one is used up."""
        if list(self) == list(other):
            self.flat.add_(other.flat)
            return self
        if shared := [name for name in other if name in self.shapes]:
            torch._foreach_add_(*([one._pieces[name] for name in shared] for one in (self, other)))
        rest = [name for name in other if name not in self.shapes]
        flat = torch.cat([self.flat, *(other._pieces[name] for name in rest)])
        return Gradient({**self.shapes, **other.shapes}, flat)

    def only(self, names: list[str]) -> Gradient:
        if len(names) == len(self):
            return self
        flat = torch.cat([self._pieces[name] for name in names])
        return Gradient({name: self.shapes[name] for name in names}, flat)

    def clip(self, limit: float) -> float:
        """Shorten it to at most `limit`. Returns its length before."""
        norm: float = self.flat.dot(self.flat).item() ** 0.5
        if norm > limit:
            self.flat.mul_(limit / norm)
        return norm

    @cached_property
    def _pieces(self) -> dict[str, Tensor]:
        sizes = [shape.numel() for shape in self.shapes.values()]
        return dict(zip(self.shapes, self.flat.split_with_sizes(sizes), strict=True))


# So that compiled code can return one.
register_pytree_node(
    Gradient, lambda one: ([one.flat], one.shapes), lambda leaves, shapes: Gradient(shapes, *leaves)
)

Terms = dict[str, Tensor]
Result = tuple[Gradient, Terms]  # with the loss's metrics


def differentiate(loss: Tensor, terms: Terms, parameters: Mapping[str, nn.Parameter]) -> Result:
    found = torch.autograd.grad(loss, list(parameters.values()), allow_unused=True)
    reached = {name: part for name, part in zip(parameters, found, strict=True) if part is not None}
    return Gradient.of(reached), {name: term.detach() for name, term in terms.items()}

"""Adam on one flat array, with its state in named ones."""

from collections.abc import Mapping
from itertools import accumulate

import numpy as np
import torch
from torch import nn
from torch.optim.adam import adam

from majorrl.learning.gradient import Gradient
from majorrl.networks import to_arrays
from majorrl.snapshot import Arrays
from majorrl.watchdog import watchdog


class Adam:
    """torch's fused step, without `torch.optim.Optimizer`, whose import of the compiler costs a second.

    The parameters become views of one array, so that neighbours take their step in one call.
    """

    def __init__(self, parameters: Mapping[str, nn.Parameter]) -> None:
        self.parameters, self.counts = parameters, dict.fromkeys(parameters, 0)
        sizes = [parameter.numel() for parameter in parameters.values()]
        ends = zip(parameters, sizes, accumulate(sizes), strict=True)
        self.places = {name: slice(end - size, end) for name, size, end in ends}
        self.weights = Gradient.of(parameters).flat.detach()
        self.means, self.squares = torch.zeros_like(self.weights), torch.zeros_like(self.weights)
        self.views = self._by_name(self.weights)
        for name, parameter in parameters.items():
            if parameter.dtype == self.weights.dtype:
                parameter.data = self.views[name]

    @torch.no_grad()
    def step(self, gradient: Gradient, lr: float) -> None:
        """Parameters without a gradient stay as they are."""
        watchdog.beat()
        # The user's own may have another type, or have been given other memory since.
        strays = [
            name for name in gradient if self.parameters[name].data_ptr() != self.views[name].data_ptr()
        ]
        for name in strays:
            self.views[name].copy_(self.parameters[name])
        spans, counts = zip(*self._spans(gradient), strict=True)
        adam(
            [self.weights[span] for span in spans],
            list(gradient.flat.split_with_sizes([span.stop - span.start for span in spans])),
            [self.means[span] for span in spans],
            [self.squares[span] for span in spans],
            [],
            [self.weights.new_full((), count) for count in counts],
            fused=True,
            lr=lr,
            beta1=0.9,
            beta2=0.999,
            eps=1e-5,
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
        )
        for name in gradient:
            self.counts[name] += 1
        for name in strays:
            self.parameters[name].copy_(self.views[name])

    def state_dict(self) -> Arrays:
        counts = {f"{name}/count": np.array(count, np.float32) for name, count in self.counts.items()}
        return to_arrays(self._moments()) | counts

    def load_state_dict(self, arrays: Arrays) -> None:
        for name, tensor in self._moments().items():
            tensor.copy_(torch.from_numpy(arrays[name].copy()))
        self.counts = {name: int(arrays[f"{name}/count"]) for name in self.counts}

    def _spans(self, gradient: Gradient) -> list[tuple[slice, int]]:
        """Runs of neighbours that have had equally many steps, with that count."""
        spans: list[tuple[slice, int]] = []
        for name in gradient:
            place, count = self.places[name], self.counts[name]
            if spans and (spans[-1][0].stop, spans[-1][1]) == (place.start, count):
                place = slice(spans.pop()[0].start, place.stop)
            spans.append((place, count))
        return spans

    def _by_name(self, flat: torch.Tensor) -> dict[str, torch.Tensor]:
        return {name: flat[place].view_as(self.parameters[name]) for name, place in self.places.items()}

    def _moments(self) -> dict[str, torch.Tensor]:
        kinds = {"mean": self._by_name(self.means), "square": self._by_name(self.squares)}
        return {f"{name}/{kind}": part for kind, parts in kinds.items() for name, part in parts.items()}

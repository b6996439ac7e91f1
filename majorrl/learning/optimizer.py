"""Adam with its state in named arrays."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from majorrl.networks import to_arrays
from majorrl.snapshot import Arrays
from majorrl.watchdog import watchdog


class Adam:
    """torch's fused step, without `torch.optim.Optimizer`, whose import of the compiler costs a second."""

    def __init__(self, parameters: Mapping[str, nn.Parameter]) -> None:
        self.parameters = parameters
        self.state: dict[str, Tensor] = {}
        for name, parameter in parameters.items():
            self.state[f"{name}/mean"] = torch.zeros_like(parameter)
            self.state[f"{name}/square"] = torch.zeros_like(parameter)
            self.state[f"{name}/count"] = torch.zeros((), device=parameter.device)

    @torch.no_grad()
    def step(self, gradients: Mapping[str, Tensor], lr: float) -> None:
        """Parameters without a gradient stay as they are."""
        watchdog.beat()
        means, squares, counts = (
            [self.state[f"{name}/{kind}"] for name in gradients] for kind in ("mean", "square", "count")
        )
        adam(
            [self.parameters[name] for name in gradients],
            # The fused kernel walks memory in order, and convolutions give channels-last gradients.
            [gradient.contiguous() for gradient in gradients.values()],
            means,
            squares,
            [],
            counts,
            fused=True,
            lr=lr,
            beta1=0.9,
            beta2=0.999,
            eps=1e-5,
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
        )

    def state_dict(self) -> Arrays:
        return to_arrays(self.state)

    def load_state_dict(self, arrays: Arrays) -> None:
        for name, tensor in self.state.items():
            tensor.copy_(torch.from_numpy(arrays[name].copy()))

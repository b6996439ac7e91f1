"""Operators that compile to faster code when they are spelled out in others."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.polynomial import chebyshev
from torch import Tensor
from torch._inductor.inductor_prims import force_stride_order

REACH, DEGREE = 5.0, 13  # which put the normal distribution within 1e-6, and GELU's slope within 1e-5
SMALL_PRODUCT = 600_000  # multiplications, too few to repay the slow call of bfloat16's library

aten = torch.ops.aten


def sigmoidal(function: Callable[[float], float]) -> Callable[[Tensor], Tensor]:
    """As a polynomial. It must be a half plus an odd function, and flat beyond the reach."""

    def odd_part(places: Any) -> Any:
        return np.array([(function(x) - 0.5) / x for x in REACH * np.sqrt((places + 1) / 2)])

    *lower, highest = chebyshev.cheb2poly(chebyshev.chebinterpolate(odd_part, DEGREE)).tolist()

    def polynomial(x: Tensor) -> Tensor:
        x = x.float().clamp(-REACH, REACH)
        place = x * x * (2 / REACH**2) - 1
        total: Tensor = place * highest + lower[-1]
        for coefficient in reversed(lower[:-1]):
            total = place * total + coefficient
        return x * total + 0.5

    return polynomial


def _normal(x: float) -> float:
    return (1 + math.erf(x / math.sqrt(2))) / 2


# The compiler would call a library for the exponential, and spill every register to do so.
normal = sigmoidal(_normal)
slope = sigmoidal(lambda x: _normal(x) + x * math.exp(-x * x / 2) / math.sqrt(math.tau))


def gelu(x: Tensor, approximate: str = "none") -> Any:
    return (x * normal(x)).to(x.dtype) if approximate == "none" else NotImplemented


def gelu_backward(gradient: Tensor, x: Tensor, approximate: str = "none") -> Any:
    return (gradient * slope(x)).to(x.dtype) if approximate == "none" else NotImplemented


def mm(left: Tensor, right: Tensor) -> Any:
    if left.dtype == torch.bfloat16 and left.numel() * right.shape[1] < SMALL_PRODUCT:
        return (left.float() @ right.float()).bfloat16()
    return NotImplemented


def addmm(bias: Tensor, left: Tensor, right: Tensor, **scales: float) -> Any:
    """The bias then joins the next kernel, and is not first copied into every row."""
    return NotImplemented if scales else left @ right + bias


def div(dividend: Tensor, divisor: Any) -> Any:
    """The compiler would work out a shared divisor anew for each number that it divides."""
    if not (
        isinstance(divisor, Tensor) and divisor.is_floating_point() and 1 < divisor.numel() < dividend.numel()
    ):
        return NotImplemented
    return dividend * force_stride_order(inverse := divisor.reciprocal(), inverse.stride())


LOWERINGS: dict[Any, Callable[..., Any]] = {
    aten.div.Tensor: div,
    aten.gelu.default: gelu,
    aten.gelu_backward.default: gelu_backward,
    aten.mm.default: mm,
    aten.addmm.default: addmm,
}

"""Records the operators that a function of tensors calls."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule

Function = Callable[[list[Tensor]], list[Tensor]]

MADE_FROM_DATA = torch.ops.aten.lift_fresh_copy.default


def graph_of(function: Function, inputs: list[Tensor], lowerings: Mapping[Any, Any]) -> GraphModule:
    from torch.fx.experimental.proxy_tensor import make_fx  # which takes seconds to import

    graph = make_fx(lambda *tensors: function(list(tensors)), lowerings)(*inputs)
    for node in graph.graph.nodes:
        # Unless the function itself made it, it would be frozen at today's value.
        if node.op == "get_attr" and any(user.target != MADE_FROM_DATA for user in node.users):
            raise RuntimeError("the function reads a tensor that is not among its inputs")
        node.meta.clear()  # the compiler infers shapes anew, and trips over the tracer's
    return graph

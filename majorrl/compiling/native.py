"""Turns a function of tensors into a shared library, which later runs load from the user's cache."""

import logging
import os
import warnings
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from filelock import FileLock
from torch import Tensor

from majorrl.compiling.library import Library
from majorrl.watchdog import watchdog

log = logging.getLogger("majorrl")

Function = Callable[[list[Tensor]], list[Tensor]]

MADE_FROM_DATA = torch.ops.aten.lift_fresh_copy.default
OPTIONS = {
    "compile_threads": 1,  # a pool would start a copy of torch for each core
    "cpp.enable_floating_point_contract_flag": "fast",  # multiplies and adds in one instruction
    "cpp.use_two_step_variance_threshold": 8192,  # far faster than Welford's, while a row stays in cache
    "aot_inductor.compile_wrapper_opt_level": "O0",  # it only calls the kernels
}


def native(function: Function, inputs: list[Tensor], recipe: str, threads: int) -> Function:
    """For inputs shaped like these. `recipe` must tell apart any two functions that compute differently."""
    shapes = [(tuple(tensor.shape), tensor.stride(), tensor.dtype) for tensor in inputs]
    name = sha256(repr((recipe, shapes, torch.__version__, dict(torch.cpu.get_capabilities()))).encode())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "majorrl", "updates")
    library = cache / f"{name.hexdigest()}.so"
    if not library.exists():
        cache.mkdir(parents=True, exist_ok=True)
        # Of a machine's workers one compiles, and the others wait for it.
        with watchdog.excusing(), FileLock(library.with_suffix(".lock")):
            if not library.exists():
                log.warning("Compiling. That takes about a minute, once for these settings.")
                _build(function, inputs, library)
    return Library(library, threads)


def _build(function: Function, inputs: list[Tensor], library: Path) -> None:
    # These take seconds to import.
    from torch._inductor import aot_compile
    from torch._inductor.cpp_builder import get_cpp_compiler
    from torch.fx.experimental.proxy_tensor import make_fx

    from majorrl.compiling.lowerings import LOWERINGS

    get_cpp_compiler()  # without one, fail before the long work
    graph = make_fx(lambda *tensors: function(list(tensors)), LOWERINGS)(*inputs)
    for node in graph.graph.nodes:
        # Unless the function itself made it, it would be frozen at today's value.
        if node.op == "get_attr" and any(user.target != MADE_FROM_DATA for user in node.users):
            raise RuntimeError("the function reads a tensor that is not among its inputs")
        node.meta.clear()  # the compiler infers shapes anew, and trips over the tracer's
    with (
        TemporaryDirectory(dir=library.parent) as folder,
        torch.no_grad(),
        warnings.catch_warnings(action="ignore"),
    ):
        built = Path(folder, "update.so")
        aot_compile(graph, tuple(inputs), options=OPTIONS | {"aot_inductor.output_path": str(built)})
        with built.open("rb") as file:
            os.fsync(file.fileno())
        built.replace(library)

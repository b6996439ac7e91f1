"""Turns a function of tensors into a shared library, which later runs load from the user's cache."""

import logging
import os
import warnings
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from filelock import FileLock
from torch import Tensor

from majorrl.compiling.graph import Function, graph_of
from majorrl.compiling.library import Library
from majorrl.watchdog import watchdog

log = logging.getLogger("majorrl")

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

    from majorrl.compiling.lowerings import LOWERINGS

    get_cpp_compiler()  # without one, fail before the long work
    graph = graph_of(function, inputs, LOWERINGS)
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

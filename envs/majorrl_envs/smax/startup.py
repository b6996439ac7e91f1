"""Starts JAX and jaxmarl quietly, on one thread of the CPU."""

import os
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch


@cache
def cpu() -> Any:
    """JAX's settings hold for a whole process, so they stay as they are where it was imported before."""
    ours = "jax" not in sys.modules
    import jax

    if not ours:
        return jax.devices("cpu")[0]
    # Merely finding a GPU would take memory on it in every worker.
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    if jax.config.jax_compilation_cache_dir is None:
        with suppress(OSError, RuntimeError):  # no home, or one that cannot be written to
            folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "majorrl", "jax")
            folder.mkdir(parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    with patch.dict(os.environ, PJRT_NPROC="1"):  # sizes XLA's thread pools, and there is a worker a core
        return jax.devices("cpu")[0]


@cache
def compiler_options() -> dict[str, str]:
    """XLA hands sums to a library that is slow on our tiny axes. Not every version lets us forbid that."""
    import jax

    options = {"xla_cpu_experimental_ynn_fusion_type": ""}
    try:
        with jax.default_device(cpu()):
            jax.jit(lambda: 0, compiler_options=options)()
    except jax.errors.JaxRuntimeError:
        return {}
    return options


@cache
def import_smax() -> Any:
    """Without running the packages above it, which take seconds, print, and replace `sys.stdout`."""
    device = cpu()
    import jax

    skipped = [name for name in ("jaxmarl", "jaxmarl.environments") if name not in sys.modules]
    try:
        for name in skipped:
            found = find_spec(name)
            assert found
            sys.modules[name] = module_from_spec(found)
        with jax.default_device(device):  # it makes arrays as it is imported
            return import_module("jaxmarl.environments.smax")
    finally:
        if skipped:  # so that whoever imports jaxmarl later gets all of it
            for name in [name for name in sys.modules if name.partition(".")[0] == "jaxmarl"]:
                del sys.modules[name]

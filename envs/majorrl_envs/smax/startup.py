"""Starts JAX and jaxmarl quietly, on one thread of the CPU."""

import os
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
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
    with patch.dict(os.environ, PJRT_NPROC="1"):  # sizes XLA's thread pools, and there is a worker a core
        return jax.devices("cpu")[0]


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

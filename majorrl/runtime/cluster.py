"""Finds the Ray cluster to use, or embeds a private one."""

import logging
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import ray
from ray._private import node, parameter, ray_constants, services, utils
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from majorrl.errors import RunError
from majorrl.machine import usable_cores
from majorrl.runtime import janitor

PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name: listen on loopback only
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "no_grpc_proxy": "127.0.0.1,localhost,::1",  # or Ray's own traffic would go to the user's web proxy
}
LONGEST_TEMP_FOLDER = 20  # Ray adds some 80 bytes to make a socket's path, which may not pass 103


@contextmanager
def connected(store_bytes: int) -> Iterator[bool]:
    """The caller's own connection, else the cluster at RAY_ADDRESS (which jobs set), else an embedded one.

    Gives whether it is embedded.
    """
    address = None if ray.is_initialized() else os.environ.get("RAY_ADDRESS") or "local"
    with ExitStack() as stack:
        if address:
            # Ray's Python and its C++ would each replace the SIGTERM handler that saves a checkpoint.
            stack.enter_context(patch.object(utils, "set_sigterm_handler"))
            stack.enter_context(patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True))
            # Calls queued behind one that failed fail too, and Ray would print each when it is dropped.
            stack.enter_context(patch.dict(os.environ, RAY_IGNORE_UNHANDLED_ERRORS="1"))
            try:
                options = _embed(stack, store_bytes) if address == "local" else {}
                stack.callback(ray.shutdown)
                ray.init(address, logging_level=logging.ERROR, **options)
            except (OSError, ValueError) as error:
                raise RunError(f"Could not start Ray at address {address!r}: {error}") from error
        yield address == "local"


def _embed(stack: ExitStack, store_bytes: int) -> dict[str, Any]:
    """Prepare a cluster that talks to nobody and leaves nothing behind. Returns `ray.init`'s options."""
    # A token of its own, as Ray would otherwise write one into the user's home.
    tokens = AuthenticationTokenLoader.instance()
    stack.callback(tokens.reset_cache)
    stack.enter_context(patch.dict(os.environ, PRIVATE, RAY_AUTH_TOKEN=secrets.token_hex(32)))
    tokens.reset_cache()
    stack.enter_context(
        patch.multiple(ray_constants, ENABLE_RAY_CLUSTER=False, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False)
    )
    # No option stops the API server from asking cloud metadata services who hosts it, so it never starts.
    # Neither does the autoscaler's monitor. If Ray renames either, the patch raises before Ray starts.
    stack.enter_context(patch.object(node.Node, "start_api_server"))
    stack.enter_context(patch.object(node.Node, "start_monitor"))
    # A signal to the whole group must leave Ray up: it is how a sweep tells its trials to save.
    stack.enter_context(patch.object(services, "ConsolePopen", partial(subprocess.Popen, process_group=0)))
    # The agent's usual port would keep a cluster that starts later on this machine from taking jobs.
    stack.enter_context(
        patch.object(parameter, "RayParams", partial(parameter.RayParams, dashboard_agent_listen_port=0))
    )
    parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    parent = parent if len(os.fsencode(parent)) <= LONGEST_TEMP_FOLDER else "/tmp"
    folder = tempfile.mkdtemp(prefix="ray", dir=parent)
    command = [sys.executable, "-P", janitor.__file__, str(os.getpid()), folder]
    stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True))
    return {
        "num_cpus": usable_cores(),
        "object_store_memory": store_bytes,
        "include_dashboard": False,
        "_temp_dir": folder,
        "_system_config": {
            "worker_niceness": 0,  # or any other busy program starves the run
            "enable_metrics_collection": False,  # there is no dashboard to show them
        },
    }

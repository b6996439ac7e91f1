"""Chooses a run's runtime."""

import os
from contextlib import ExitStack

from majorrl.config.schema import Config
from majorrl.machine import usable_cores, usable_memory
from majorrl.runtime.base import Runtime
from majorrl.sizing import check_memory, store_bytes, worker_count
from majorrl_envs.task import Task


def check_machine(task: Task, config: Config) -> None:
    """Refuse at once what this machine cannot run. A named cluster is checked on connecting instead."""
    if config.workers != 0 and os.environ.get("RAY_ADDRESS", "local") not in ("", "local"):
        return
    check_memory(task.spec(), config, usable_memory(), workers_beside=worker_count(config, usable_cores()))
    if config.device == "cuda":
        from majorrl.networks import choose_device

        choose_device(config.device)


def launch(task: Task, config: Config, cleanup: ExitStack) -> Runtime:
    if config.workers == 0:
        from majorrl.runtime.local import LocalRuntime

        return LocalRuntime(task, config, cleanup)

    from majorrl.runtime.cluster import connected
    from majorrl.runtime.distributed import RayRuntime

    cleanup.enter_context(connected(store_bytes(task.spec(), config)))
    return RayRuntime(task, config, cleanup)

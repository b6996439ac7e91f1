"""Chooses a run's runtime."""

import os
from contextlib import ExitStack

from majorrl.machine import usable_cores, usable_memory
from majorrl.plan import Plan
from majorrl.runtime.base import Identity, LeagueRuntime, Recorded
from majorrl.sizing import check_memory, store_bytes, worker_count


def check_machine(plan: Plan) -> None:
    """Refuse at once what this machine cannot run. A named cluster is checked on connecting instead."""
    config = plan.config
    if config.workers != 0 and os.environ.get("RAY_ADDRESS", "local") not in ("", "local"):
        return
    check_memory(plan.spec, config, usable_memory(), workers_beside=worker_count(config, usable_cores()))
    if config.device == "cuda":
        from majorrl.networks import choose_device

        choose_device(config.device)


def launch(plan: Plan, cleanup: ExitStack, run: Identity, recorded: Recorded) -> LeagueRuntime:
    if plan.config.workers == 0:
        from majorrl.runtime.local import LocalRuntime

        return LocalRuntime(plan, cleanup, recorded)

    from majorrl.runtime.cluster import connected
    from majorrl.runtime.distributed import RayRuntime

    is_embedded = cleanup.enter_context(connected(store_bytes(plan.spec, plan.config)))
    return RayRuntime(plan, cleanup, run, recorded, is_embedded)

"""A sweep's jobs as the trials of Ray Tune, which places them and starts again those whose process dies.

The run folders hold all that a sweep knows, so Tune's own records go to a temporary folder.
"""

import logging
import os
import signal
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray import tune
from ray.experimental import internal_kv

from majorrl.errors import InputError
from majorrl.machine import usable_cores
from majorrl.runs.signals import Signals
from majorrl.runtime.cluster import connected
from majorrl.runtime.crew import CRASHES, REMINDER_SECONDS
from majorrl.sizing import memory_needs, store_bytes
from majorrl.sweeps.job import Ending, Job

POLL_SECONDS = 0.2
SWITCHES = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1e9",
    "TUNE_FORCE_TRIAL_CLEANUP_S": "10",  # for a trial to save, once told to stop
    "RAY_AIR_NEW_OUTPUT": "0",
}

log = logging.getLogger("majorrl")


def run_jobs(
    jobs: Sequence[Job],
    parallel: int | None,
    signals: Signals,
    begun: Callable[[Job], None],
    ended: Callable[[Job, Ending], None],
) -> None:
    """Until all have ended, or a signal has come and those at work have saved."""
    with ExitStack() as stack:
        # Only a trial with workers keeps anything large in Ray's store.
        sharing = min(parallel or usable_cores(), sum(bool(job.plan.config.workers) for job in jobs))
        store = max(store_bytes(job.plan.spec, job.plan.config) for job in jobs)
        with signals.interruptible():
            stack.enter_context(connected(max(sharing * store, 100 << 20)))
        stack.enter_context(patch.dict(os.environ, SWITCHES))
        logger = logging.getLogger("ray.tune")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)  # failures are told once, by `ended`
        halt = Halt(signals)
        stack.callback(internal_kv._internal_kv_del, halt.key)
        needs = [_resources(job) for job in jobs]
        trainable = tune.with_parameters(Trial, jobs=[ray.put(job) for job in jobs], halt=halt.key)
        tune.run(
            tune.with_resources(trainable, lambda config: needs[config["job"]]),
            name="sweep",
            config={"job": tune.grid_search(range(len(jobs)))},
            storage_path=stack.enter_context(tempfile.TemporaryDirectory(prefix="majorrl-tune-")),
            trial_name_creator=lambda trial: jobs[trial.config["job"]].name,
            trial_dirname_creator=lambda trial: str(trial.trial_id),
            max_concurrent_trials=parallel,
            max_failures=CRASHES - 1,
            raise_on_failed_trial=False,
            stop=halt,
            callbacks=[Herald(jobs, begun, ended)],
            verbose=0,
        )


class Trial(tune.Trainable):
    """One step is the whole job. It runs on the main thread, where a signal makes it save and stop."""

    def setup(self, config: dict[str, Any], **given: Any) -> None:
        self.job = given["jobs"][config["job"]]
        threading.Thread(target=_obey, args=[given["halt"]], daemon=True).start()

    def step(self) -> dict[str, Any]:
        return {"done": True, "ending": ray.get(self.job)()}


class Halt(tune.Stopper):
    """Passes a signal on to the trials, through a key that they watch: no call gets past their step."""

    def __init__(self, signals: Signals) -> None:
        self.signals, self.key = signals, f"majorrl-halt-{uuid.uuid4().hex}"

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        if self.signals.received:
            internal_kv._internal_kv_put(self.key, "halt")
        return bool(self.signals.received)


class Herald(tune.Callback):
    def __init__(
        self, jobs: Sequence[Job], begun: Callable[[Job], None], ended: Callable[[Job, Ending], None]
    ) -> None:
        self.jobs, self.begun, self.ended = jobs, begun, ended
        self.last_heard = time.monotonic()

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        if any(trial.status == "RUNNING" for trial in trials):
            self.last_heard = time.monotonic()
        elif time.monotonic() - self.last_heard > REMINDER_SECONDS:
            self.last_heard = time.monotonic()
            log.warning("Still waiting for the cluster to have room for a trial.")

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self.begun(self.jobs[trial.config["job"]])

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: Any, **info: Any) -> None:
        self.ended(self.jobs[trial.config["job"]], result["ending"])

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        reason = Path(trial.error_file).read_text().strip().splitlines()[-1][:300]
        error = f"Its process died {trial.num_failures} times. {reason}"
        self.ended(self.jobs[trial.config["job"]], Ending("failed", error=error))


def _obey(key: str) -> None:
    while not internal_kv._internal_kv_exists(key):
        time.sleep(POLL_SECONDS)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _resources(job: Job) -> tune.PlacementGroupFactory:
    """The first bundle is the trial's own process. Its actors, if it has any, go in the others."""
    config, total = job.plan.config, ray.cluster_resources()
    if config.device == "cuda" and not total.get("GPU"):
        raise InputError("device=cuda, but the cluster has no GPU. Use device=cpu or device=auto.")
    largest = max(node["Resources"].get("memory", 0) for node in ray.nodes() if node["Alive"])  # type: ignore[no-untyped-call]
    learner = {
        "CPU": 1,
        "GPU": int(bool(total.get("GPU")) and config.device != "cpu"),
        "memory": min(sum(memory_needs(job.plan.spec, config, workers_beside=0).values()), largest),
    }
    # On a small cluster, a run's actors share the CPUs that there are.
    workers = [{"CPU": 1}] * min(config.workers or 0, int(total.get("CPU", 1)) - 1)
    return tune.PlacementGroupFactory([{}, learner, *workers] if config.workers else [learner])

"""The run's eyes on a node. It travels by value, so that it works where majorrl is missing or differs."""

import hashlib
from contextlib import suppress
from importlib import metadata, util
from pathlib import Path

OURS = ("majorrl", "majorrl_envs", "majorrl_policies")
# What weights and records are made of, and then the simulators, which a node need have only if it plays them.
NEEDED = ("torch", "numpy", "numba", "pydantic", "gymnasium", "pettingzoo")
SIMULATORS = {
    "atari": ("ale-py",),
    "football": ("gfootball",),
    "minatar": ("minatar",),
    "mujoco": ("mujoco", "gymnasium-robotics"),
    "openspiel": ("open-spiel",),
    "smax": ("jaxmarl", "jax"),
    "vmas": ("vmas",),
}
MISSING = "missing"

Process = tuple[int, float]  # its id and when it began, which together name it for good


class Sentry:
    def __repr__(self) -> str:
        return "Sentry"

    def versions(self, task: str) -> dict[str, str]:
        names = (*NEEDED, *SIMULATORS.get(task.partition("/")[0], ()))
        return {name: _digest(name) for name in OURS} | {name: _version(name) for name in names}

    def end_stopped(self, processes: list[Process]) -> list[Process]:
        """Kill those of the run's actors that a signal has stopped, which would never answer."""
        import psutil

        ended = []
        for pid, began in processes:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if process.create_time() == began and process.status() == psutil.STATUS_STOPPED:
                    process.kill()
                    ended.append((pid, began))
        return ended


def _digest(package: str) -> str:
    """Of the source, since two checkouts may share a version number."""
    spec = util.find_spec(package)
    if spec is None or spec.origin is None:
        return MISSING
    files = sorted(Path(spec.origin).parent.rglob("*.py"))
    return (
        "source "
        + hashlib.sha256("".join(file.read_text("utf-8") for file in files).encode()).hexdigest()[:8]
    )


def _version(distribution: str) -> str:
    try:
        return metadata.version(distribution).partition("+")[0]  # torch's CPU and CUDA builds may mix
    except metadata.PackageNotFoundError:
        return MISSING

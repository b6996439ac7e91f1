"""Waits for actors, and turns their failures into ours."""

import logging
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from majorrl.errors import InputError, RunError
from majorrl.runtime.failures import ActorError

PATIENCE_SECONDS = 60

log = logging.getLogger("majorrl")


class LostError(RunError):
    """The platform failed: a process, a node or a stored result is gone."""


def gather(calls: list["ray.ObjectRef[Any]"], awaited: str) -> list[Any]:
    """The results, or the first error in the form that it would have had without Ray."""
    results: dict[ray.ObjectRef[Any], Any] = {}
    pending, waited = calls, 0
    try:
        while pending:
            done, pending = ray.wait(pending, timeout=PATIENCE_SECONDS)
            results.update(zip(done, ray.get(done), strict=True))
            if not done:
                waited += PATIENCE_SECONDS
                log.warning("Still waiting, after %d s, for %s.", waited, awaited)
    except RayError as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        if isinstance(cause, ActorError):
            cause.reraise()
        if isinstance(cause, InputError | RunError):
            raise cause from None
        if isinstance(cause, RayError):
            reason = str(cause).strip().splitlines()[-1][:200]
            raise LostError(f"Ray lost a process ({type(cause).__name__}): {reason}") from error
        raise
    return [results[call] for call in calls]

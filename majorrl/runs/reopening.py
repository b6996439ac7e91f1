"""The code that a stored run names. A folder may come from anyone, so nothing here imports it unasked."""

from collections.abc import Mapping
from typing import Any

from majorrl.errors import InputError
from majorrl.plan import Plan, assemble
from majorrl.runs.data_files import stand_ins
from majorrl.runs.folder import RunFolder
from majorrl_envs.code import Factory, MissingFileError

# Lambdas and the like cannot be imported again, so this process keeps those of its own runs, by run id.
_CALLABLES: dict[str, dict[str, Any]] = {}


def remember(run_id: str, plan: Plan) -> None:
    _CALLABLES[run_id] = plan.callables()


def reopen(folder: RunFolder, changes: Mapping[str, Any], to_train: bool = False) -> Plan:
    """For a caller who asked to run the task again, which takes its code.

    Training reads a data file where it was, so that a change to it is noticed and not passed over.
    """
    stored = [folder.config().model_dump(), {"env": stand_ins(folder, always=not to_train)}]
    try:
        plan = assemble(*stored, _CALLABLES.get(folder.record().id, {}), changes)
        if plan.encoder:
            plan.encoder.load()
    except MissingFileError as error:
        raise InputError(f"{error} If it has moved, say where with task=, encoder= or losses=.") from None
    return plan


def stored_encoder(folder: RunFolder, given: Any, trusted: bool) -> Factory | None:
    named = folder.config().encoder
    if named is None:
        return None
    given = given or _CALLABLES.get(folder.record().id, {}).get("encoder")
    if not (given or trusted):
        raise InputError(
            f"This run's encoder is code: {named}. "
            "Pass trust_code=True (or --trust-code) to import it, or pass encoder=."
        )
    return Factory.of(given or named)

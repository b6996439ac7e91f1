"""The two kinds of error that get a short message instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo


class InputError(ValueError):
    """Bad input. The message is a line or two, naming the cause and the mend."""


class RunError(RuntimeError):
    """A run could not go on. The message names the cause, and the run's checkpoints are whole."""


class UnfitError(InputError):
    """An environment cannot be trained on. Each argument is one reason, and the message is the first."""

    def __str__(self) -> str:
        more = f" `majorrl check` names {len(self.args) - 1} more." if len(self.args) > 1 else ""
        return f"{self.args[0]}{more}"


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    names = list(known)
    if close := get_close_matches(name, names, n=1):
        return InputError(f"Unknown {kind} {name!r}. Did you mean {close[0]!r}?")
    return InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(names)}.")


def explain(error: ValidationError, model: type[BaseModel], prefix: str = "") -> InputError:
    """The first fault that pydantic found, with its key spelled as the user types it."""
    fault = error.errors()[0]
    key = prefix + ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return unknown("key", key, fields(model, prefix))
    reason = fault["msg"].removeprefix("Value error, ")
    if not fault["loc"]:
        return InputError(f"{reason}.")
    return InputError(f"{key}={fault['input']!r:.80}: {reason[0].lower()}{reason[1:]}.")


def fields(model: type[BaseModel], prefix: str = "") -> dict[str, FieldInfo]:
    """Every field of a settings model, by its dotted key."""
    found: dict[str, FieldInfo] = {}
    for name, info in model.model_fields.items():
        kind = next(iter(get_args(info.annotation)), info.annotation)  # a section may be optional
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            found |= fields(kind, f"{prefix}{name}.")
        else:
            found[prefix + name] = info
    return found

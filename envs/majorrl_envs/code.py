"""The user's environment factories, encoders and losses: named, loaded, sent to workers and fingerprinted."""

import importlib
import inspect
import io
import marshal
import pickle
import re
import sys
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from difflib import get_close_matches
from enum import Enum
from functools import partial
from hashlib import sha256
from pathlib import Path
from types import CodeType
from typing import Any, Self

import numpy as np

from majorrl_envs.errors import InputError, unknown
from majorrl_envs.sources import Sources, is_installed, local_modules, module_file, package_root, places

LIVE = "<python>:"  # begins the name of a callable that cannot be imported again
ROOT_MARK = "/./"  # ends the import root in a path, where no __init__.py shows it
FORMS = "path/to/file.py:factory or package.module:factory"

Function = Callable[..., Any]


class MissingFileError(InputError):
    pass


def is_reference(text: str) -> bool:
    """Whether the text names code. A bare `file.py` does, so that `Factory.of` can say what it lacks."""
    where, _, attribute = text.rpartition(":")
    return text.endswith(".py") or where.endswith(".py") or (is_dotted(where) and is_dotted(attribute))


class Factory:
    """A callable of the user's. Its pickle holds all the code that another machine needs to load it."""

    def __init__(self, name: str, function: Function | None = None) -> None:
        self.name = name
        self._function = function
        self._sources: Sources | None = None
        self._pickled: bytes | None = None

    @classmethod
    def of(cls, source: str | Function | Factory) -> Factory:
        """Imports nothing. A module that is not installed is named by its file, to be found from anywhere."""
        if isinstance(source, Factory):
            return source
        if isinstance(source, str):
            return cls(source if source.startswith(LIVE) else absolute(source))
        if not callable(source):
            raise InputError(f"Expected a callable, {FORMS}, not an object of type {type(source).__name__}.")
        return cls(reference_to(source) or LIVE + describe(source), source)

    @property
    def label(self) -> str:
        """A short identifier, for metrics and folders."""
        qualified = self.name.partition("(")[0] if self.name.startswith(LIVE) else self.name
        return re.sub(r"\W", "", re.split("[:.]", qualified)[-1])

    def load(self) -> Function:
        if self._function is None:
            self._function = self._unpickle() if self.name.startswith(LIVE) else self._import()
        return self._function

    def fingerprint(self) -> dict[str, str]:
        """The SHA-256 of each of the user's files that the factory uses, by path from their root."""
        if self.name.startswith(LIVE):
            return {
                self.name: sha256((source_text(self.load()) + captured(self.load())).encode()).hexdigest()
            }
        used = sources.used if (sources := self._read()) else {}
        return {path.as_posix(): sha256(source).hexdigest() for path, source in used.items()}

    def __repr__(self) -> str:
        return f"Factory({self.name!r})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # a copy would go through the pickle, which not every callable allows

    def __getstate__(self) -> dict[str, Any]:
        pickled = self._pickled
        if pickled is None and self._function is not None and self.name.startswith(LIVE):
            pickled = pickle_by_value(self._function, self.name)
        sources = self._read()
        return vars(self) | {
            "_function": None,
            "_sources": sources and sources.with_spares(),
            "_pickled": pickled,
        }

    def _read(self) -> Sources | None:
        """Read once, so that workers and the fingerprint get the code that this process runs."""
        if self._sources is not None:
            return self._sources
        where = self.name.rpartition(":")[0]
        if self.name.startswith(LIVE):
            # A function that travels by value may still import its neighbours when it is called.
            if self._function is not None and (home := home_of(unwrap(self._function))):
                self._sources = Sources.read(*home)
        elif where.endswith(".py"):
            root, file = split_root(where)
            if not file.is_file():
                close = get_close_matches(file.name, [path.name for path in file.parent.glob("*.py")], n=1)
                raise MissingFileError(
                    f"There is no file {file}." + (f" Did you mean {close[0]!r}?" if close else "")
                )
            try:
                self._sources = Sources.read(root, file)
            except OSError as error:
                raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
        return self._sources

    def _import(self) -> Function:
        where, _, attribute = self.name.rpartition(":")
        found: Any = sources.load() if (sources := self._read()) else import_installed(where)
        for part in attribute.split("."):
            if not hasattr(found, part):
                known = offered(found)
                fault = unknown("factory", part, known) if known else f"There is no {part!r} in it."
                raise InputError(f"{where}: {fault}")
            found = getattr(found, part)
        if not callable(found):
            raise InputError(f"{self.name} is of type {type(found).__name__}. Name a function or a class.")
        function: Function = found
        return function

    def _unpickle(self) -> Function:
        if self._pickled is None:
            raise InputError(
                f"This run was trained from Python with the callable {self.name.removeprefix(LIVE)}, "
                "which cannot be imported. Pass it again, from Python."
            )
        if self._sources:
            self._sources.make_importable()
        function: Function = pickle.loads(self._pickled)
        return function


def is_dotted(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def absolute(reference: str) -> str:
    where, _, attribute = reference.rpartition(":")
    if reference.endswith(".py"):
        raise InputError(f"Name the function or class in the file too, as in {reference}:factory.")
    if not is_reference(reference) or not is_dotted(attribute):
        raise InputError(f"{reference!r} is not of the form {FORMS}.")
    if where.endswith(".py"):
        return f"{join_root(*split_root(where))}:{attribute}"
    if not is_installed(where):
        parts = where.split(".")
        for root in (Path.cwd(), *(place.parent for place in places(parts[0]))):
            if file := module_file(root, parts):
                return f"{join_root(root, file)}:{attribute}"
    return reference


def split_root(where: str) -> tuple[Path, Path]:
    file = Path(where).expanduser().resolve()
    before, marked, _ = where.rpartition(ROOT_MARK)
    root = Path(before or "/").expanduser().resolve()
    return root if marked and root in package_root(file).parents else package_root(file), file


def join_root(root: Path, file: Path) -> str:
    if root not in package_root(file).parents:
        return str(file)
    return f"{root}{ROOT_MARK}{file.relative_to(root)}"


def home_of(function: Function) -> tuple[Path, Path] | None:
    """The import root and the file of the user's module that defines the callable."""
    name = getattr(function, "__module__", None) or ""
    path = getattr(sys.modules.get(name), "__file__", None) or ""
    if not path.endswith(".py") or not Path(path).is_file() or is_installed(name):
        return None
    file = Path(path).resolve()
    roots = (folder for folder in file.parents if module_file(folder, name.split(".")) == file)
    return next(roots, package_root(file)), file


def reference_to(function: Function) -> str | None:
    """A reference by which a fresh process would find the same callable, if there is one."""
    module, attribute = getattr(function, "__module__", None), getattr(function, "__qualname__", "")
    if module is None or module in ("__main__", "__mp_main__") or not is_dotted(attribute):
        return None
    found: Any = sys.modules.get(module)
    for part in attribute.split("."):
        found = getattr(found, part, None)
    if found is not function:
        return None
    if is_installed(module):
        return f"{module}:{attribute}"
    return f"{join_root(*home)}:{attribute}" if (home := home_of(function)) else None


def describe(value: Any) -> str:
    """Like `repr`, but the same in every process: no addresses, and no order that hashing decides."""
    if isinstance(value, partial):
        keywords = [f"{key}={describe(item)}" for key, item in sorted(value.keywords.items())]
        arguments = ", ".join([*map(describe, value.args), *keywords])
        if len(arguments) > 200:
            arguments = f"{arguments[:160]}... {sha256(arguments.encode()).hexdigest()[:16]}"
        return f"{describe(value.func)}({arguments})"
    if isinstance(value, np.ndarray | np.generic):
        return describe(value.tolist())
    if value is None or isinstance(value, int | float | complex | str | bytes | range | Path | Enum):
        return repr(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(describe, value))}]"
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(describe, value)))}}}"
    if isinstance(value, dict):
        return f"{{{', '.join(sorted(f'{describe(key)}: {describe(item)}' for key, item in value.items()))}}}"
    if is_dataclass(value) and not callable(value):
        return describe(
            partial(type(value), **{one.name: getattr(value, one.name, None) for one in fields(value)})
        )
    return str(getattr(value, "__qualname__", type(value).__qualname__))


def unwrap(function: Function) -> Function:
    """The function or class that holds a callable's code."""
    if isinstance(function, partial):
        return unwrap(function.func)
    return function if hasattr(function, "__qualname__") else type(function)


def source_text(function: Function) -> str:
    function = unwrap(function)
    try:
        return inspect.getsource(function)
    except OSError, TypeError, SyntaxError:  # typed at a prompt, or a class of a notebook
        members = vars(function).values() if isinstance(function, type) else [function]
        return "".join(bytecode_text(member.__code__) for member in members if hasattr(member, "__code__"))


def captured(function: Function) -> str:
    """The values that a closure holds, which its text does not show."""
    function = unwrap(function)
    return describe(inspect.getclosurevars(function).nonlocals) if inspect.isfunction(function) else ""


def bytecode_text(code: CodeType) -> str:
    constants = [bytecode_text(item) if isinstance(item, CodeType) else item for item in code.co_consts]
    return describe([code.co_code, code.co_names, constants])


def offered(owner: Any) -> list[str]:
    """The callables that a module or class defines itself, or failing that, those it imports."""
    members = getattr(owner, "__dict__", {})
    names = [name for name, member in members.items() if callable(member) and not name.startswith("_")]
    own = [name for name in names if getattr(members[name], "__module__", "") == members.get("__name__")]
    return own or names


def import_installed(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the module is there, and one of its own imports failed
        raise InputError(
            f"There is no module {name!r}, installed or in {Path.cwd()}. Install it, or name its file."
        ) from None


def pickle_by_value(function: Function, name: str) -> bytes:
    """Other machines cannot import the user's modules, so whatever comes from those is spelled out."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, item: Any) -> Any:
            if isinstance(item, CodeType):  # cloudpickle would drop its file's name, which tracebacks need
                return marshal.loads, (marshal.dumps(item),)
            return super().reducer_override(item)

    names = local_modules().keys() - cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in names]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        Pickler(pickled := io.BytesIO()).dump(function)
        return pickled.getvalue()
    except Exception as error:  # a __reduce__ may raise anything
        raise InputError(
            f"{name.removeprefix(LIVE)} cannot be sent to workers ({error}). "
            "Make it a module-level function of a file, or set workers=0."
        ) from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)

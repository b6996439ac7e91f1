"""A user's source files: found without running them, carried to other machines, and imported there."""

import ast
import atexit
import importlib
import importlib.util
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Self

OURS = ("majorrl", "majorrl_envs", "majorrl_policies")
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
SPARE_BYTES = 2**21  # a file's folder may be a whole home directory

CLAIMS: dict[str, Path] = {}  # the file or package folder that a module name stands for
IN_USE: dict[Path, bytes] = {}  # what each file held when this process took it up
COPIES: dict[Path, list[Path]] = {}  # the stand-ins for a root that is absent or different here


@dataclass(frozen=True)
class Sources:
    """A file and the user's modules that it imports, as they were when read. Paths are relative to `root`."""

    root: Path
    entry: Path
    used: dict[Path, bytes]
    imported: dict[str, Path]  # by the top-level name that import statements use
    spare: dict[Path, bytes] = field(default_factory=dict)  # for imports that no statement spells out

    @classmethod
    def read(cls, root: Path, file: Path) -> Self:
        """Follows import statements, so the result does not depend on what this process has run."""
        entry = file.relative_to(root)
        used: dict[Path, bytes] = {}
        imported = {}
        waiting = [file, *files_along(root, entry.parent.parts)]
        while waiting:
            path = waiting.pop()
            if not path.is_relative_to(root) or path.relative_to(root) in used:
                continue
            source = used[path.relative_to(root)] = path.read_bytes()
            for level, parts in import_statements(source):
                for folder in path.parents[level - 1 : level] if level else (root, file.parent):
                    found = files_along(folder, parts)
                    if found and (level or not is_installed(parts[0])):
                        waiting += found
                        if not level:
                            imported[parts[0]] = (folder / found[0].relative_to(folder).parts[0]).relative_to(
                                root
                            )
                        break
        return cls(root, entry, dict(sorted(used.items())), imported)

    def with_spares(self) -> Self:
        """Adds the modules that were imported from under the root, then the used files' neighbours."""
        nearby = [file for file in local_modules().values() if file.is_relative_to(self.root)]
        for folder in sorted({path.parent for path in self.used}):
            nearby += sorted((self.root / folder).glob("*.py"))
        spare, room = {}, SPARE_BYTES
        for file in dict.fromkeys(nearby):
            with suppress(OSError):
                if (path := file.relative_to(self.root)) not in self.used and file.stat().st_size <= room:
                    spare[path] = file.read_bytes()
                    room -= len(spare[path])
        return replace(self, spare=self.spare or spare)

    def load(self) -> ModuleType:
        place, name = self.make_importable(), ""
        for part in self.entry.parts:
            place /= part
            if part == "__init__.py" and name:
                break
            name = f"{name}.{own_name(place)}" if name else top_name(place)
            claim(name, place)
        return importlib.import_module(name)

    def make_importable(self) -> Path:
        """Lets the entry's imports succeed in this process, and returns the root that they come from."""
        folders = [self.root, *COPIES.get(self.root, [])]
        root = next(filter(self._is_in, folders), None) or self._copy()
        if any(IN_USE.get(root / path, source) != source for path, source in self.used.items()):
            forget_folder(root)  # unchanged modules too, which hold objects of the changed one
        IN_USE.update({root / path: source for path, source in self.used.items()})

        # Last on the path, so that a neighbour called random.py hides nothing.
        folders = list(dict.fromkeys([root, root / self.entry.parent]))
        sys.path += [str(folder) for folder in folders if str(folder) not in sys.path]
        if FINDER not in sys.meta_path:
            sys.meta_path.insert(0, FINDER)
        importlib.invalidate_caches()
        for name, path in self.imported.items():
            if not is_installed(name):
                claim(name, root / path)
        return root

    def _is_in(self, root: Path) -> bool:
        try:
            return all((root / path).read_bytes() == source for path, source in self.used.items())
        except OSError:
            return False

    def _copy(self) -> Path:
        root = Path(tempfile.mkdtemp(prefix="majorrl-code-")).resolve()
        atexit.register(shutil.rmtree, root, ignore_errors=True)
        COPIES.setdefault(self.root, []).append(root)
        files = self.spare | self.used
        for path, source in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(source)
        # A worker that restarts after the user edits their code still needs the data files beside it.
        for folder in {folder for path in files for folder in path.parents}:
            for original in (self.root / folder).glob("*"):
                if original.name != "__pycache__":
                    with suppress(OSError):
                        (root / folder / original.name).symlink_to(original)
        return root


class UncachedLoader(SourceFileLoader):
    """Cached bytecode misses an edit that keeps the file's size and falls within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class ClaimFinder:
    """Finds claimed modules where they were claimed, though another folder on the path has the same names."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if place := CLAIMS.get(name):
            file = place / "__init__.py" if place.is_dir() else place
            spec = importlib.util.spec_from_file_location(name, file) if file.is_file() else None
            if spec is None and place.is_dir():
                spec = ModuleSpec(name, None, is_package=True)
                spec.submodule_search_locations = [str(place)]
        else:
            spec = PathFinder.find_spec(name, path) if name.partition(".")[0] in CLAIMS else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = UncachedLoader(name, spec.loader.path)
        return spec


FINDER = ClaimFinder()


def claim(name: str, place: Path) -> None:
    if place.resolve() not in places(name):
        forget(name)
    CLAIMS[name] = place
    if module := sys.modules.get(private_name(place)):
        sys.modules.setdefault(name, module)  # so that it does not run again under this name


def forget(name: str) -> None:
    for table in (sys.modules, CLAIMS):
        for key in [key for key in table if f"{key}.".startswith(f"{name}.")]:
            del table[key]


def forget_folder(root: Path) -> None:
    for name in [name for name, place in CLAIMS.items() if place.is_relative_to(root)]:
        forget(name)
    for file in [file for file in IN_USE if file.is_relative_to(root)]:
        del IN_USE[file]


def private_name(place: Path) -> str:
    return f"{place.stem.replace('.', '_')}_{sha256(bytes(place)).hexdigest()[:8]}"


def own_name(place: Path) -> str:
    name = place.name.removesuffix(".py")
    return name if name.isidentifier() and name != "__main__" else private_name(place)


def top_name(place: Path) -> str:
    """Its own name if possible, which is the one that pickles and numba's cache can find again."""
    name = own_name(place)
    if place in places(name):
        return private_name(place) if private_name(place) in sys.modules else name
    # A package takes its name from another of the user's, since its modules may import each other by it.
    taken = is_installed(name) or (places(name) and place.is_file())
    return private_name(place) if taken else name


def places(name: str) -> list[Path]:
    """The file, or the package's folders, that a name stands for now. Imports nothing."""
    if module := sys.modules.get(name):
        found = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    elif "." not in name and (spec := importlib.util.find_spec(name)):
        found = spec.submodule_search_locations or [spec.origin]
    else:
        found = []
    return [Path(place).resolve() for place in found if place]


def is_installed(name: str) -> bool:
    """Whether a worker can be expected to have this module already. An editable install does not count."""
    top = name.partition(".")[0]
    return top in OURS or top in sys.stdlib_module_names or any(map(in_library, places(top)))


def in_library(path: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or path.is_relative_to(STANDARD_LIBRARY)


def local_modules() -> dict[str, Path]:
    """The user's own modules that this process has imported, with their files."""
    installed = {top for top in {name.partition(".")[0] for name in list(sys.modules)} if is_installed(top)}
    files = {
        name: getattr(module, "__file__", None)
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in installed and getattr(module, "__name__", None) == name
    }
    return {name: Path(file).resolve() for name, file in files.items() if file and file.endswith(".py")}


def package_root(file: Path) -> Path:
    """The folder from which the file's outermost package, or else the file itself, is imported."""
    return next((folder for folder in file.parents if not (folder / "__init__.py").is_file()), file.parent)


def module_file(folder: Path, parts: Sequence[str]) -> Path | None:
    place = folder.joinpath(*parts)
    return next(filter(Path.is_file, (place / "__init__.py", Path(f"{place}.py"))), None)


def files_along(folder: Path, parts: Sequence[str]) -> list[Path]:
    """The files that importing a dotted name from this folder runs."""
    return [file for end in range(len(parts)) if (file := module_file(folder, parts[: end + 1]))]


def import_statements(source: bytes) -> Iterator[tuple[int, list[str]]]:
    """The leading dots and the parts of each imported name, those inside functions too."""
    with suppress(SyntaxError, ValueError):  # importing the file will report it
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from ((0, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                package = node.module.split(".") if node.module else []
                yield from ((node.level, [*package, alias.name]) for alias in node.names)

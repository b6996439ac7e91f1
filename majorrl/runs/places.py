"""Single files that belong to no run, on a disk or at a URL."""

import os
from pathlib import Path

import fsspec

from majorrl.errors import InputError
from majorrl.runs.files import write_whole


def is_url(location: str) -> bool:
    return "://" in location


def locate(given: str | os.PathLike[str]) -> str:
    text = os.fspath(given)
    return text.rstrip("/") if is_url(text) else str(Path(text).expanduser().absolute())


def read_file(location: str) -> bytes | None:
    """None if there is no such file."""
    try:
        if not is_url(location):
            return Path(location).read_bytes()
        store, path = fsspec.url_to_fs(location)
        return bytes(store.cat_file(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ImportError, ValueError) as error:
        raise InputError(f"Cannot read {location}: {_reason(error)}.") from None


def write_file(location: str, data: bytes) -> None:
    """Whole or not at all, as an object store's uploads are by themselves."""
    try:
        if is_url(location):
            store, path = fsspec.url_to_fs(location)
            store.pipe_file(path, data)
        else:
            Path(location).parent.mkdir(parents=True, exist_ok=True)
            write_whole(Path(location), data)
    except (OSError, ImportError, ValueError) as error:
        raise InputError(f"Cannot write {location}: {_reason(error)}.") from None


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)

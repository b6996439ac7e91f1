"""Writes that are whole or absent."""

import json
import os
from pathlib import Path
from typing import Any

PARTIAL = ".partial"


def write_whole(path: Path, data: bytes) -> None:
    """On the disk when this returns. Until then, `path` is as it was."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def write_json(path: Path, value: Any) -> None:
    write_whole(path, json.dumps(value, indent=1).encode() + b"\n")

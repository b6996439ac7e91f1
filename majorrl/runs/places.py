"""Single files that belong to no run, on a disk or in a bucket."""

from pathlib import Path

from majorrl.errors import InputError
from majorrl.runs.bucket import Bucket, BucketError, is_url
from majorrl.runs.files import write_whole


def read_file(location: str) -> bytes | None:
    """None if there is no such file."""
    try:
        if not is_url(location):
            return Path(location).read_bytes()
        folder, _, name = location.rpartition("/")
        found = Bucket(folder).read(name)
        return found[0] if found else None
    except FileNotFoundError, NotADirectoryError:
        return None
    except (OSError, BucketError) as error:
        raise InputError(f"Cannot read {location}: {_reason(error)}.") from None


def write_file(location: str, data: bytes) -> None:
    """Whole or not at all, as a bucket's uploads are by themselves."""
    try:
        if is_url(location):
            folder, _, name = location.rpartition("/")
            Bucket(folder).write(name, data)
        else:
            Path(location).parent.mkdir(parents=True, exist_ok=True)
            write_whole(Path(location), data)
    except (OSError, BucketError) as error:
        raise InputError(f"Cannot write {location}: {_reason(error)}.") from None


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)

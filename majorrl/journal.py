"""A replay's rows on their way to the disk and back. Only the learner ever holds them all."""

from dataclasses import dataclass

import lz4.frame
import numpy as np
import safetensors.numpy

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Entry:
    """The rows that one iteration added, with the serial numbers from `start` to `stop`."""

    start: int
    stop: int
    packed: bytes  # safetensors in an LZ4 frame, as game frames shrink tenfold or more

    @staticmethod
    def of(start: int, rows: Arrays) -> Entry:
        data = safetensors.numpy.save({name: np.ascontiguousarray(column) for name, column in rows.items()})
        return Entry(start, start + len(rows["env"]), lz4.frame.compress(data))

    def rows(self) -> Arrays:
        return safetensors.numpy.load(lz4.frame.decompress(self.packed))


@dataclass(frozen=True)
class Segment:
    """The entries that were written together, as one blob."""

    stop: int
    sha256: str


@dataclass(frozen=True)
class Journal:
    """A replay as a checkpoint sees it: oldest first, what is on the disk and then what is not yet."""

    stored: tuple[Segment, ...] = ()
    pending: tuple[Entry, ...] = ()

    def then(self, entry: Entry | None, capacity: int) -> Journal:
        """With one more entry, and without those that the replay has overwritten."""
        if entry is None:
            return self
        oldest = entry.stop - capacity
        stored = tuple(segment for segment in self.stored if segment.stop > oldest)
        return Journal(stored, (*(one for one in self.pending if one.stop > oldest), entry))


def to_blob(entries: tuple[Entry, ...]) -> Arrays:
    return {f"{entry.start}-{entry.stop}": np.frombuffer(entry.packed, np.uint8) for entry in entries}


def from_blob(arrays: Arrays) -> list[Entry]:
    spans = sorted(tuple(map(int, name.split("-"))) for name in arrays)
    return [Entry(start, stop, arrays[f"{start}-{stop}"].tobytes()) for start, stop in spans]

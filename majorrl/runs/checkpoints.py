"""Checkpoints: immutable blobs named by their hashes, and a manifest that is written last."""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import TypeAdapter

from majorrl.errors import InputError, RunError
from majorrl.journal import Entry, Journal, Segment, from_blob, to_blob
from majorrl.runs.files import PARTIAL, write_json, write_whole
from majorrl.runs.working_copy import WorkingCopy
from majorrl.snapshot import Arrays, Progress, Snapshot
from majorrl_envs.spec import Spec

KEPT = 3
REPLAY = "replay"

log = logging.getLogger("majorrl")


@dataclass(frozen=True)
class Manifest:
    progress: Progress
    spec: Spec
    blobs: dict[str, str]  # each group's SHA-256
    replay: tuple[Segment, ...] = ()


MANIFEST = TypeAdapter(Manifest)


@dataclass(frozen=True)
class Checkpoint:
    manifest: Manifest
    snapshot: Snapshot


class DamagedError(Exception):
    pass


class Checkpoints:
    def __init__(self, path: Path, copy: WorkingCopy | None = None) -> None:
        self.path, self.copy = path, copy
        self.location = f"{copy.bucket.url}/{path.name}" if copy else str(path)

    def save(self, snapshot: Snapshot, spec: Spec) -> Snapshot:
        """Write and read back a checkpoint. Only then remove those that are no longer needed.

        Returns the snapshot with its replay on the disk, where later checkpoints share it.
        """
        journal = self.store(snapshot.journal)
        blobs = {group: self._store(arrays) for group, arrays in snapshot.state.items()}
        manifest = Manifest(snapshot.progress, spec, blobs, journal.stored)
        content = MANIFEST.dump_python(manifest, mode="json")
        path = self.path / f"{snapshot.progress.steps:012}.json"
        write_json(path, content | {"sha256": _sha256(json.dumps(content, sort_keys=True).encode())})
        try:
            self._load(path)
        except DamagedError as error:
            raise RunError(f"The disk did not keep checkpoint {path}: {error}.") from None
        kept = self._prune(path)
        if self.copy:
            self.copy.push_checkpoint(path, kept)
        return replace(snapshot, journal=journal)

    def store(self, journal: Journal) -> Journal:
        """Write and read back its pending entries. They belong to no checkpoint until one is saved."""
        if not journal.pending:
            return journal
        segment = Segment(journal.pending[-1].stop, self._store(to_blob(journal.pending)))
        if not self._is_sound(segment):
            raise RunError(f"The disk did not keep the replay's new rows in {self.path}.")
        return Journal((*journal.stored, segment))

    def load(self, best: bool = False) -> Checkpoint | None:
        """The newest whole checkpoint, or the best. None if there has never been one."""
        paths = self._manifests()
        if best:
            paths.sort(key=self._rank)
        for path in reversed(paths):
            try:
                return self._load(path)
            except DamagedError as error:
                if not path.exists():  # a live writer has just replaced it
                    return self.load(best)
                log.warning("Passing over the damaged checkpoint %s/%s: %s.", self.location, path.name, error)
        if paths:
            raise InputError(
                f"Every checkpoint in {self.location} is damaged. Restore one, or start a new run."
            )
        return None

    def load_to_train(self) -> Checkpoint | None:
        """As `load`, with the replay checked too. Damage to a part that all share costs only old rows."""
        newest = self.load()
        if newest is None or not newest.manifest.replay:
            return newest
        is_sound = cache(self._is_sound)
        if all(map(is_sound, newest.manifest.replay)):
            return newest
        recent = [(path, manifest) for path, manifest in list(self._whole())[-KEPT:] if manifest.replay]
        for path, manifest in reversed(recent):
            if all(map(is_sound, manifest.replay)):
                return self._load(path)
            log.warning(
                "Passing over the damaged checkpoint %s/%s: a blob of its replay is not whole.",
                self.location,
                path.name,
            )
        replay = newest.manifest.replay
        sound = tuple(takewhile(is_sound, reversed(replay)))[::-1]
        rows = replay[-1].stop - replay[-1 - len(sound)].stop
        log.warning("None is whole, so the newest goes on with the last %d rows of its replay.", rows)
        return replace(newest, snapshot=replace(newest.snapshot, journal=Journal(sound)))

    def entries(self, segment: Segment) -> list[Entry]:
        try:
            return from_blob(safetensors.numpy.load(self._read_blob(REPLAY, segment.sha256)))
        except DamagedError as error:
            raise RunError(f"The checkpoint in {self.location} has just been damaged: {error}.") from None

    def _store(self, arrays: Arrays) -> str:
        (self.path / "blobs").mkdir(parents=True, exist_ok=True)
        data = _packed(arrays)
        blob = self._blob(digest := _sha256(data))
        if not (blob.exists() and blob.read_bytes() == data):  # as a league's frozen members do
            write_whole(blob, data)
        return digest

    def _is_sound(self, segment: Segment) -> bool:
        with suppress(DamagedError):
            return bool(self._read_blob(REPLAY, segment.sha256))
        return False

    def _prune(self, newest: Path) -> set[Path]:
        """Returns the files that are kept."""
        # Any manifest past the one just written was passed over as damaged.
        whole = {path: manifest for path, manifest in self._whole() if path <= newest}
        kept = {*list(whole)[-KEPT:], max(reversed(whole), key=self._rank)}
        for path in {*self._manifests(), *self.path.glob(f"*{PARTIAL}")} - kept:
            path.unlink()
        needed = {self._blob(digest) for path in kept for digest in whole[path].blobs.values()}
        needed |= {self._blob(segment.sha256) for path in kept for segment in whole[path].replay}
        for blob in set((self.path / "blobs").iterdir()) - needed:
            blob.unlink()
        return kept | needed

    def _whole(self) -> Iterator[tuple[Path, Manifest]]:
        sound: set[str] = set()
        for path in self._manifests():
            try:
                manifest = _read_manifest(path)
                for group, digest in manifest.blobs.items():
                    if digest not in sound:
                        self._read_blob(group, digest)
                        sound.add(digest)
            except DamagedError:
                continue
            yield path, manifest

    def _rank(self, path: Path) -> tuple[float, float]:
        try:
            return _read_manifest(path).progress.rank
        except DamagedError:
            return Progress().rank

    def _load(self, path: Path) -> Checkpoint:
        manifest = _read_manifest(path)
        state = {name: safetensors.numpy.load(self._read_blob(name, d)) for name, d in manifest.blobs.items()}
        return Checkpoint(manifest, Snapshot(manifest.progress, state, Journal(manifest.replay)))

    def _read_blob(self, group: str, digest: str) -> bytes:
        if self.copy:
            self.copy.fetch(self._blob(digest))
        try:
            data = self._blob(digest).read_bytes()
        except FileNotFoundError:
            raise DamagedError(f"its {group} blob is missing") from None
        if _sha256(data) != digest:
            raise DamagedError(f"its {group} blob does not match its hash")
        return data

    def _manifests(self) -> list[Path]:
        """Oldest first."""
        return sorted(path for path in self.path.glob("*.json") if path.stem.isdigit())

    def _blob(self, digest: str) -> Path:
        return self.path / "blobs" / f"{digest}.safetensors"


def hash_of(arrays: Arrays) -> str:
    """The name of the blob that would hold them."""
    return _sha256(_packed(arrays))


def _packed(arrays: Arrays) -> bytes:
    # safetensors writes an array's memory as it lies.
    return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def _read_manifest(path: Path) -> Manifest:
    try:
        content = dict(json.loads(path.read_bytes()))
        if content.pop("sha256", None) == _sha256(json.dumps(content, sort_keys=True).encode()):
            return MANIFEST.validate_python(content)
    except FileNotFoundError, TypeError, ValueError:
        pass
    raise DamagedError("its manifest is unreadable or does not match its hash")


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()

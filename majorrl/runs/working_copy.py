"""A run in a bucket is read and written through a temporary folder that has the same layout."""

import os
import re
import shutil
import socket
import tempfile
import weakref
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from majorrl.runs.bucket import Bucket
from majorrl.runs.bucket_lease import BucketLease

CHECKPOINTS, METRICS = "checkpoints/", "metrics.jsonl"
SETTINGS = re.compile(r"run\.json|config\.yaml|env\.\w+\.yaml")
MANIFEST = re.compile(r"checkpoints/\d+\.json")
BLOB = re.compile(r"checkpoints/blobs/\w+\.safetensors")
TRANSFERS = 8  # at once


class WorkingCopy:
    def __init__(self, bucket: Bucket, parent: Path) -> None:
        self.bucket = bucket
        self.lease: BucketLease | None = None
        self.path = _temporary_folder(parent)
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        self._synced: dict[str, tuple[int, int, int]] = {}
        self.pull()

    def pull(self) -> None:
        """The small files as they are now. Blobs and metrics come when they are asked for."""
        for name in [name for name in self._synced if not BLOB.fullmatch(name)]:
            (self.path / name).unlink(missing_ok=True)
            del self._synced[name]
        listed = self.bucket.sizes(CHECKPOINTS, deep=True)
        if listed:
            (self.path / CHECKPOINTS).mkdir(exist_ok=True)
        manifests = {name: size for name, size in listed.items() if MANIFEST.fullmatch(name)}
        unfinished = {name for name, size in manifests.items() if size == BucketLease.PLACEHOLDER_BYTES}
        if self.lease:
            self.bucket.delete(unfinished)  # whoever began them can no longer finish
        top = [name for name in self.bucket.sizes() if SETTINGS.fullmatch(name)]
        with ThreadPoolExecutor(TRANSFERS) as pool:
            list(pool.map(self._download, [*top, *manifests.keys() - unfinished]))

    def claim(self) -> BucketLease:
        self.lease = BucketLease(self.bucket)
        try:
            self.pull()
        except BaseException:
            self.lease.close()
            raise
        return self.lease

    def fetch(self, path: Path) -> None:
        name = path.relative_to(self.path).as_posix()
        if path.exists() or not (name == METRICS or BLOB.fullmatch(name)):
            return
        if not self._download(name) and name != METRICS and not self.lease:
            self.pull()  # a live writer may have moved on

    def push_files(self, *paths: Path) -> None:
        assert self.lease
        for name in self._changed(paths):
            self.lease.write(name, (self.path / name).read_bytes())
            self._note(name)

    def push_checkpoint(self, manifest: Path, kept: Collection[Path]) -> None:
        """Blobs, then metrics, then the manifest. Only then does anything go that is not `kept`."""
        assert self.lease
        # Listed before the commit, so that it holds nothing of a successor's.
        there, names = self.bucket.sizes(CHECKPOINTS, deep=True), {self._name(path) for path in kept}
        blobs = [path for path in kept if path.suffix == ".safetensors" and path.exists()]
        with ThreadPoolExecutor(TRANSFERS) as pool:
            list(pool.map(self._upload, {*self._changed(blobs), *({*map(self._name, blobs)} - there.keys())}))
        self.push_files(self.path / METRICS)
        self.lease.commit(self._name(manifest), manifest.read_bytes())
        self._note(self._name(manifest))
        self.bucket.delete(
            [old for old in there.keys() - names if MANIFEST.fullmatch(old) or BLOB.fullmatch(old)]
        )
        self._synced = {name: mark for name, mark in self._synced.items() if (self.path / name).exists()}

    def _download(self, name: str) -> bool:
        path, found = self.path / name, self.bucket.read(name)
        if found:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(found[0])
            self._note(name)
        return bool(found)

    def _upload(self, name: str) -> None:
        self.bucket.write(name, (self.path / name).read_bytes())
        self._note(name)

    def _changed(self, paths: Collection[Path]) -> list[str]:
        return [name for name in map(self._name, paths) if self._synced.get(name) != self._mark(name)]

    def _note(self, name: str) -> None:
        self._synced[name] = self._mark(name)

    def _mark(self, name: str) -> tuple[int, int, int]:
        facts = (self.path / name).stat()
        return facts.st_ino, facts.st_mtime_ns, facts.st_size

    def _name(self, path: Path) -> str:
        return path.relative_to(self.path).as_posix()


def _temporary_folder(parent: Path) -> Path:
    """Named for this process, so that what a killed one left can be cleared away."""
    parent = parent / socket.gethostname()
    parent.mkdir(parents=True, exist_ok=True)
    for left in parent.iterdir():
        if (pid := left.name.partition("-")[0]).isdigit() and not psutil.pid_exists(int(pid)):
            shutil.rmtree(left, ignore_errors=True)
    return Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=parent))

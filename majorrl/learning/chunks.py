"""Runs of successive steps that stay together in learning, so that a GRU's gradient can flow along them."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Int

Rows = Int[np.ndarray, "row"]


@dataclass(frozen=True)
class Chunks:
    """Each environment's steps in chunks of `length`, or less at the end. Of length 1, they are the rows."""

    ended: Bool[np.ndarray, "time env"]
    length: int

    @property
    def count(self) -> int:
        times, envs = self.ended.shape
        return int(-(-times // self.length) * envs)

    def of(self, rows: Rows) -> Int[np.ndarray, "row"]:
        envs = self.ended.shape[1]
        chunks: np.ndarray = rows // envs // self.length * envs + rows % envs
        return chunks

    def rows(self, chunks: Int[np.ndarray, "chunk"]) -> Rows:
        """Chunk after chunk."""
        envs = self.ended.shape[1]
        times = (chunks // envs * self.length)[:, None] + np.arange(self.length)
        rows: Rows = (times * envs + (chunks % envs)[:, None])[times < len(self.ended)]
        return rows

    def split(self, rows: Rows, parts: int) -> list[Rows]:
        """At most so many parts, cutting no chunk. Each chunk's rows must lie together."""
        starts = np.flatnonzero(np.diff(self.of(rows), prepend=-1))
        return np.split(rows, [some[0] for some in np.array_split(starts, min(parts, len(starts)))[1:]])

    def sequences(self, rows: Rows) -> tuple[Int[np.ndarray, "row"], list[int]]:
        """Chain distinct rows into sequences, which break where a chunk or an episode does.

        Returns the places in `rows` of each sequence's first step, then of the second steps, and so on, with
        the longest sequences first; and how many sequences have a first step, a second, and so on.
        """
        envs = self.ended.shape[1]
        by_time = np.lexsort((rows, self.of(rows)))
        earlier, later = rows[by_time[:-1]], rows[by_time[1:]]
        chained = (later == earlier + envs) & (self.of(later) == self.of(earlier)) & ~self.ended.flat[earlier]
        begins = np.concatenate([[True], ~chained])
        sequence = begins.cumsum() - 1
        step = np.arange(len(rows)) - np.flatnonzero(begins)[sequence]
        order = np.lexsort((sequence, -np.bincount(sequence)[sequence], step))
        return by_time[order], np.bincount(step).tolist()

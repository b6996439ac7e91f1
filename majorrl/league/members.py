"""Who is in a league."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from majorrl.snapshot import Arrays

Names = tuple[str, ...]
Role = Literal["bot", "held-out", "generalist", "specialist", "retired"]

ID_TABLE = re.compile(r"\.ids\.(\d+)\.weight$")


@dataclass(frozen=True)
class Member:
    name: str
    kind: Literal["scripted", "frozen", "live"]
    role: Role  # a retired member's bot or characters are gone, and it no longer plays
    characters: Names = ()  # that it may play
    sha256: str | None = None  # of its weights; a live member's, as they were when the last round ended
    row: tuple[float, ...] = ()  # NeuPL's: its row of the interaction graph, on which it is conditioned
    ids: tuple[Names, ...] | None = None  # what its embeddings stood for, if the game has been patched since

    @property
    def plays(self) -> bool:
        return self.role != "retired"

    @property
    def is_trained_against(self) -> bool:
        return self.role not in ("held-out", "retired")


def refit(weights: Arrays, old: tuple[Names, ...] | None, new: tuple[Names, ...]) -> Arrays:
    """For a patched game. Ids match by name, and a new one begins at the mean of its table."""

    def rearranged(key: str, table: np.ndarray) -> np.ndarray:
        if old is None or not (found := ID_TABLE.search(key)):
            return table
        known = dict(zip(old[int(found[1])], table, strict=True))
        return np.stack([known.get(name, table.mean(0)) for name in new[int(found[1])]])

    return {key: rearranged(key, array) for key, array in weights.items()}

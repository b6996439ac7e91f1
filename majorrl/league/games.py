"""Games as records, and how they are drawn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float

from majorrl.league.members import Member, Names
from majorrl.snapshot import Arrays

Games = Any  # an array of GAME

# The pairs are the player's and then the opponent's. The outcome is the player's, who sits in `seat`.
GAME = np.dtype(
    [
        ("members", np.int64, 2),
        ("characters", np.int64, 2),
        ("seat", np.int64),
        ("seed", np.int64),
        ("steps", np.int64),
        ("result", np.float64),  # the game's own, unshaped
        ("reward", np.float64),
    ]
)


@dataclass(frozen=True)
class Booking:
    """What a worker is to play."""

    members: tuple[Member, ...]
    weights: Mapping[str, Callable[[], Arrays]]  # by hash; a call fetches them
    games: Games
    begins: bool = False  # a round, so that the episodes in flight are of no more use
    greedy: bool = False  # the players take their likeliest actions; their opponents never do


def playable(member: Member, characters: Names) -> Float[np.ndarray, "character"]:
    """An even share for each character that the member may play. A game without any has one, unnamed."""
    allowed = np.array([name in member.characters for name in characters] or [True])
    shares: np.ndarray = allowed / max(allowed.sum(), 1)
    return shares


def draw_games(
    random: np.random.Generator,
    player: int,
    own: Float[np.ndarray, "character"],
    opponents: Float[np.ndarray, "member character"],
    count: int,
) -> Games:
    """For one player, with seats at random. `own` and `opponents` are probabilities."""
    games = np.zeros(count, GAME)
    drawn = random.choice(opponents.size, count, p=opponents.ravel() / opponents.sum())
    games["members"][:, 0], games["characters"][:, 0] = player, random.choice(len(own), count, p=own)
    games["members"][:, 1], games["characters"][:, 1] = np.divmod(drawn, len(own))
    games["seat"] = random.integers(2, size=count)
    return games


def fixtures(
    random: np.random.Generator,
    members: Sequence[Member],
    characters: Names,
    counts: Mapping[tuple[int, int], int],
    mirrored: bool = False,
) -> Games:
    """So many games for each pair. `mirrored` puts one character on both sides, which both know if any is.

    Games come in twos, with the same luck and the players exchanged, so that most of the luck cancels.
    """
    batches, so_far = [np.zeros(0, GAME)], 0
    for pair, count in counts.items():
        games, twos = np.zeros(count, GAME), np.arange(count) // 2
        games["members"], games["seat"] = pair, (so_far + np.arange(count)) % 2
        so_far += count
        games["seed"] = random.integers(2**62, size=count)[twos]
        draws = random.random((count, 2))[twos]  # for each seat
        known = [playable(members[member], characters) for member in pair]
        shared = known[0] * known[1] if (known[0] * known[1]).any() else known[0]
        for side in range(2):
            allowed = (shared if mirrored else known[side]).nonzero()[0]
            seats = np.zeros_like(twos) if mirrored else games["seat"] ^ side
            games["characters"][:, side] = allowed[
                (draws[np.arange(count), seats] * len(allowed)).astype(int)
            ]
        batches.append(games)
    return np.concatenate(batches)


def shortlist(
    random: np.random.Generator, shares: Float[np.ndarray, "member"], size: int
) -> Float[np.ndarray, "member"]:
    """Shares of which at most `size` are not zero, and which are right on average.

    Each member on the floor costs a pass through its network on every step, however few games it has.
    """
    if np.count_nonzero(shares) <= size:
        return shares
    ordered = np.sort(shares)[::-1]
    # Those above the bar are kept as they are. The others are drawn systematically, each at the bar's height.
    bar = min(ordered[kept:].sum() / (size - kept) for kept in range(size))
    order = random.permutation(len(shares))
    marks = np.floor(np.cumsum(np.minimum(shares / bar, 1)[order]) + random.random())
    drawn = np.zeros_like(shares)
    drawn[order] = np.diff(marks, prepend=0) > 0
    listed: np.ndarray = drawn * np.maximum(shares, bar)
    return listed


def scores(games: Games) -> Float[np.ndarray, "game"]:
    """1 for a win, and a half for a draw."""
    points: np.ndarray = (1 + np.sign(games["result"])) / 2
    return points

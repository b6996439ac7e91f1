"""Sets Arena's specialists beside a generalist that trained as long, against opponents that neither has met.

    majorrl league arena --seed 1 --out G league.sweeps=0
    majorrl league arena --seed 1 --from G --out S league.generations=0
    majorrl league arena --seed 1 --from G --out C league.sweeps=0 league.epsilon=-1 league.generations=N
    python benchmarks/league_specialists.py HELD_OUT C S [S ...]

N rounds are as many steps as all of S's. The opponents are the newest generalists of HELD_OUT, another seed.
Each league plays a character with its newest member for it, in both seats. Its divergence is from the last
generalist that all share, on the states of that one's games with the same character.
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from majorrl.league.games import Booking, fixtures, scores
from majorrl.league.ring import Ring
from majorrl.league.stored import StoredLeague
from majorrl.learning.jem import jensen_shannon
from majorrl.runs.folder import RunFolder
from majorrl.runs.reopening import reopen


def newest_for(league, character):
    return next(
        one for one in reversed(league.members) if one.kind == "frozen" and character in one.characters
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("held_out")
    parser.add_argument("leagues", nargs="+", help="the control first")
    parser.add_argument("--games", type=int, default=2400, help="for each character")
    parser.add_argument("--opponents", type=int, default=4)
    given = parser.parse_args()
    outside, *leagues = (StoredLeague(RunFolder(path)) for path in (given.held_out, *given.leagues))
    opponents = [one for one in outside.members if one.role == "generalist"][-given.opponents :]
    weights = {
        key: partial(dict, own) for league in (outside, *leagues) for key, own in league.weights.items()
    }
    ring, characters = Ring(reopen(RunFolder(given.held_out), {}).task, 1024), outside.population.characters

    def points(league, character):
        members = (replace(newest_for(league, character), characters=(character,)), *opponents)
        counts = {(0, 1 + at): given.games // len(opponents) for at in range(len(opponents))}
        ring.cast.book(Booking(members, weights, None), live=None)
        return 100 * scores(ring.play(fixtures(np.random.default_rng(0), members, characters, counts)))

    def divergences(character):
        parent = [one for one in leagues[1].members if one.role == "generalist"][-1]
        members = (replace(parent, characters=(character,)), opponents[-1])
        ring.cast.book(Booking(members, weights, None), live=None)
        rows, found = np.arange(1024), []
        ring.begin(rows, fixtures(np.random.default_rng(0), members, characters, {(0, 1): len(rows)}))
        for _ in range(100):
            ring.look()
            view = ring.seen_by(rows, 0 * rows)
            compared = (parent, *(newest_for(league, character) for league in leagues))
            first, *rest = (torch.from_numpy(ring.cast.shares(member, view)) for member in compared)
            found += [
                np.stack([jensen_shannon(own, first) for own in rest], 1)[view.action_mask[:, 0].sum(1) > 1]
            ]
            rows = rows[~ring.advance(rows)[1]]
        return np.concatenate(found).mean(0)

    control, *others = (np.array([points(league, name) for name in characters]) for league in leagues)
    print(f"{'':9}{'control':>8}", *(f"{path[-22:]:>22}" for path in given.leagues[1:]))
    for name, rows in (*zip(characters, range(len(characters)), strict=True), ("all", slice(None))):
        # The same games were dealt to each, and come in twos, so the interval is of the twos' differences.
        gains = [(other[rows] - control[rows]).reshape(-1, 2).mean(1) for other in others]
        cells = (
            f"{other[rows].mean():8.1f} ({gain.mean():+5.1f} ± {1.96 * gain.std() / len(gain) ** 0.5:3.1f})"
            for other, gain in zip(others, gains, strict=True)
        )
        print(f"{name:9}{control[rows].mean():8.1f}", *cells)
    print("Bits of divergence:", np.mean([divergences(name) for name in characters], axis=0).round(3))


if __name__ == "__main__":
    main()

"""Sets trained fighters against each other, and reports how each character fares and what gets used.

    python benchmarks/arena_balance.py RUN [RUN ...] [--matches 2000] [--roster FILE]

Every ordered pair of runs plays; a single run plays itself. A league sends its newest generalist.
Characters and equipment are drawn at random.
"""

import argparse
from itertools import permutations

import numpy as np

import majorrl
import majorrl_envs
from majorrl.networks import one_thread
from majorrl.rollout.acting import Player, draw_noise
from majorrl.rollout.trajectory import combine
from majorrl_envs.arena.terms import BUTTONS, FIRST_BUTTON, MATCH_TICKS


@one_thread()
def duel(policies, env, seeds):
    """Of each copy's first match: the characters, the first seat's result, the ticks and the presses."""
    view, count, random = env.reset(seeds), len(seeds), np.random.default_rng(seeds[0])
    players = [Player(policy, 1, count) for policy in policies]
    characters, playing = view.info["character"], np.ones(count, dtype=bool)
    results, ticks, presses = np.zeros(count), np.zeros(count), np.zeros((count, 2, len(BUTTONS)))
    while playing.any():
        seats = [combine(lambda arrays, at=seat: arrays[0][:, at : at + 1], [view]) for seat in range(2)]
        noises = draw_noise(env.spec, random, count).swapaxes(0, 1)[:, :, None]
        choices = [
            one.act(one.look(own), noise) for one, own, noise in zip(players, seats, noises, strict=True)
        ]
        actions = np.concatenate([choice.actions for choice in choices], axis=1)
        step = env.step(actions)
        presses += playing[:, None, None] * (actions == FIRST_BUTTON + np.arange(len(BUTTONS)))
        ticks += playing
        if step.final:
            results[step.ended] += playing[step.ended] * step.final.info["result"][:, 0]
        view, playing = step.view, playing & ~step.ended
    return characters, results, ticks, presses


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--matches", type=int, default=2000, help="for each ordered pair")
    parser.add_argument("--roster")
    given = parser.parse_args()
    policies = [majorrl.load(run).network for run in given.runs]
    env = majorrl_envs.make("arena", given.matches, roster=given.roster)
    pairs = list(permutations(policies, 2)) or [policies * 2]
    played = [duel(pair, env, at * given.matches + np.arange(given.matches)) for at, pair in enumerate(pairs)]
    characters, results, ticks, presses = map(np.concatenate, zip(*played, strict=True))

    names = env.spec.groups["character"]
    scores = (1 + np.stack([results, -results], axis=1)) / 2  # a draw is half a win
    print(
        f"{len(ticks):,} matches of {ticks.mean():.0f} ticks; {np.mean(ticks == MATCH_TICKS):.1%} time out."
    )
    print(f"{'':9}{'others':>7}", *(f"{name:>8.8}" for name in names), "|", *(f"{key:>8}" for key in BUTTONS))
    for own, name in enumerate(names):
        mine = characters == own
        against = [scores[mine & (characters[:, ::-1] == other)].mean() for other in range(len(names))]
        rates = (f"{rate:8.0%}" for rate in against)
        uses = (f"{count:8.1f}" for count in presses[mine].mean(0))
        print(f"{name:9.9}{np.delete(against, own).mean():7.1%}", *rates, "|", *uses)


if __name__ == "__main__":
    main()

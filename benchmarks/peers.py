"""Times majorrl and its peers in turn, at equal work. Prints ratios, peak memory and our share of the limit.

    pip install 'ray[rllib]' stable-baselines3 opencv-python-headless 'torchrl<0.12' tqdm
    pip install --no-deps benchmarl  # which asks for a video library that has no build for Python 3.14
    python benchmarks/peers.py [JOB ...] [--pairs 3]

The first pair may wait minutes for the compiler.
A job is a module in jobs/, whose header says what both sides do.
Where its peer is not on PyPI, give a command that times the peer and prints the figure last: --peer COMMAND.
"""

import argparse
import importlib
import shlex
import sys
from pathlib import Path
from statistics import median

from measuring import steady_rate, trained, watched

JOBS = sorted(file.stem for file in Path(__file__).with_name("jobs").glob("*.py"))


def one_side(job, side, seed):
    """A rate: more is better."""
    if side == "peer":
        return job.peer(seed)
    if side == "limit":
        from limit import limit

        return limit(job.SETTINGS | job.BRIEFLY)
    if hasattr(job, "ours"):
        return job.ours(seed)
    return steady_rate(trained(job.SETTINGS | {"seed": seed}), job.WARM_AFTER)


def compare(name, job, pairs, peer_command):
    def measure(side, seed):
        own = [sys.executable, __file__, name, f"--side={side}", f"--seed={seed}"]
        output, peak = watched(*(shlex.split(peer_command) if side == "peer" and peer_command else own))
        return float(output.split()[-1]), peak

    sides = ["peer"] * bool(peer_command or hasattr(job, "peer")) + ["ours"]
    names, rounds = {"peer": job.PEER, "ours": "majorrl"}, []
    for seed in range(pairs):
        rounds.append({side: measure(side, seed) for side in sides})
        figures = (f"{names[side]} {x:,.4g} in {peak / 1e9:.1f} GB" for side, (x, peak) in rounds[-1].items())
        print(f"{name}, {getattr(job, 'UNIT', 'steps/s')}: {', '.join(figures)}", flush=True)
    if "peer" in sides:
        ratios = [pair["ours"][0] / pair["peer"][0] for pair in rounds]
        print(f"{name}: {median(ratios):.2f}x {job.PEER} ({min(ratios):.2f} to {max(ratios):.2f})")
    if hasattr(job, "BRIEFLY"):
        best = measure("limit", 0)[0]
        print(
            f"{name}: {median(x['ours'][0] for x in rounds) / best:.0%} of the limit of {best:,.0f} steps/s"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--peer", metavar="COMMAND")
    parser.add_argument("--side", choices=("ours", "peer", "limit"), help="run only this, once")
    parser.add_argument("--seed", type=int, default=0, help="with --side")
    given = parser.parse_args()
    if unknown := set(given.jobs) - set(JOBS):
        parser.error(f"there is no job {min(unknown)}")
    if given.peer and len(given.jobs) != 1:
        parser.error("--peer needs one job")
    for name in given.jobs or JOBS:
        job = importlib.import_module(f"jobs.{name}")
        if given.side:
            print(one_side(job, given.side, given.seed))
        else:
            compare(name, job, given.pairs, given.peer)


if __name__ == "__main__":
    main()

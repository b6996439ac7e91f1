"""What each family costs a worker, the learner and the network, and what a worker costs the driver."""

import argparse
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from measuring import rows_of

import majorrl
from majorrl.plan import assemble
from majorrl.runs.folder import RunFolder
from majorrl.sizing import rollout_bytes

FAMILIES = {
    "drones": {"task": "drones/flock"},
    "mujoco": {"task": "mujoco/HalfCheetah-6x1", "algo": "mat"},
    "smax": {"task": "smax/3s5z"},
    "vmas": {"task": "vmas/simple_spread"},
    "football": {"task": "football/academy_3_vs_1_with_keeper"},
    "atari": {"task": "atari/pong", "q.warmup": 256, "q.replay": 50_000},
    "arena": {"task": "arena"},
    "league": {"task": "arena", "league.games": 2},
}
QUIET = {"tracking": False, "eval_episodes": 0, "validation.episodes": 0}


def family(name: str, iterations: int = 7) -> None:
    """In one process, so that the two take turns. Medians, after the first two iterations."""
    settings = FAMILIES[name] | QUIET | {"workers": 0}
    plan = assemble(settings)
    config = plan.config
    settings |= {} if config.compile_after is None else {"compile_after": 0}
    with tempfile.TemporaryDirectory() as out:
        majorrl.train(**settings, steps=iterations * config.batch, out=out, quiet=True)
        play, learn = (
            np.median([row[f"time/{key}"] for row in rows_of(out)[2:]]) for key in ("collect", "learn")
        )
        weights = sum(x.nbytes for x in RunFolder(out).checkpoint().snapshot.state["policy"].values())
    print(
        f"{name}: a worker plays {config.batch / play:,.0f} steps/s, "
        f"the learner takes {config.batch / learn:,.0f}: "
        f"{play / learn:.1f} workers. {rollout_bytes(plan.spec, config) / config.batch / 1e3:.1f} KB a step, "
        f"weights {weights / 1e6:.2f} MB, batch {config.envs} x {config.horizon}",
        flush=True,
    )


def driver_seconds(workers: int, first: int = 30, last: int = 230) -> float:
    """Of its CPU, for each iteration of a tiny task."""
    marks = []

    def sample(out: str) -> None:
        for count in (first, last):
            while len(rows := Path(out, "metrics.jsonl").read_bytes().splitlines()) < count:
                time.sleep(0.5)
            marks.append((len(rows), time.process_time()))

    with tempfile.TemporaryDirectory() as out:
        settings = QUIET | {"envs": 16, "horizon": 2, "epochs": 1, "minibatches": 1, "compile_after": None}
        majorrl.train("gym/CartPole-v1", **settings, workers=0, steps=32, out=out, quiet=True)
        threading.Thread(target=sample, args=[out], daemon=True).start()
        majorrl.resume(out, workers=workers, steps=32 * (last + 150), quiet=True)
    return (marks[1][1] - marks[0][1]) / (marks[1][0] - marks[0][0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*FAMILIES, "driver"])
    for name in parser.parse_args().names:
        if name == "driver":
            few, many = driver_seconds(2), driver_seconds(16)
            each = (many - few) / 14 * 1e3
            print(f"driver: {few * 1e3:.1f} ms an iteration with 2 workers, {each:.2f} for each more")
        else:
            family(name)


if __name__ == "__main__":
    main()

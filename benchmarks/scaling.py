"""Steps a second on a simulator that mostly waits, as a game server's client does, by workers and lag."""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from gymnasium.envs.classic_control import CartPoleEnv

import majorrl

STEP_SECONDS, SLOWDOWN = 0.02, 5
ENVS, HORIZON = 16, 64


class Server(CartPoleEnv):
    """With `straggler`, the first copy to step in a worker is five times slower than the rest."""

    def __init__(self, straggler: str | None = None) -> None:
        super().__init__()
        self.straggler, self.seconds = straggler, STEP_SECONDS

    def step(self, action):
        if self.straggler and "RAY_RAYLET_PID" in os.environ:
            try:
                Path(self.straggler).mkdir()
                self.seconds *= SLOWDOWN
            except FileExistsError:
                pass
            self.straggler = None
        time.sleep(self.seconds)
        return super().step(action)


def rate(workers: int, lag: int | str, iterations: int, straggler: bool = False) -> float:
    """After the first two iterations."""
    with tempfile.TemporaryDirectory() as folder:
        run = majorrl.train(
            f"{__file__}:Server",
            env={"straggler": f"{folder}/slow" if straggler else None},
            out=f"{folder}/run",
            envs=ENVS,
            horizon=HORIZON,
            steps=(iterations + 2) * ENVS * HORIZON,
            **{"workers": workers, "lag": lag, "validation.episodes": 0, "eval_episodes": 0},
            tracking=False,
            quiet=True,
        )
        rows = [json.loads(line) for line in Path(run.path, "metrics.jsonl").read_text().splitlines()]
        assert Path(folder, "slow").exists() == straggler
    if lag == "async":
        print(f"  staleness {np.mean([row['async/staleness'] for row in rows]):.2f},", end=" ")
        print(f"steps dropped {sum(row['async/dropped'] for row in rows)}")
    return (rows[-1]["steps"] - rows[1]["steps"]) / (rows[-1]["seconds"] - rows[1]["seconds"])


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    one = rate(1, 1, iterations=2)
    print(f"1 worker, lag=1: {one:.1f} steps/s")
    for lag, straggler, iterations in (
        (0, False, 15),
        (1, False, 15),
        (1, True, 3),
        ("async", False, 25),
        ("async", True, 25),
    ):
        found = rate(16, lag, iterations, straggler)
        print(
            f"16 workers{', one slow' * straggler}, lag={lag}: {found:.0f} steps/s, {found / one:.1f}x",
            flush=True,
        )


if __name__ == "__main__":
    main()

"""How soon each method solves the small tasks of tests/riddles.py, with the default preset.

python benchmarks/known_answers.py [--seed N] [--methods A ...] [--tasks NAME ...]

A task is solved once 200 fresh episodes, with sampled actions, close 90% of the gap from chance to the best.
"""

import argparse
import runpy
import tempfile
from pathlib import Path

import majorrl

FILE = Path(__file__).parents[1] / "tests/riddles.py"
RIDDLES = runpy.run_path(str(FILE))["RIDDLES"]
TASKS = [name for name in RIDDLES if name not in ("recall", "forever")]
CONTINUOUS = ("mixed", "unbounded", "reach")  # and so not for Q-learning
METHODS = ["mat+major", "mat", "mat-dec", "mappo", "mappo-gru", "mappo+major", "happo", "happo+major"]
METHODS += ["mvdan", "dqn"]
STRIDE, MOST_STEPS = 10_000, 150_000
NEEDED = {"unbounded": 0.97}  # where ignoring the cue already closes 87%


def steps_to_solve(name: str, method: str, seed: int) -> int | None:
    chance, best = RIDDLES[name]
    settings = {"algo": method.removesuffix("-gru"), "model.gru": method.endswith("-gru"), "seed": seed}
    settings |= {"workers": 0, "tracking": False, "quiet": True, "eval_episodes": 200}
    with tempfile.TemporaryDirectory() as folder:
        for steps in range(STRIDE, MOST_STEPS + 1, STRIDE):
            run = majorrl.train(f"{FILE}:{name}", steps=steps, out=folder, **settings)
            if (run.evaluation["return"] - chance) / (best - chance) >= NEEDED.get(name, 0.9):
                return steps
    return None


def cell(name: str, method: str, seed: int) -> str:
    if name in CONTINUOUS and method in ("mvdan", "dqn"):
        return "-"
    steps = steps_to_solve(name, method, seed)
    return str(steps // 1000) if steps else "no"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--methods", nargs="+", default=METHODS)
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    options = parser.parse_args()
    print("| Thousands of steps |", " | ".join(options.methods), "|")
    for name in options.tasks:
        print(
            f"| {name} |", " | ".join(cell(name, x, options.seed) for x in options.methods), "|", flush=True
        )


if __name__ == "__main__":
    main()

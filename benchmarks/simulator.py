"""Steps a second of the built-in drone simulator: four drones, one core, in process CPU time."""

import time
from collections.abc import Callable
from itertools import cycle
from statistics import median

import numpy as np

import majorrl_envs

TASK = "drones/flock"
SECONDS = 0.3


def calls_per_second(step: Callable[[], object]) -> float:
    """The median of three timings, each with its resets."""
    step()  # compiles
    rates = []
    for _ in range(3):
        calls, began = 0, time.process_time()
        while (spent := time.process_time() - began) < SECONDS:
            for _ in range(242):
                step()
            calls += 242
        rates.append(calls / spent)
    return median(rates)


def batched(observation: str, copies: int, repeat: int) -> float:
    env = majorrl_envs.make(TASK, copies, observation=observation, start="random")
    env.reset(np.arange(copies))
    actions = cycle(np.random.default_rng(0).uniform(-1, 1, (251, copies, 4, 4)).astype(np.float32))
    return copies * calls_per_second(lambda: env.step(next(actions), repeat))


def pettingzoo(observation: str) -> float:
    env = majorrl_envs.parallel_env(TASK, observation=observation, start="random")
    env.reset(seed=0)
    values = np.random.default_rng(0).uniform(-1, 1, (251, 4, 4)).astype(np.float32)
    actions = cycle([dict(zip(env.agents, team, strict=True)) for team in values])
    return calls_per_second(lambda: env.step(next(actions)) if env.agents else env.reset())


def main() -> None:
    observations = ("rgb", "depth", "segmentation", "state")
    print(f"{'steps/s':24}" + "".join(f"{name:>14}" for name in observations))
    for copies, repeat in ((1, 1), (32, 1), (32, 8)):
        rates = (batched(name, copies, repeat) for name in observations)
        print(f"{f'{copies} copies, repeat={repeat}':24}" + "".join(f"{rate:14,.0f}" for rate in rates))
    print(f"{'parallel_env':24}" + "".join(f"{pettingzoo(name):14,.0f}" for name in observations))


if __name__ == "__main__":
    main()

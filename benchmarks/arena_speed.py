"""Arena's game steps a second on one core, with both fighters' observations and masks.

    python benchmarks/arena_speed.py

The `veteran` tree plays both seats, and only `step` is timed.
"""

import time

import numpy as np

import majorrl_envs

SECONDS = 2


def batched(count):
    env = majorrl_envs.make("arena", count)
    env.reset(np.arange(count))
    spent = steps = 0
    while spent < SECONDS:
        actions = np.stack([env.tree_actions("veteran", seat) for seat in range(2)], axis=1)[..., None]
        started = time.perf_counter()
        env.step(actions)
        spent, steps = spent + time.perf_counter() - started, steps + count
    return steps / spent


def through_pettingzoo():
    env, steps, started = majorrl_envs.parallel_env("arena"), 0, time.perf_counter()
    while time.perf_counter() - started < SECONDS:
        observations, _ = env.reset(seed=steps)
        while env.agents:
            actions = {name: 9 * int(own["action_mask"][9]) for name, own in observations.items()}
            observations, steps = env.step(actions)[0], steps + 1
    return steps / (time.perf_counter() - started)


if __name__ == "__main__":
    batched(1)  # compiles
    for count in (1, 32, 512, 8192):
        print(f"{count:5} copies: {batched(count):10,.0f} steps/s")
    print(f"parallel_env: {through_pettingzoo():10,.0f} steps/s")

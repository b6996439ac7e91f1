"""Steps per CPU second of a MuJoCo task: ours, `mamujoco_v1`'s, and the physics alone.

python benchmarks/mujoco_speed.py HalfCheetah-6x1 Ant-4x2 --envs 64
"""

import argparse
import time
from statistics import median

import mujoco
import numpy as np

from majorrl_envs.mujoco.task import parse
from majorrl_envs.mujoco.upstream import team_env, whole_env
from majorrl_envs.registry import make


def rate(step, inputs, copies=1):
    start = time.process_time()
    for each in inputs:
        step(each)
    return copies * len(inputs) / (time.process_time() - start)


def ours(scenario, envs, steps, random):
    env = make(f"mujoco/{scenario}", envs)
    env.reset(np.arange(envs))
    return rate(env.step, random.uniform(-1, 1, (steps // envs, envs, *env.spec.used_slots.shape)), envs)


def wrapper(scenario, steps, random):
    env = team_env(*parse(scenario), depth=0)
    env.reset(seed=0)

    def step(actions):
        env.step(actions)
        env.state()
        if not env.agents:
            env.reset()

    spaces = env.action_spaces.items()
    return rate(
        step, [{name: random.uniform(box.low, box.high) for name, box in spaces} for _ in range(steps)]
    )


def physics(scenario, steps, random):
    """Never reset, so a body that falls stays among the floor's contacts."""
    env = whole_env(*parse(scenario)).unwrapped
    env.reset(seed=0)
    model, data, inputs = env.model, env.data, env.data.ctrl

    def step(controls):
        inputs[:] = controls
        mujoco.mj_step(model, data, env.frame_skip)

    return rate(step, random.uniform(*model.actuator_ctrlrange.T, (steps, model.nu)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=["HalfCheetah-6x1"])
    parser.add_argument("--envs", type=int, default=64)
    parser.add_argument("--steps", type=int, default=12_800)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    random, steps = np.random.default_rng(0), options.steps
    for name in options.scenarios:
        rounds = [
            (
                ours(name, options.envs, steps, random),
                wrapper(name, steps, random),
                physics(name, steps, random),
            )
            for _ in range(options.rounds)
        ]
        own, theirs, bare = map(median, zip(*rounds, strict=True))
        ratio = median(each[0] / each[1] for each in rounds)
        print(f"{name}: ours {own:,.0f}, mamujoco_v1 {theirs:,.0f} ({ratio:.2f}x), mj_step {bare:,.0f}")


if __name__ == "__main__":
    main()

"""DQN on Pong against Stable-Baselines3's, at equal settings, in turn. Needs stable-baselines3 and OpenCV.

python benchmarks/sb3_pong.py [--pairs N] [--envs N] [--threads N]

Both have the Nature DQN's network, a batch of 32 and an update every 4 steps, and choose nine actions in ten
with the network. Start-up and the warm-up are left out on both sides. The last two options are theirs.
"""

import argparse
import json
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

WARMUP, REPLAY, EPSILON = 2048, 100_000, 0.1
STEPS = {"ours": 12_288, "theirs": 4096}  # timed


def ours(algo: str) -> float:
    import majorrl

    q = {"warmup": WARMUP, "replay": REPLAY, "epsilon": EPSILON, "epsilon_steps": 1}
    with tempfile.TemporaryDirectory() as folder:
        settings = {"preset": "paper", "steps": 2 * WARMUP + STEPS["ours"], "eval_episodes": 0, "q": q}
        majorrl.train("atari/pong", algo=algo, out=folder, quiet=True, validation={"episodes": 0}, **settings)
        rows = map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines())
        first, *_, last = (row for row in rows if row["steps"] >= 2 * WARMUP)
    return (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])


def theirs(envs: int, threads: int) -> float:
    import ale_py
    import gymnasium
    import torch
    from stable_baselines3 import DQN
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.vec_env import VecFrameStack

    gymnasium.register_envs(ale_py)
    torch.set_num_threads(threads)
    model = DQN(
        "CnnPolicy",
        VecFrameStack(make_atari_env("PongNoFrameskip-v4", envs, seed=0), 4),
        buffer_size=REPLAY,
        learning_starts=WARMUP,
        batch_size=32,
        train_freq=max(1, 4 // envs),
        gradient_steps=max(1, envs // 4),
        exploration_initial_eps=EPSILON,
        exploration_final_eps=EPSILON,
    )
    model.learn(WARMUP + 256)
    started = time.perf_counter()
    model.learn(STEPS["theirs"], reset_num_timesteps=False)
    return STEPS["theirs"] / (time.perf_counter() - started)


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--envs", type=int, default=16, choices=(1, 2, 4, 8, 16, 32))
    parser.add_argument("--threads", type=int, default=2)
    given, ratios, costs = parser.parse_args(), [], []
    for _ in range(given.pairs):
        peer, dqn, mvdan = alone(theirs, given.envs, given.threads), alone(ours, "dqn"), alone(ours, "mvdan")
        print(f"Stable-Baselines3 {peer:.0f}, dqn {dqn:.0f}, mvdan {mvdan:.0f} steps/s", flush=True)
        ratios.append(dqn / peer)
        costs.append(dqn / mvdan)
    ratio, cost = statistics.median(ratios), statistics.median(costs)
    print(f"dqn is {ratio:.1f}x the peer, and two views cost {cost:.2f}x one")


if __name__ == "__main__":
    main()

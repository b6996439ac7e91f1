"""MAPPO against RLlib's PPO on mpe2's simple_spread, at equal work, in turn. Needs `ray[rllib]` and mpe2.

python benchmarks/rllib_spread.py [PAIRS]

Both play 3,200 team steps an iteration on two workers, then make ten passes over them in one batch, with a
shared 64-64 actor and a 64-64 critic. Start-up and the first iteration are left out on both sides.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ENVS, HORIZON, EPOCHS, ITERATIONS = 32, 100, 10, 31
BATCH = ENVS * HORIZON


def ours() -> float:
    import majorrl

    with tempfile.TemporaryDirectory() as folder:
        sizes = {"envs": ENVS, "horizon": HORIZON, "epochs": EPOCHS, "minibatches": 1, "kl_limit": None}
        task, steps = "mpe2.simple_spread_v4:parallel_env", ITERATIONS * BATCH
        majorrl.train(task, algo="mappo", steps=steps, workers=2, out=folder, quiet=True, **sizes)
        first, *_, last = map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines())
    return (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])


def rllib() -> float:
    from mpe2 import simple_spread_v4
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
    from ray.tune import register_env

    from majorrl.runtime.cluster import connected

    with connected(store_bytes=1 << 29):  # the same private Ray that our side gets
        register_env("spread", lambda _: ParallelPettingZooEnv(simple_spread_v4.parallel_env()))
        algorithm = (
            PPOConfig()
            .environment("spread")
            .env_runners(num_env_runners=2, num_envs_per_env_runner=ENVS // 2)
            .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
            .training(train_batch_size_per_learner=BATCH, num_epochs=EPOCHS, minibatch_size=None)
            .rl_module(model_config={"fcnet_hiddens": [64, 64], "vf_share_layers": False})
            .build_algo()
        )
        first, began = algorithm.train(), time.perf_counter()
        last = [algorithm.train() for _ in range(ITERATIONS - 1)][-1]
        seconds = time.perf_counter() - began
        algorithm.stop()
    return (last["num_env_steps_sampled_lifetime"] - first["num_env_steps_sampled_lifetime"]) / seconds


def measure(side: str) -> float:
    """In a process of its own."""
    return float(subprocess.check_output([sys.executable, __file__, side], text=True).split()[-1])


def main(word: str = "3") -> None:
    if side := {"ours": ours, "rllib": rllib}.get(word):
        print(side())
        return
    ratios = []
    for _ in range(int(word)):
        theirs, own = measure("rllib"), measure("ours")
        ratios.append(own / theirs)
        print(f"RLlib {theirs:,.0f} steps/s, majorrl {own:,.0f}: {ratios[-1]:.2f}x", flush=True)
    print(f"median: {statistics.median(ratios):.2f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])

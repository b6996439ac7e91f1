"""RLlib's steps a second on a PettingZoo environment, on the same private Ray that majorrl gets."""

import time

STEPS = "num_env_steps_sampled_lifetime"


def rllib_rate(config, make_env, iterations):
    """After the first iteration."""
    from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
    from ray.tune import register_env

    from majorrl.runtime.cluster import connected

    with connected(store_bytes=1 << 30):
        register_env("timed", lambda _: ParallelPettingZooEnv(make_env()))
        algorithm = config.environment("timed").build_algo()
        first, began = algorithm.train(), time.perf_counter()
        last = [algorithm.train() for _ in range(iterations - 1)][-1]
        seconds = time.perf_counter() - began
        algorithm.stop()
    return (last[STEPS] - first[STEPS]) / seconds

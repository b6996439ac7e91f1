"""DQN on Pong.

Both have the Nature DQN's network, a batch of 32 and an update every 4 steps, and choose nine
actions in ten with the network. The peer has 16 copies. The warm-up is left out.
"""

import time

from majorrl.machine import usable_cores

ENVS, WARMUP, REPLAY, EPSILON, PEER_STEPS = 16, 2048, 100_000, 0.1, 3072

PEER, WARM_AFTER, BRIEFLY = "Stable-Baselines3", 2 * WARMUP, {"steps": 2 * WARMUP}
SETTINGS = {
    "task": "atari/pong",
    "algo": "dqn",
    "preset": "paper",
    "steps": 7 * WARMUP,
    "q": {"warmup": WARMUP, "replay": REPLAY, "epsilon": EPSILON, "epsilon_steps": 1},
}


def peer(seed):
    import ale_py
    import gymnasium
    import torch
    from stable_baselines3 import DQN
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.vec_env import VecFrameStack

    gymnasium.register_envs(ale_py)
    torch.set_num_threads(usable_cores())
    model = DQN(
        "CnnPolicy",
        VecFrameStack(make_atari_env("PongNoFrameskip-v4", ENVS, seed=seed), 4),
        buffer_size=REPLAY,
        learning_starts=WARMUP,
        batch_size=32,
        train_freq=1,
        gradient_steps=ENVS // 4,
        exploration_initial_eps=EPSILON,
        exploration_final_eps=EPSILON,
    )
    model.learn(WARMUP + 256)
    started = time.perf_counter()
    model.learn(PEER_STEPS, reset_num_timesteps=False)
    return PEER_STEPS / (time.perf_counter() - started)

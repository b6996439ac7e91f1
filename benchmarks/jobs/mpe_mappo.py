"""MAPPO on mpe2's simple_spread, against RLlib's PPO.

Both play 3,200 team steps an iteration on two workers, then make ten passes over them in one batch, with a
shared 64-64 actor and a 64-64 critic.
"""

from rllib_timing import rllib_rate

ENVS, HORIZON, EPOCHS, ITERATIONS = 32, 100, 10, 16
BATCH = ENVS * HORIZON

PEER, WARM_AFTER, BRIEFLY = "RLlib", BATCH, {"steps": BATCH}
SETTINGS = {
    "task": "mpe2.simple_spread_v4:parallel_env",
    "algo": "mappo",
    "steps": ITERATIONS * BATCH,
    "envs": ENVS,
    "horizon": HORIZON,
    "epochs": EPOCHS,
    "minibatches": 1,
    "kl_limit": None,
    "compile_after": 0,
    "workers": 2,
}


def peer(seed):
    from mpe2 import simple_spread_v4
    from ray.rllib.algorithms.ppo import PPOConfig

    config = (
        PPOConfig()
        .env_runners(num_env_runners=2, num_envs_per_env_runner=ENVS // 2)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .training(train_batch_size_per_learner=BATCH, num_epochs=EPOCHS, minibatch_size=None)
        .rl_module(model_config={"fcnet_hiddens": [64, 64], "vf_share_layers": False})
    )
    return rllib_rate(config, simple_spread_v4.parallel_env, ITERATIONS)

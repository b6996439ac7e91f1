"""MAPPO on VMAS's simple_spread.

Both play 128 copies for 25 steps an iteration, then make ten passes over them in one batch, with a shared
64-64 actor and a 64-64 critic. Ours runs as it does by default: on Ray, playing while it learns.
"""

import tempfile
import time

from majorrl.machine import usable_cores

ENVS, HORIZON, EPOCHS, EPISODE, ITERATIONS = 128, 25, 10, 100, 49
BATCH = ENVS * HORIZON
LR, GAMMA, LAMBDA, CLIP, ENTROPY, MAX_GRAD_NORM = 5e-4, 0.99, 0.9, 0.2, 0.0, 5.0

PEER, WARM_AFTER, BRIEFLY = "BenchMARL", BATCH, {"steps": BATCH}
SETTINGS = {
    "task": "vmas/simple_spread",
    "algo": "mappo",
    "env": {"max_steps": EPISODE},
    "steps": ITERATIONS * BATCH,
    "envs": ENVS,
    "horizon": HORIZON,
    "epochs": EPOCHS,
    "minibatches": 1,
    "model": {"width": 64, "blocks": 1, "identity": 1.0},
    "lr": LR,
    "gamma": GAMMA,
    "gae_lambda": LAMBDA,
    "clip": CLIP,
    "entropy": ENTROPY,
    "max_grad_norm": MAX_GRAD_NORM,
    "compile_after": 0,
    **dict.fromkeys(["lr_decay_steps", "kl_limit", "kl_target"]),
    "lag": 1,
    "device": "cpu",
}


def peer(seed):
    import torch
    from benchmarl.algorithms import MappoConfig
    from benchmarl.environments import VmasTask
    from benchmarl.experiment import Callback, Experiment, ExperimentConfig
    from benchmarl.models import MlpConfig

    times = []

    class Record(Callback):
        def on_train_end(self, *_):
            times.append(time.perf_counter())

    def changed(kind, **settings):
        config = kind.get_from_yaml()
        for key, value in settings.items():
            assert hasattr(config, key), key
            setattr(config, key, value)
        return config

    torch.set_num_threads(usable_cores())
    folder = tempfile.TemporaryDirectory()
    task = VmasTask.SIMPLE_SPREAD.get_from_yaml()
    task.config["max_steps"] = EPISODE
    experiment = Experiment(
        task=task,
        algorithm_config=changed(MappoConfig, lmbda=LAMBDA, clip_epsilon=CLIP, entropy_coef=ENTROPY),
        model_config=changed(MlpConfig, num_cells=[64, 64]),
        seed=seed,
        config=changed(
            ExperimentConfig,
            max_n_frames=ITERATIONS * BATCH,
            on_policy_n_envs_per_worker=ENVS,
            on_policy_collected_frames_per_batch=BATCH,
            on_policy_minibatch_size=BATCH,
            on_policy_n_minibatch_iters=EPOCHS,
            lr=LR,
            gamma=GAMMA,
            clip_grad_val=MAX_GRAD_NORM,
            evaluation=False,
            render=False,
            loggers=[],
            create_json=False,
            save_folder=folder.name,
        ),
    )
    record = Record()  # added late, as BenchMARL pickles the callbacks that it is built with
    record.experiment = experiment
    experiment.callbacks.append(record)
    experiment.run()
    return (len(times) - 1) * BATCH / (times[-1] - times[0])

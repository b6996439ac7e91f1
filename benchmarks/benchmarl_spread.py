"""MAPPO against BenchMARL's on VMAS's simple_spread, at equal settings, in turn. Needs vmas and benchmarl.

python benchmarks/benchmarl_spread.py [--pairs 3] [--iterations 200] [--peer-python PYTHON]

Both play 128 copies for 25 steps an iteration, then make ten passes over them in one batch, with a shared
64-64 actor and a 64-64 critic. BenchMARL runs at the thread count that is fastest in a short trial.
Start-up and the first iteration are left out of both speeds. A return is an episode's reward, averaged over
the agents, in the training episodes of the last tenth of the run.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ENVS, HORIZON, EPOCHS, EPISODE = 128, 25, 10, 100
BATCH = ENVS * HORIZON
LR, GAMMA, LAMBDA, CLIP, ENTROPY, MAX_GRAD_NORM = 5e-4, 0.99, 0.9, 0.2, 0.0, 5.0
TRIAL_ITERATIONS = 8

History = list[tuple[float, float | None]]  # each iteration's closing time, and return if episodes ended


def ours(given: argparse.Namespace, folder: str) -> History:
    import majorrl

    majorrl.train(
        "vmas/simple_spread",
        algo="mappo",
        env={"max_steps": EPISODE},
        seed=given.seed,
        steps=given.iterations * BATCH,
        envs=ENVS,
        horizon=HORIZON,
        epochs=EPOCHS,
        minibatches=1,
        model={"width": 64, "blocks": 1, "identity": 1.0},
        lr=LR,
        gamma=GAMMA,
        gae_lambda=LAMBDA,
        clip=CLIP,
        entropy=ENTROPY,
        max_grad_norm=MAX_GRAD_NORM,
        clip_values=False,
        action_repeat=1,
        compile_after=0,
        **dict.fromkeys(["critic_lr", "lr_decay_steps", "kl_limit", "kl_target"]),
        workers=given.workers,
        lag=given.lag,
        device="cpu",
        eval_episodes=0,
        validation={"episodes": 0},
        tracking=False,
        out=folder,
        quiet=True,
    )
    rows = map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines())
    return [(row["seconds"], row["return"]) for row in rows]


def benchmarl(given: argparse.Namespace, folder: str) -> History:
    import torch
    from benchmarl.algorithms import MappoConfig
    from benchmarl.environments import VmasTask
    from benchmarl.experiment import Callback, Experiment, ExperimentConfig
    from benchmarl.models import MlpConfig

    history: History = []

    class Record(Callback):
        def on_train_end(self, *_: object) -> None:
            score = self.experiment.mean_return
            history.append((time.perf_counter(), None if math.isnan(score) else score))

    def changed(kind, **settings):
        config = kind.get_from_yaml()
        for key, value in settings.items():
            assert hasattr(config, key), key
            setattr(config, key, value)
        return config

    torch.set_num_threads(given.threads)
    task = VmasTask.SIMPLE_SPREAD.get_from_yaml()
    task.config["max_steps"] = EPISODE
    experiment = Experiment(
        task=task,
        algorithm_config=changed(MappoConfig, lmbda=LAMBDA, clip_epsilon=CLIP, entropy_coef=ENTROPY),
        model_config=changed(MlpConfig, num_cells=[64, 64]),
        seed=given.seed,
        config=changed(
            ExperimentConfig,
            max_n_frames=given.iterations * BATCH,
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
            save_folder=folder,
        ),
    )
    record = Record()  # added late, as BenchMARL pickles the callbacks that it is built with
    record.experiment = experiment
    experiment.callbacks.append(record)
    experiment.run()
    return history


def measure(python: str, side: str, **options: int) -> tuple[float, float]:
    """Steps a second and the late return, from a process of its own."""
    words = [f"--{key}={value}" for key, value in options.items()]
    done = subprocess.run([python, __file__, f"--side={side}", *words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    times, returns = zip(*json.loads(done.stdout.splitlines()[-1]), strict=True)
    scores = [score for score in returns if score is not None]
    late = statistics.fmean(scores[-math.ceil(len(scores) / 10) :])
    return (len(times) - 1) * BATCH / (times[-1] - times[0]), late


def best_threads(python: str) -> int:
    cores = len(os.sched_getaffinity(0))
    return max(
        (2**power for power in range(cores.bit_length())),
        key=lambda threads: measure(python, "benchmarl", iterations=TRIAL_ITERATIONS, threads=threads)[0],
    )


def compare(given: argparse.Namespace) -> None:
    threads = given.threads or best_threads(given.peer_python)
    print(f"{given.iterations * BATCH:,} steps each; BenchMARL with threads={threads}", flush=True)
    ratios = []
    for seed in range(given.seed, given.seed + given.pairs):
        both = {"iterations": given.iterations, "seed": seed}
        theirs, their_return = measure(given.peer_python, "benchmarl", threads=threads, **both)
        own, own_return = measure(sys.executable, "ours", workers=given.workers, lag=given.lag, **both)
        ratios.append(own / theirs)
        print(
            f"BenchMARL {theirs:,.0f} steps/s, majorrl {own:,.0f}: {ratios[-1]:.2f}x. "
            f"Returns: BenchMARL {their_return:.1f}, majorrl {own_return:.1f}",
            flush=True,
        )
    print(f"median: {statistics.median(ratios):.2f}x")


def main() -> None:
    sides = {"ours": ours, "benchmarl": benchmarl}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--iterations", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="of the first pair")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python that has benchmarl")
    parser.add_argument("--threads", type=int, help="BenchMARL's, to skip the trial")
    parser.add_argument("--workers", type=int, default=0, help="ours")
    parser.add_argument("--lag", type=int, default=0, help="ours")
    parser.add_argument("--side", choices=sides, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.iterations * HORIZON < EPISODE:
        parser.error(f"an episode takes {EPISODE // HORIZON} iterations")
    if not given.side:
        compare(given)
        return
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(sides[given.side](given, folder)))


if __name__ == "__main__":
    main()

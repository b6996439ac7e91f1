"""A drone run's return over many episodes, in torch and in onnxruntime.

    python benchmarks/export_drones.py RUN [EPISODES]

Flights are chaotic: actions that differ in their last bit part ways, and a rare crash moves the mean far.
So this takes more episodes than export_returns.py could play one at a time.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import majorrl
from majorrl.rollout.acting import draw_noise
from majorrl.rollout.trials import Trials
from majorrl.runs.folder import RunFolder
from majorrl.runs.reopening import reopen
from majorrl.seeds import Stream
from majorrl.shipping import onnx_file
from majorrl.shipping.source import open_source


def main(path, episodes="10000"):
    plan, random = reopen(RunFolder(path), {}), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        _, run = onnx_file.load(Path(majorrl.export(path, f"{folder}/drones.onnx")["file"]).read_bytes())

    def decide(view, fresh):
        inputs = {f"observation.{name}": part for name, part in view.observations.items()}
        noise = draw_noise(plan.spec, random, len(fresh))
        return run(inputs | {"present": view.present, "acting": view.acting, "noise": noise})[
            "continuous_actions"
        ]

    trials = Trials(plan, range(int(episodes)), 0, Stream.EVALUATION_EPISODES, plan.config.envs)
    network = open_source(RunFolder(path), None, False, None).network
    played = {"torch": trials.play(network, np.random.default_rng(0))}
    played["onnxruntime"] = trials._rounds(decide, plan.config.action_repeat)
    for name, own in played.items():
        print(f"{name}: mean {own.mean:.1f} ± {own.half_width:.1f}, median {np.median(own.returns):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])

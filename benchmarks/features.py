"""Times majorrl's own features, on shapes that nobody tuned for.

    python benchmarks/features.py [methods] [compiled] [teams] [batches] [workers] [commands] [growth]

The task is crowd.py's, with the default preset for a task of your own. Speeds leave out start-up.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import get_args

import numpy as np
from limit import limit
from measuring import rows_of, seconds_a_call, steady_rate, trained, watched

import majorrl
from majorrl.config.schema import Algorithm
from majorrl.plan import assemble

CROWD = {"task": f"{Path(__file__).with_name('crowd.py')}:Crowd"}
ALONE = {"workers": 0, "tracking": False}
PIXELS = {"env.pixels": True, "env.size": 48, "q.replay": 20_000}
COMMAND = (sys.executable, "-m", "majorrl")


def words_for(settings):
    return [f"{key}={'null' if value is None else value}" for key, value in settings.items()]


def show_speed(label, settings, iterations=3):
    """In one process. Q-learning begins at once."""
    settings = CROWD | ALONE | {"q.warmup": 0} | settings
    batch = assemble(settings).config.batch
    rate = steady_rate(trained(settings | {"steps": (1 + iterations) * batch}))
    share = rate / limit(settings | {"steps": batch})
    print(f"{label:32}{rate:9,.0f} steps/s, {share:4.0%} of the limit", flush=True)


def methods():
    for algo in get_args(Algorithm):
        method = {"algo": algo, "env.agents": 1 if algo == "ppo" else 4}
        show_speed(f"{algo}, vectors", method)
        show_speed(f"{algo}, pixels", method | PIXELS, iterations=1)
    show_speed("mappo with a GRU, vectors", {"algo": "mappo", "model.gru": True})


def compiled():
    """The first time, this waits some minutes for the compiler."""
    for algo in ("mat+major", "mappo", "happo", "mvdan"):
        show_speed(f"{algo}, compiled", {"algo": algo, "compile_after": 0}, iterations=10)


def teams():
    for algo in ("mat+major", "mappo", "happo", "mvdan"):
        for agents in (2, 8, 27, 100):
            settings = {"algo": algo, "env.agents": agents, "q.replay": 20_000}
            show_speed(f"{algo}, {agents} agents", settings, iterations=1 + 16 // agents)


def batches():
    for algo in ("mat+major", "mappo", "mvdan"):
        for envs in (2, 16, 160):
            show_speed(f"{algo}, {envs} envs", {"algo": algo, "envs": envs}, iterations=1 + 32 // envs)


def workers(pairs=3):
    """What Ray, MLflow and checkpoints cost, against one process with none of them."""
    bare = ALONE | {"checkpoint_seconds": 1e6}
    tasks = {
        "crowd": CROWD | {"steps": 20_000},
        "drones": {"task": "drones/flock", "steps": 130_000},
        "arena": {"task": "arena", "steps": 800_000, "compile_after": 0},
    }
    for name, settings in tasks.items():
        variants = (bare, {"workers": 1}, {"workers": 2})
        runs = [[trained(settings | variant) for variant in variants] for _ in range(pairs)]
        rates = np.array([[steady_rate(rows, settings["steps"] / 3) for rows in run] for run in runs])
        one, two = np.median(rates[:, 1:] / rates[:, :1], axis=0)
        print(f"{name}: {median(rates[:, 0]):,.0f} steps/s; {one:.2f}x with one worker, {two:.2f}x with two")


def timed(label, function, *arguments, **options):
    began = time.perf_counter()
    function(*arguments, **options)
    print(f"{label:40}{time.perf_counter() - began:7.2f} s", flush=True)


def commands():
    """On the demo's task, as a command and then as a function in a process that has done its imports."""
    with tempfile.TemporaryDirectory() as folder:
        run, short = Path(folder, "run"), ["drones/flock", "eval_episodes=0", "checkpoint_seconds=0"]
        for count in (0, 1, 2):
            out = run if count == 1 else Path(folder, str(count))
            timed(f"train two iterations, --workers {count}", watched, *COMMAND, "train", *short,
                  "--steps=10000", f"--workers={count}", "--out", out)  # fmt: skip
            first, second = rows_of(out)
            begun = first["seconds"] - first["time/collect"] - first["time/learn"]
            print(f"  the first began at {begun:.1f} s, and its checkpoint took {second['time/save']:.3f} s")
        timed("resume for one more", watched, *COMMAND, "resume", run, "--steps=16000")
        timed("  in Python", majorrl.resume, run, steps=21_000, quiet=True)
        for name, options in {
            "status": {},
            "eval": {"episodes": 100},
            "report": {"to": f"{folder}/report.html"},
            "export": {"to": f"{folder}/policy.onnx"},
        }.items():
            timed(name, watched, *COMMAND, name, run, *(f"--{key}={x}" for key, x in options.items()))
            getattr(majorrl, name)(run, **options)
            timed("  in Python", getattr(majorrl, name), run, **options)
    for algo, agents in (("ppo", 1), ("mvdan", 1), ("mappo", 8), ("mat", 2), ("mat", 8), ("mat", 27)):
        settings = CROWD | ALONE | {"env.agents": agents, "steps": 1, "eval_episodes": 0, "quiet": True}
        with tempfile.TemporaryDirectory() as folder:
            policy = majorrl.load(majorrl.train(**settings, algo=algo, out=folder).path)
        seen = {"seen": np.zeros(40, np.float32), "action_mask": np.ones(8, np.int8)}
        team = {f"agent_{at}": seen for at in range(agents)}
        seconds = seconds_a_call(lambda policy=policy, team=team: policy.act(team))
        print(f"policy.act, {algo} with {agents} agents: {seconds * 1e3:.2f} ms")


def growth():
    """Seconds a step and peak memory, at ten times the size."""
    league = {"task": "arena", "league.round_steps": 16_384, "league.games": 200, "league.sweeps": 0}
    league |= {"league.epsilon": -1}
    alike = ALONE | {"eval_episodes": 0, "compile_after": None}  # or only the larger would compile
    for label, settings, key, size in (
        ("batch", CROWD | {"envs": 32, "steps": 4 * 320 * 64}, "envs", 32),
        ("run length", CROWD | {"algo": "mappo"}, "steps", 20_000),
        ("league", league, "league.generations", 4),
    ):
        for times in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                words = words_for(settings | alike | {key: times * size})
                _, peak = watched(*COMMAND, "train", *words, "--out", folder)
                rows = rows_of(folder)
            late = steady_rate(rows, rows[-1]["steps"] / 2)
            print(
                f"{label}, {key}={times * size}: {late:,.0f} steps/s in the second half, {peak / 1e6:,.0f} MB"
            )


def main():
    sections = {one.__name__: one for one in (methods, compiled, teams, batches, workers, commands, growth)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", default=list(sections))
    for name in parser.parse_args().sections:
        sections[name]()


if __name__ == "__main__":
    main()

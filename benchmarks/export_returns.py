"""Each run's return from its ONNX file through deploy/play_onnx.py, beside that from torch.

    python benchmarks/export_returns.py [--episodes N] RUN [RUN ...]

Both play the same episodes, in float32, greedily and then with the same noise. This runs the code that
the runs name. In a league's game the member takes both seats, and the first one's return counts.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import majorrl
import majorrl_envs
from majorrl.runs.folder import RunFolder
from majorrl.runs.reopening import reopen
from majorrl.shipping.source import open_source

sys.path.insert(0, str(Path(__file__).parents[1] / "deploy"))
from play_onnx import Player


def begin(player, episode, **options):
    player.reset(**options)
    player.random = player._random = np.random.default_rng(episode)  # after a league's draw of members


def team_return(player, env, episode, greedy):
    begin(player, episode)
    (observations, infos), total = env.reset(seed=episode), 0.0
    while env.agents:
        actions = player.act({name: observations[name] for name in env.agents}, greedy, infos=infos)
        observations, rewards, _, _, infos = env.step(actions)
        total += np.mean([*rewards.values()])
    return total


def seat_return(player, league, episode, greedy):
    game, outline, row, total = league.game.build_game(1), league.known, np.array([0]), 0.0
    pair = np.random.default_rng(episode).integers(len(outline.characters) or 1, size=2)
    begin(player, episode, characters=[outline.characters[at] for at in pair] if outline.characters else None)
    game.begin(row, np.array([episode]), pair[None])
    while True:
        view, chosen = game.view(), {}
        for seat in view.acting[0].nonzero()[0].tolist():
            name, (seen, info) = outline.spec.agents[seat].name, game.observe(view, 0, seat)
            chosen[0, seat] = player.act({name: seen}, greedy, infos={name: info})[name]
        turn = game.play(row, np.zeros((1, *outline.spec.used_slots.shape), np.float32), chosen)
        total += turn.rewards[0, 0]
        if turn.ended[0]:
            return total


def compare(path, episodes, file):
    config, began = RunFolder(path).config(), time.process_time()
    report = majorrl.export(path, file, trust_code=True)
    seconds, policy = time.process_time() - began, majorrl.load(path, trust_code=True)
    if not (config.league or config.encoder):  # or its images may go through bfloat16
        for team in policy._teams:
            team.network = open_source(RunFolder(path), None, False, None).network
    if config.league:
        play, env = seat_return, reopen(RunFolder(path), {}).task
    else:
        options = reopen(RunFolder(path), {}).task.model_dump() if config.task == "arena" else config.env
        play, env = team_return, majorrl_envs.parallel_env(config.task, **options)
    print(f"{config.short_task} {config.algo}: {report['bytes'] / 1000:,.0f} KB in {seconds:.0f} s,", end=" ")
    print(f"difference {report['difference']:.0e}")
    for greedy in (True, False):
        torch, onnx = (
            np.array([play(one, env, episode, greedy) for episode in range(episodes)])
            for one in (policy, Player(file))
        )
        gap = f"{np.mean(onnx - torch):.4f} ± {1.96 * np.std(onnx - torch) / episodes**0.5:.4f}"
        means = f"torch {torch.mean():.4f}  onnxruntime {onnx.mean():.4f}"
        print(f"  {'greedy ' if greedy else 'sampled'}  {means}  difference {gap}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--episodes", type=int, default=20)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for run in asked.runs:
            compare(run, asked.episodes, Path(folder) / "policy.onnx")

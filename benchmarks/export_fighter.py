"""An Arena fighter's file in float32 and in int8: its size, its time for a decision, and its wins.

    python benchmarks/export_fighter.py RUN [GAMES] [.onnx|.tflite]

Each file decides for one game at a time, on one thread, with sampled actions. It meets the trees, and
then the original in torch.
"""

import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import numpy as np

import majorrl
from majorrl.networks import one_thread
from majorrl.rollout.acting import Player
from majorrl.shipping.exporting import FORMATS
from majorrl_envs.arena.styles import STYLES
from majorrl_envs.arena.task import Arena
from majorrl_envs.contract import View


def in_torch(network):
    def decide(game, rows, seat, noise):
        view, own, player = game.view(), (rows, seat, None), Player(network, 1, len(rows))
        parts = {name: part[own] for name, part in view.observations.items()}
        seen = View(parts, view.present[own], view.acting[own], view.action_mask[own], view.state[rows])
        return player.act(player.look(seen), noise[own]).actions[:, 0, 0]

    return decide


def in_file(run, times):
    def decide(game, rows, seat, noise):
        view = game.view()
        masks = view.action_mask[rows, seat]
        actions = masks.argmax(1)
        arrays = {f"observation.{name}": part for name, part in view.observations.items()}
        arrays |= {"action_mask": view.action_mask, "present": view.present, "noise": noise}
        for at in (masks.sum(1) > 1).nonzero()[0]:  # most moves are forced, and need no network
            inputs = {name: x[rows[at], seat, None, None] for name, x in arrays.items()}
            began = time.perf_counter()
            actions[at] = run(inputs)["discrete_actions"].item()
            times.append(time.perf_counter() - began)
        return actions

    return decide


def trees(game, rows, seat, noise):
    by_style = [game.scripted(style, rows, np.full_like(rows, seat)) for style in STYLES]
    return np.choose(rows % len(STYLES), by_style)


def win_rate(seats, count):
    """Of the first seat, in the same games and with the same noise whoever plays."""
    arena, random, rows, wins = Arena(), np.random.default_rng(0), np.arange(count), 0
    game = arena.build_game(count)
    game.begin(rows, rows, random.integers(len(arena.cast.characters), size=(count, 2)))
    while len(rows):
        noise = random.gumbel(size=game.view().action_mask.shape).astype(np.float32)
        actions = np.stack([decide(game, rows, seat, noise) for seat, decide in enumerate(seats)], axis=1)
        turn = game.play(rows, actions[..., None].astype(np.float32), {})
        wins, rows = wins + np.sum(turn.ended & (turn.results > 0)), rows[~turn.ended]
    share = wins / count
    return f"{share:.1%} ± {1.96 * np.sqrt(share * (1 - share) / count):.1%}"


@one_thread()
def main(path, games="5000", suffix=".onnx"):
    original, games = in_torch(majorrl.load(path).network), int(games)

    def wins(decide):
        return f"trees {win_rate([decide, trees], games)}, the original {win_rate([decide, original], games)}"

    print(f"torch: {wins(original)}", flush=True)
    for int8 in (True, False):
        with tempfile.TemporaryDirectory() as folder:
            data = Path(majorrl.export(path, f"{folder}/fighter{suffix}", int8=int8)["file"]).read_bytes()
        times = []
        won = wins(in_file(import_module(FORMATS[suffix].module).load(data)[1], times))
        median, slow = 1000 * np.percentile(times, [50, 99])
        size = f"{'int8' if int8 else 'float32'}: {len(data) / 1000:.0f} KB"
        print(f"{size}, {median:.3f} ms a decision (99% within {slow:.3f}), {won}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Holds a file, before it is written, to what the policy does in torch."""

from collections.abc import Callable
from functools import reduce
from operator import getitem

import numpy as np
import torch

from majorrl.errors import RunError
from majorrl.league.task import SEAT
from majorrl.rollout.acting import Player, scene_of, unprefixed
from majorrl.rollout.trajectory import Sight
from majorrl.shipping.decider import CONTINUOUS, DISCRETE, OBSERVATION, placed_leaves
from majorrl.shipping.probes import draw_inputs
from majorrl.shipping.source import Source
from majorrl.snapshot import Arrays
from majorrl_envs.adapters.actions import action_space, scaling
from majorrl_envs.adapters.codec import Codec
from majorrl_policies import GRAPH_ROW
from majorrl_policies.multiview import MultiView

Run = Callable[[Arrays], Arrays]  # a file in its runtime; it passes over inputs that it does not read

TOLERANCE = 1e-4  # absolute for numbers up to 1, and relative above
BATCH_SIZES = (1, 7)
ROUNDED_DECISIONS, LEAST_AGREEMENT = 256, 0.9
ROUNDED_TOLERANCE = 0.05  # within which an int8 file's continuous action counts as the same


def check_exact(source: Source, run: Run) -> float:
    """The largest difference in any output, sampled and greedy."""
    for seed in range(2):  # a near tie between two options may fall either way, but hardly twice
        random = np.random.default_rng(seed)
        cases = [
            draw_inputs(source, random, size, greedy) for size in BATCH_SIZES for greedy in (False, True)
        ]
        gaps = [(float(gap.max()), name) for case in cases for name, gap in _gaps(source, run, case).items()]
        largest, name = max(gaps)
        if largest <= TOLERANCE:
            return largest
    raise RunError(f"The exported {name} differ from torch's by {largest:.2g}, so nothing was written.")


def check_rounded(source: Source, run: Run) -> float:
    """The share of an int8 file's sampled actions that are torch's."""
    random, same = np.random.default_rng(0), []
    for _ in range(ROUNDED_DECISIONS // 8):
        gaps = _gaps(source, run, draw_inputs(source, random, 8))
        actions = np.concatenate([gaps[name] for name in (DISCRETE, CONTINUOUS) if name in gaps], axis=2)
        same.append(actions[:, source.spec.used_slots] <= ROUNDED_TOLERANCE)
    agreement = float(np.mean(same))
    if agreement < LEAST_AGREEMENT:
        raise RunError(f"In int8 only {agreement:.0%} of the actions stay the same. Export it without int8.")
    return agreement


def _gaps(source: Source, run: Run, inputs: Arrays) -> Arrays:
    (expected, units), found = _in_torch(source, inputs), run(inputs)
    gaps = {}
    for name, wanted in expected.items():
        unit = 1 if name == DISCRETE else np.maximum(np.abs(wanted), units if name == CONTINUOUS else 1)
        gaps[name] = np.nan_to_num(np.abs(found[name] - wanted) / unit, nan=np.inf)
    return gaps


def _in_torch(source: Source, inputs: Arrays) -> tuple[Arrays, np.ndarray]:
    """By the way of `eval`, and not of the traced module. With it, each continuous action's half range."""
    spec, network, present = source.spec, source.network, inputs["present"]
    count, seen = len(present), unprefixed(inputs, OBSERVATION)
    if GRAPH_ROW in spec.observations:
        seen[GRAPH_ROW] = np.tile(source.graph_row, (count, 1, 1))
    # Which of the task's agents each row is.
    places = np.tile(np.arange(len(spec.agents)), (count, 1))
    places = seen[SEAT].argmax(2) if source.member and SEAT in seen else places
    mask = source.outside.own_options[places] & inputs.get("action_mask", True)
    player = Player(network, 1, count)
    if "memory" in inputs:
        player.memory[:, :-1] = inputs["memory"]  # the last row is the critic's
    state = np.zeros((count, spec.state_size), np.float32)
    sight = Sight(seen, present, inputs["acting"], mask, state, player.memory)
    choice = player.act(sight, inputs["noise"])

    expected, units = _native(source, choice.actions, places)
    expected["log_probs"] = np.where(spec.used_slots, choice.log_probs, 0)
    if "memory" in inputs:
        expected["next_memory"] = player.memory[:, :-1]
    if isinstance(network, MultiView):
        with torch.inference_mode():
            expected["q_values"] = (network.recall(scene_of(sight, network))[..., :-1] * network.unit).numpy()
    return expected, units


def _native(source: Source, slots: np.ndarray, places: np.ndarray) -> tuple[Arrays, np.ndarray]:
    """The actions that the environment would be given, in the file's two arrays."""
    spec, codec = source.spec, Codec(source.outside)
    discrete = np.zeros((*places.shape, len(spec.choices)), np.int64)
    continuous = np.zeros((*places.shape, spec.continuous))
    units = np.ones_like(continuous)
    for at, place in np.ndenumerate(places):
        agent = source.outside.agents[place]
        action = codec.action(agent.name, slots[at])
        for path, leaf, columns in placed_leaves(action_space(agent)):
            (continuous if leaf.kind == "Box" else discrete)[at][columns] = np.ravel(
                reduce(getitem, path, action)
            )
            if leaf.kind == "Box":
                units[at][columns] = np.ravel(scaling(leaf).scale).clip(1)
    return {name: x for name, x in {DISCRETE: discrete, CONTINUOUS: continuous}.items() if x.size}, units

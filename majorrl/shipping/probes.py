"""Made-up inputs to trace and check with, so that an export needs no simulator."""

import numpy as np
import torch

from majorrl.league.task import SEAT
from majorrl.rollout.acting import draw_noise
from majorrl.shipping.decider import OBSERVATION
from majorrl.shipping.source import Source
from majorrl.snapshot import Arrays
from majorrl_policies import GRAPH_ROW
from majorrl_policies.encoders import Parts, VectorEncoder

ABSENT = WAITING = FORBIDDEN = 0.2  # the shares of the agents, and of the options, that are so


def draw_inputs(source: Source, random: np.random.Generator, count: int, greedy: bool = False) -> Arrays:
    spec, team = source.spec, (count, len(source.spec.agents))
    names = sorted(spec.observations.keys() - {GRAPH_ROW})
    inputs = {OBSERVATION + name: _observation(source, name, random, team) for name in names}
    inputs["present"] = random.random(team) > ABSENT
    inputs["acting"] = inputs["present"] & (random.random(team) > WAITING)
    if spec.choices:
        mask = random.random((*team, sum(spec.choices))) > FORBIDDEN
        mask[..., np.cumsum((0, *spec.choices[:-1]))] = True  # every agent has each choice's first option
        inputs["action_mask"] = mask
    inputs["noise"] = draw_noise(spec, random, count, greedy)
    if width := source.network.memory_shape[1]:
        inputs["memory"] = random.uniform(-1, 1, (*team, width)).astype(np.float32)
    return inputs


def _observation(source: Source, name: str, random: np.random.Generator, team: tuple[int, int]) -> np.ndarray:
    part, frames = source.spec.observations[name], source.config.frames
    shape = (*team, *part.shape[:-1], part.shape[-1] * frames)
    if part.dtype == "uint8":
        return random.integers(256, size=shape, dtype=np.uint8)
    if name == SEAT and source.member:
        return np.eye(2, dtype=np.float32)[random.integers(2, size=team)]
    if part.ids:
        return random.integers([len(names) for names in part.ids] * frames, size=shape).astype(np.float32)
    # Where training saw them, as numbers far from there would all be clipped alike.
    for module in source.network.modules():
        if isinstance(module, Parts) and isinstance(moments := module.encoders.get(name), VectorEncoder):
            standard = torch.from_numpy(random.standard_normal((*team, moments.size), np.float32))
            return moments.restore(standard).numpy().reshape(shape)
    return random.uniform(-1, 1, shape).astype(np.float32)

"""All randomness is a function of the seed and of counters, so there is no generator to checkpoint."""

from collections.abc import Iterable
from enum import IntEnum

import numpy as np
from jaxtyping import Int


class Stream(IntEnum):
    """Stored runs depend on these numbers."""

    WEIGHTS = 0
    EPISODES = 1
    ACTIONS = 2
    MINIBATCHES = 3
    EVALUATION_EPISODES = 4
    EVALUATION_ACTIONS = 5
    VALIDATION_EPISODES = 6
    VALIDATION_ACTIONS = 7
    USER_CODE = 8
    MATCHES = 9
    SHORTLISTS = 10
    FIXTURES = 11


def generator(seed: int, stream: Stream, *counters: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *counters)))


def draw_seed(seed: int, stream: Stream, *counters: int) -> int:
    return int(generator(seed, stream, *counters).integers(2**63))


def env_seeds(seed: int, stream: Stream, envs: Iterable[int], *counters: int) -> Int[np.ndarray, "env"]:
    return np.array([draw_seed(seed, stream, env, *counters) for env in envs])

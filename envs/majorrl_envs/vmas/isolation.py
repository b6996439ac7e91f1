"""Keeps a batch of VMAS apart from its caller and from other batches."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.random import mtrand


class Isolation:
    """Scenarios draw from the global generators of torch, NumPy and Python, so each batch has its own."""

    def __init__(self, seeds: list[int]) -> None:
        seed = int(np.random.SeedSequence(seeds).generate_state(1)[0])
        self._states = (
            torch.Generator().manual_seed(seed).get_state(),
            np.random.MT19937(seed),
            random.Random(seed).getstate(),
        )

    @contextmanager
    def __call__(self) -> Iterator[None]:
        callers, threads = _exchange(self._states), torch.get_num_threads()
        torch.set_num_threads(1)  # the tensors are tiny, and there is a worker a core
        try:
            with torch.inference_mode():
                yield
        finally:
            torch.set_num_threads(threads)
            self._states = _exchange(callers)


def _exchange(states: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
    before = torch.get_rng_state(), mtrand.get_bit_generator(), random.getstate()
    torch.set_rng_state(states[0])
    mtrand.set_bit_generator(states[1])  # far faster than copying its state
    random.setstate(states[2])
    return before

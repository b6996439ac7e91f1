"""Chance without a generator: each draw is a function of a key and a counter."""

from typing import Any

import numpy as np


def mix(key: Any, counter: Any) -> Any:
    """A well-spread number below 2**63, by SplitMix64's constants. For arrays, and for compiled scalars."""
    counter = counter + 1 + 0 * key  # an array, as NumPy warns when a scalar wraps around
    bits = np.uint64(key) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(1))


def uniforms(keys: np.ndarray, count: int) -> np.ndarray:
    """`count` numbers for each key, strictly between 0 and 1."""
    shares: np.ndarray = ((mix(keys[:, None], np.arange(count)) >> 11) + 0.5) / 2**52
    return shares

"""Interquartile means with percentile bootstrap intervals."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from jaxtyping import Float

RESAMPLES = 2000


def estimate(scores: Float[np.ndarray, "seed *point"]) -> Float[np.ndarray, "3 *point"]:
    """The interquartile mean over seeds, and the two ends of its 95% interval."""
    return _estimate(np.sort(scores, axis=0), (0,) * len(scores))


def estimate_over_tasks(scores: Sequence[Float[np.ndarray, "seed"]]) -> Float[np.ndarray, "3"]:
    """The same of all the scores together, with the seeds drawn anew within each task."""
    pooled, tasks = np.concatenate(scores), np.repeat(np.arange(len(scores)), list(map(len, scores)))
    order = pooled.argsort()
    return _estimate(pooled[order], tuple(tasks[order].tolist()))


def _estimate(ordered: np.ndarray, strata: tuple[int, ...]) -> np.ndarray:
    means = np.einsum("r...,rs->...s", ordered, _weights(strata))  # too small a product for BLAS's threads
    low, high = np.moveaxis(np.sort(means[..., 1:])[..., [RESAMPLES // 40, -1 - RESAMPLES // 40]], -1, 0)
    return np.stack([means[..., 0], low, high])


@lru_cache(64)
def _weights(strata: tuple[int, ...]) -> Float[np.ndarray, "rank sample"]:
    """What each rank counts for in the mean: first of the sample itself, and then of each resample.

    They do not depend on the scores, so that a whole curve's intervals are one product of matrices.
    """
    count, random = len(strata), np.random.default_rng(0)
    ranks = [np.flatnonzero(np.equal(strata, stratum)) for stratum in set(strata)]
    drawn = np.hstack([random.choice(own, (RESAMPLES, len(own))) for own in ranks])
    kept = np.sort(np.vstack([np.arange(count), drawn]))[:, count // 4 : count - count // 4]
    weights = np.zeros((count, len(kept)))
    np.add.at(weights, (kept, np.arange(len(kept))[:, None]), 1 / kept.shape[1])
    return weights

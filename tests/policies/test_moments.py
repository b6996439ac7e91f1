import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from majorrl_policies.moments import RunningMoments


@given(st.lists(st.integers(0, 30), min_size=1, max_size=6).filter(lambda sizes: sum(sizes) > 1))
def test_moments_equal_those_of_all_samples_however_they_arrive(sizes):
    samples = np.random.default_rng(0).normal([3, -50], [0.1, 20], (sum(sizes), 2)).astype(np.float32)
    moments = RunningMoments(2)
    for part in torch.from_numpy(samples).split(sizes):
        moments.update(part)
    standardised = moments(torch.from_numpy(samples))
    np.testing.assert_allclose(standardised, (samples - samples.mean(0)) / samples.std(0), atol=1e-3)
    np.testing.assert_allclose(moments.restore(standardised), samples, atol=1e-4)

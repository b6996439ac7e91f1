import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from majorrl_policies.encoders import VectorEncoder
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


def test_agents_that_observe_differently_each_have_moments_of_their_own():
    encoder = VectorEncoder((1,), agents=2)
    values = torch.tensor([[1.0, 1000.0], [3.0, 7.0], [5.0, 3000.0]])[..., None]
    encoder.observe(values, torch.tensor([[True, True], [True, False], [False, True]]))
    assert encoder(torch.tensor([[[3.0], [0.0]]])).ravel().tolist() == pytest.approx([1, -2])


def test_a_large_constant_is_standardised_to_zero():
    moments, samples = RunningMoments(3), torch.tensor([1e6 + 0.1, -98765.4, 0.3]).expand(4099, 3)
    moments.update(samples)
    assert not moments(samples).any()

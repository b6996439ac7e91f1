import pytest
import torch

from majorrl.learning.ppo import policy_loss, value_loss


def test_the_surrogate_is_clipped_only_where_that_is_pessimistic():
    ratios, advantages = torch.tensor([1.5, 1.5, 0.5, 0.5, 1.1]), torch.tensor([2.0, -2.0, 2.0, -2.0, 2.0])
    assert policy_loss(ratios.log(), advantages, 0.2).tolist() == pytest.approx([-2.4, 3, -1, 1.6, -2.2])


def test_large_value_errors_cost_the_same_in_both_directions():
    losses = value_loss(torch.zeros(3), torch.zeros(3), torch.tensor([2.0, 30.0, -30.0]), 0.2)
    assert losses.tolist() == [2, 10 * (30 - 5), 10 * (30 - 5)]


def test_a_value_gains_nothing_beyond_the_clip_but_is_pulled_back_from_the_wrong_side():
    values = torch.tensor([0.9, -1.0], requires_grad=True)
    losses = value_loss(values, torch.zeros(2), torch.ones(2), 0.2)
    losses.sum().backward()
    assert losses.tolist() == pytest.approx([0.8**2 / 2, 2])
    assert values.grad.tolist() == [0, -2]

import pytest
import torch

from majorrl.learning import ppo
from majorrl.learning.jem import jensen_shannon, measures

SURE = torch.eye(2)  # in two states


@pytest.mark.parametrize(
    ("p", "expected"),
    [
        (SURE, (1, 1, 1, 0)),
        (SURE.flip(1), (1, 1, 0, 1)),
        (torch.full((2, 2), 0.5), (2, 0, 0.5, 0.3113)),  # H(1/4, 3/4) - 1/2
    ],
)
def test_the_measures_by_hand(p, expected):
    found = measures(p, SURE)
    assert list(found) == ["joint_entropy", "mutual_information", "agreement", "diversity"]
    assert tuple(found.values()) == pytest.approx(expected, abs=1e-4)


def test_the_divergence_has_a_finite_gradient_beside_masked_actions():
    logits = torch.tensor([[0.3, -1e9, 0.1]], requires_grad=True)
    jensen_shannon(logits.softmax(1), torch.tensor([[0.9, 0, 0.1]])).sum().backward()
    assert logits.grad[0, 0] < 0 == logits.grad[0, 1]


def test_ppos_gradient_is_the_papers_equation_12():
    torch.manual_seed(0)
    logits, q = torch.randn(4, 3, requires_grad=True), torch.randn(4, 3)
    pi = logits.softmax(1).detach()
    advantages = q - (pi * q).sum(1, keepdim=True)
    losses = ppo.policy_loss(logits.log_softmax(1) - pi.log(), advantages, clip=0.1)
    (pi * losses).sum().backward()  # the expectation over actions
    # The sum over a of (Q - V) pi(a) grad log pi(a), where that gradient is one-hot(a) - pi.
    expected = torch.einsum("sa,sab->sb", advantages * pi, torch.eye(3) - pi[:, None])
    assert torch.allclose(-logits.grad, expected, atol=1e-6)

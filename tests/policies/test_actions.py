import numpy as np
import pytest
import torch
from torch.distributions import Categorical, Normal

from majorrl.rollout.acting import draw_noise
from majorrl_envs import Agent, Spec
from majorrl_policies.actions import ActionDistribution

PARAMETERS = torch.tensor([[[0.0, 1.0, 2.0, 0.5, -0.5, 0.3]]])
MASK = torch.tensor([[[True, True, False, True, True]]])
DEVIATION = 0.5 / (1 + np.exp(-1))


def test_scores_match_torch_distributions():
    log_probs, entropies = ActionDistribution((3, 2), 1, 0.5).score(
        PARAMETERS, MASK, torch.tensor([[[1, 0, 0.9]]])
    )
    oracles = [
        (Categorical(logits=torch.tensor([0.0, 1.0])), torch.tensor(1)),
        (Categorical(logits=torch.tensor([0.5, -0.5])), torch.tensor(0)),
        (Normal(0.3, DEVIATION), torch.tensor(0.9)),
    ]
    assert log_probs.ravel().tolist() == pytest.approx([d.log_prob(a).item() for d, a in oracles], abs=1e-5)
    assert entropies.ravel().tolist() == pytest.approx([d.entropy().item() for d, _ in oracles], abs=1e-5)


def test_samples_follow_the_distribution():
    noise = draw_noise(Spec((Agent("a", (3, 2), 1),), {}), np.random.default_rng(0), 20_000)
    actions = (
        ActionDistribution((3, 2), 1, 0.5).sample(PARAMETERS, MASK, torch.from_numpy(noise))[:, 0].detach()
    )
    likelier = np.e / (1 + np.e)
    assert actions.mean(0).tolist() == pytest.approx([likelier, 1 - likelier, 0.3], abs=0.01)
    assert actions[:, 2].std() == pytest.approx(DEVIATION, abs=0.01)


def test_zero_noise_gives_the_likeliest_legal_action():
    actions = ActionDistribution((3, 2), 1, 0.5).sample(PARAMETERS, MASK, torch.zeros(1, 1, 6))
    assert actions.ravel().tolist() == pytest.approx([1, 0, 0.3])

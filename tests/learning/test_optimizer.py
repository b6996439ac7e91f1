import copy

import torch

from majorrl.learning.gradients import clip_norm
from majorrl.learning.optimizer import Adam


def test_steps_equal_torchs_adam_across_a_save_and_with_channels_last_gradients():
    torch.manual_seed(0)
    ours = torch.nn.Conv2d(3, 4, 2)
    theirs = copy.deepcopy(ours)
    optimizer, oracle = (
        Adam(dict(ours.named_parameters())),
        torch.optim.Adam(theirs.parameters(), 0.01, eps=1e-5),
    )
    for _ in range(4):
        theirs.weight.grad = torch.randn(4, 3, 2, 2)
        oracle.step()
        optimizer.step({"weight": theirs.weight.grad.contiguous(memory_format=torch.channels_last)}, 0.01)
        state, optimizer = optimizer.state_dict(), Adam(dict(ours.named_parameters()))
        optimizer.load_state_dict(state)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_gradients_are_shortened_together_and_only_when_too_long():
    gradients = {"a": torch.tensor([3.0]), "b": torch.tensor([4.0])}
    assert clip_norm(gradients, 10) == 5
    assert clip_norm(gradients, 2.5) == 5
    assert [part.item() for part in gradients.values()] == [1.5, 2]

import copy

import torch
from hypothesis import given
from hypothesis import strategies as st

from majorrl.learning.gradient import Gradient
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
        optimizer.step(
            Gradient.of({"weight": theirs.weight.grad.contiguous(memory_format=torch.channels_last)}), 0.01
        )
        state, optimizer = optimizer.state_dict(), Adam(dict(ours.named_parameters()))
        optimizer.load_state_dict(state)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_gradients_are_shortened_together_and_only_when_too_long():
    gradients = Gradient.of({"a": torch.tensor([3.0]), "b": torch.tensor([4.0])})
    assert gradients.clip(10) == 5
    assert gradients.clip(2.5) == 5
    assert [part.item() for part in gradients.values()] == [1.5, 2]


@given(st.lists(st.lists(st.sampled_from("abcde"), min_size=1, unique=True), max_size=6))
def test_any_parameters_in_any_order_step_as_in_torch_whatever_their_type_or_memory(updates):
    torch.manual_seed(0)
    ours = {name: torch.nn.Parameter(torch.randn(size)) for size, name in enumerate("abcde")}
    ours["d"].data = ours["d"].data.double()
    theirs = copy.deepcopy(ours)
    optimizer, oracle = Adam(ours), torch.optim.Adam(theirs.values(), 0.01, eps=1e-5)
    for names in updates:
        oracle.zero_grad()
        for name in names:
            theirs[name].grad = torch.randn_like(theirs[name])
        oracle.step()
        optimizer.step(Gradient.of({name: theirs[name].grad for name in names}), 0.01)
        for own in (ours, theirs):  # as a user's loss might
            own["c"].data = own["c"].data * 0.5
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=0)


def test_gradients_of_different_parameters_add_up_by_name():
    first = Gradient.of({"a": torch.ones(1), "b": torch.ones(2, 1)})
    total = first.add(Gradient.of({"c": torch.tensor([5.0]), "b": torch.tensor([[2.0], [3.0]])}))
    assert {name: part.tolist() for name, part in total.items()} == {"a": [1], "b": [[3], [4]], "c": [5]}
    assert total.only(["c", "a"]).flat.tolist() == [5, 1]

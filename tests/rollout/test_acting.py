import numpy as np
import pytest
import torch
from toys import METHODS, Cues, configure, scramble

from majorrl.networks import build_policy
from majorrl.rollout.acting import Player, draw_noise, value
from majorrl_envs import Spec, View

SPEC = Cues().spec()


def player(frames=1, spec=SPEC, **settings):
    torch.manual_seed(0)
    return Player(scramble(build_policy(spec, configure(frames=frames, **settings))), frames, count=1)


def view(numbers, present=(True, True, True), state=()):
    vector = np.float32(numbers)[None, :, None] * np.float32([1, -1, 0, 2])
    present = np.array([present])
    return View({"vector": vector}, present, present, SPEC.own_options[None], np.float32([state]))


def act(player, view):
    return player.act(player.look(view), draw_noise(SPEC, np.random.default_rng(0), 1))


def test_frames_are_stacked_oldest_first_wait_for_the_absent_and_end_with_the_episode():
    stacker, stacks = player(frames=3), []
    for time, here in enumerate([False, True, True, False, True, True], 1):
        now = view([time] * 3, (True, True, here))
        stacks.append(stacker.look(now).observations["vector"][0, :, ::4].tolist())
        act(stacker, now)
        stacker.forget(np.array([time == 5]))
    assert [stack[0] for stack in stacks] == [
        [1, 1, 1],
        [1, 1, 2],
        [1, 2, 3],
        [2, 3, 4],
        [3, 4, 5],
        [6, 6, 6],
    ]
    assert [stacks[time][2] for time in (1, 2, 4, 5)] == [[2, 2, 2], [2, 2, 3], [2, 3, 5], [6, 6, 6]]


@pytest.mark.parametrize("method", METHODS)
def test_an_absent_agent_changes_no_output_of_the_others_now_or_later(method):
    def outputs(hidden):
        team = player(frames=2, **METHODS[method])
        first = act(team, view([1, hidden, 2], (True, False, True)))
        return [part[:, [0, 2]] for part in first], act(team, view([3, 1, 1]))

    np.testing.assert_equal(outputs(0), outputs(5))


@pytest.mark.parametrize(
    ("method", "central"), [("mat", True), ("mat-dec", False), ("mappo", False), ("happo", False)]
)
def test_only_mat_acts_on_what_others_see_but_every_critic_reads_it(method, central):
    first, second = (act(player(**METHODS[method]), view([seen, 1, 1])) for seen in (0, 3))
    assert (first.actions[0, 1] != second.actions[0, 1]).any() == central
    assert first.values[0, 1] != second.values[0, 1]


def test_a_state_critic_reads_the_state_alone_and_its_stand_in_the_observations():
    policy = player(spec=Spec(SPEC.agents, SPEC.observations, state_size=2), algo="mappo")

    def worth(seen, state):
        return value(policy.policy, policy.look(view([seen] * 3, state=state)))[0, 0]

    assert worth(0, (1, 0)) == worth(3, (1, 0)) != worth(0, (0, 1))
    assert worth(0, ()) != worth(3, ())


def test_asking_for_values_leaves_the_past_alone():
    curious, plain = (player(frames=2, algo="mappo", model={"gru": True}) for _ in range(2))
    value(curious.policy, curious.look(view([4, 4, 4])))
    np.testing.assert_equal(act(curious, view([1, 2, 3])), act(plain, view([1, 2, 3])))

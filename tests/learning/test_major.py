import dataclasses

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toys import Cues, configure, first_rollout, scramble

from majorrl.learning.auxiliary import Features
from majorrl.learning.major import Following, centred, joint_prediction_loss, window_starts
from majorrl.learning.preparation import prepare
from majorrl_policies.moments import RunningMoments


def setting(**major):
    config = configure(major=major)
    learner, trajectory = first_rollout(Cues(), config)
    return learner.policy, learner.losses["major"], prepare(trajectory, learner.policy, config)


def features(policy, batch, rows):
    latents = batch.encode(policy.encoder, rows)
    return Features(rows, latents, policy.decode(latents, batch.acting[rows], batch.actions[rows]))


def test_equation_7_by_hand():
    # Two steps of two agents: cosines 1, 0, 3/5 and -1.
    predicted = torch.tensor([[[[2.0, 0.0], [0.0, 1.0]], [[3.0, 4.0], [-1.0, 0.0]]]])
    target = torch.tensor([5.0, 0.0]).expand(1, 2, 2, 2)
    valid = torch.ones(1, 2, 2, dtype=torch.bool)
    assert joint_prediction_loss(predicted, target, valid).item() == pytest.approx(-0.6 / 4)
    valid[0, 1, 1] = False
    assert joint_prediction_loss(predicted, target, valid).item() == pytest.approx(-1.6 / 3)


def test_the_target_keeps_one_minus_tau_and_shares_the_normalisers():
    target, online = (
        torch.nn.Sequential(RunningMoments(), torch.nn.Linear(1, 1, bias=False)) for _ in range(2)
    )
    target[1].weight.data.fill_(1)
    online[1].weight.data.fill_(3)
    online[0].update(torch.tensor([4.0, 6.0]))
    Following(target, online, tau=0.05)()
    Following(target, online, tau=0.05)()
    assert target[1].weight.item() == pytest.approx(0.95 * (0.95 + 0.15) + 0.15)
    assert (online[1].weight.item(), target[0].mean.item()) == (3, 5)


@pytest.mark.parametrize("horizon", [1, 3])
def test_the_gradient_reaches_encoder_and_decoder_but_no_head_or_target(horizon):
    policy, major, batch = setting(horizon=horizon)
    major(policy, batch, features(policy, batch, window_starts(batch.ended, horizon))).sum().backward()

    def reached(module):
        return {part.grad is not None and bool(part.grad.any()) for part in module.parameters()}

    for module in (policy.encoder, policy.embed_action, policy.decoder, major.transition, major.predictor):
        assert reached(module) == {True}
    for module in (policy.value_head, policy.action_head, major.target_encoder, major.target_projector):
        assert reached(module) == {False}


@pytest.mark.parametrize("agent", [0, 1, 2])
@pytest.mark.parametrize("ahead", [0, 1])
def test_every_prediction_depends_on_every_earlier_action(agent, ahead):
    policy, major, batch = setting(horizon=2)
    scramble(major.transition)
    rows = window_starts(batch.ended, 2)
    rows = rows[(batch.present[rows] & batch.present[rows + batch.envs]).all(1)][:1]
    actions = batch.actions.clone()
    actions[rows + ahead * batch.envs, agent] = torch.tensor(
        [(actions[rows[0] + ahead * batch.envs, agent, 0] + 1) % 3, 0.99]
    )
    other = dataclasses.replace(batch, actions=actions)
    before, after = (major.predict(policy, b, features(policy, b, rows))[0] for b in (batch, other))
    assert ((before - after).abs().amax(2) > 1e-4).tolist() == [[ahead == 0] * 3, [True] * 3]


def test_the_loss_compares_each_prediction_with_the_view_as_many_steps_on():
    policy, major, batch = setting(horizon=2)
    row = window_starts(batch.ended, 2)[:1]
    found = features(policy, batch, row)
    predicted = major.predictor(major.projector(major.predict(policy, batch, found)))[0]
    cosines, stayed = [], batch.present[row[0]]
    for ahead in (1, 2):
        later = row + ahead * batch.envs
        view = {"vector": batch.observations["vector"][later]}
        target = major.target_projector(major.target_encoder(view, batch.present[later]))[0]
        stayed = stayed & batch.present[later[0]]
        cosines += torch.cosine_similarity(predicted[ahead - 1], target)[stayed].tolist()
    assert major(policy, batch, found).item() == pytest.approx(-np.mean(cosines), abs=1e-5)


@given(st.integers(0, 10_000), st.integers(1, 10))
def test_the_windows_are_exactly_those_that_span_no_reset(seed, horizon):
    ended = np.random.default_rng(seed).random((10, 3)) < 0.2
    episode = np.concatenate([np.zeros((1, 3)), ended.cumsum(0)])  # of each view
    whole = [
        t * 3 + e for t in range(11 - horizon) for e in range(3) if episode[t, e] == episode[t + horizon, e]
    ]
    assert window_starts(ended, horizon).tolist() == whole


def test_chosen_windows_stay_in_their_episode_and_prefer_the_minibatch():
    _, major, batch = setting(horizon=3, batch=20)
    minibatch = np.arange(16)
    rows = major.choose(batch, minibatch, 0, np.random.default_rng(0))
    clock = batch.observations["vector"][:, 0, 3]
    assert len(set(rows)) == 20
    assert (clock[rows + 3 * batch.envs] == clock[rows] + 3).all()
    assert set(window_starts(batch.ended, 3)) & set(minibatch) <= set(rows)


@pytest.mark.parametrize(("every", "expected"), [(1, 6), (4, 2)])
def test_the_loss_joins_one_update_in_h(every, expected):
    learner, trajectory = first_rollout(Cues(), configure(major={"every": every}, kl_limit=None))
    learner.update(trajectory, 0)
    counts = learner.optimizer.state_dict()
    assert counts["losses.major.predictor.0.weight/count"] == expected
    assert counts["policy.value_head.0.weight/count"] == 6


def test_episodes_shorter_than_a_window_train_without_the_loss():
    learner, trajectory = first_rollout(Cues(length=1), configure(major={"horizon": 4}))
    metrics = learner.update(trajectory, 0)
    assert "loss/policy" in metrics
    assert "loss/major" not in metrics


def test_centring_removes_each_agents_mean_over_its_valid_views():
    latents = torch.tensor([[1.0, 10.0], [3.0, 20.0], [99.0, 60.0]]).view(3, 1, 2, 1)
    valid = torch.tensor([[True, True], [True, True], [False, True]]).view(3, 1, 2)
    assert centred(latents, valid)[valid].ravel().tolist() == [-1, -20, 1, -10, 30]

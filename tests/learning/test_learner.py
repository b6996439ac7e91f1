import dataclasses

import numpy as np
import pytest
import torch
from toys import METHODS, Cues, configure, first_rollout, train

from majorrl.config.resolve import resolve
from majorrl.errors import RunError
from majorrl.learning.learner import Learner
from majorrl.learning.objective import Objective, Stage
from majorrl.learning.preparation import prepare
from majorrl.plan import Plan
from majorrl.rollout.trajectory import team_mean
from majorrl_envs.drones.tasks import Flock


def updated(task, config, change=lambda trajectory: None, threads=1):
    learner, trajectory = first_rollout(task, config, threads)
    change(trajectory)
    return learner.update(trajectory, 0), learner.state_dict()


def slow(*cases):
    return [pytest.param(case, marks=pytest.mark.slow) for case in cases]


@pytest.mark.parametrize(
    "method", ["mat+major", "mappo", *slow(*sorted({*METHODS} - {"mat+major", "mappo"}))]
)
def test_a_mixed_team_learns_with_masks_and_an_absent_agent(method):
    _, trajectory = train(Cues(), configure(**METHODS[method], steps=10_000, envs=16, gamma=0.5, lr=2e-3))
    picker, mover = trajectory.rewards[..., :2].mean((0, 1))
    # Chance gives 0.33 and 0.55; exploration noise keeps the mover under 0.8.
    assert picker > 0.9
    assert mover > 0.7


@pytest.mark.parametrize(("time_limit", "expected"), [(True, 5.0), (False, (1 + 1.8 + 1) / 3)])
@pytest.mark.parametrize("method", ["mat", *slow("mat-dec", "mappo-gru", "happo")])
def test_values_run_on_through_a_time_limit_but_not_a_true_end(method, time_limit, expected):
    task = Cues(length=1, time_limit=time_limit, constant_reward=True)
    _, trajectory = train(task, configure(**METHODS[method], steps=10_000, gamma=0.8, lr=2e-3))
    assert team_mean(trajectory.values, trajectory.views.present[:-1]).mean() == pytest.approx(
        expected, abs=0.3
    )


@pytest.mark.parametrize("method", METHODS)
def test_an_absent_agent_changes_no_loss_weight_or_statistic(method):
    def meddle(trajectory):
        absent = ~trajectory.views.present
        trajectory.views.observations["vector"][absent] = 7
        for column in (trajectory.rewards, trajectory.values, trajectory.log_probs, trajectory.actions):
            column[absent[:-1]] = 2

    (metrics, state), (other_metrics, other_state) = (
        updated(Cues(), configure(**METHODS[method])),
        updated(Cues(), configure(**METHODS[method]), meddle),
    )
    assert other_metrics == pytest.approx(metrics, abs=1e-4)
    for name, array in state["policy"].items():
        np.testing.assert_allclose(other_state["policy"][name], array, atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_the_first_update_starts_from_the_collectors_probabilities(method):
    config = configure(**METHODS[method], epochs=1, minibatches=1, precision="float32", frames=2)
    metrics, _ = updated(Flock(start="random"), config)
    assert metrics["policy/kl"] < 1e-9


def test_parts_and_shared_frames_give_the_gradient_of_the_plain_loss():
    config = configure(precision="float32", horizon=40, major={"batch": 200, "horizon": 2})
    learner, trajectory = first_rollout(Flock(start="random"), config, threads=2)
    batch, major, minibatch = (
        prepare(trajectory, learner.policy, config),
        learner.losses["major"],
        np.arange(150),
    )
    assert len(np.unique(batch.first_seen)) < 0.6 * len(batch.first_seen)
    windows = {"major": (major, major.choose(batch, minibatch, 0, np.random.default_rng(0)))}
    objective = Objective(Stage(batch, learner.policy, learner.policy), config, minibatch, windows)
    gradients, metrics = learner.pool.gradients(objective, learner.optimizer.parameters)

    unshared = dataclasses.replace(batch, first_seen=np.arange(len(batch.first_seen)))
    loss, terms = Objective(Stage(unshared, learner.policy, learner.policy), config, minibatch, windows).part(
        objective.rows
    )
    loss.backward()
    assert metrics == pytest.approx({name: term.item() for name, term in terms.items()}, abs=1e-5)
    plain = {name: parameter.grad for name, parameter in learner.optimizer.parameters.items()}
    torch.testing.assert_close(dict(gradients), plain, atol=1e-4, rtol=1e-3)


def test_lambda_weighs_the_auxiliary_loss():
    def loss(weight):
        config = configure(major={"weight": weight})
        learner, trajectory = first_rollout(Cues(), config)
        batch, rows = prepare(trajectory, learner.policy, config), np.arange(8)
        total, terms = Objective(
            Stage(batch, learner.policy, learner.policy),
            config,
            rows,
            {"major": (learner.losses["major"], rows)},
        ).part(rows)
        return total.item(), terms["loss/major"].item()

    (without, auxiliary), (tripled, _) = loss(0), loss(3)
    assert abs(auxiliary) > 1e-3
    assert tripled - without == pytest.approx(3 * auxiliary, abs=1e-5)


def test_the_number_of_cores_changes_no_bit():
    states = [
        updated(Flock(), configure(horizon=40, minibatches=1), threads=threads)[1] for threads in (1, 3)
    ]
    np.testing.assert_equal(*states)


def test_the_kl_limit_ends_an_iteration_early():
    counts = [
        updated(Cues(), configure(lr=0.03, kl_limit=limit))[0]["policy/updates"] for limit in (1e-3, None)
    ]
    assert counts == [2, 6]


def test_a_loss_that_is_not_finite_is_named_before_it_moves_a_weight():
    learner, trajectory = first_rollout(Cues(), configure())
    trajectory.log_probs[:] = np.nan
    with pytest.raises(RunError, match="loss/policy is not finite"):
        learner.update(trajectory, 0)
    assert all(parameter.isfinite().all() for parameter in learner.policy.parameters())


def test_the_rate_falls_with_the_steps_taken_and_then_stays():
    learner, trajectory = first_rollout(Cues(), configure(lr=1e-3, lr_decay_steps=256))
    rates = []
    for iteration in range(4):
        rates.append(learner.update(trajectory, iteration)["policy/lr"])
    assert rates == pytest.approx([1e-3, 5.25e-4, 5e-5, 5e-5])


def test_the_noise_is_narrowed_as_the_rate_falls():
    learner, trajectory = first_rollout(Cues(), configure(lr_decay_steps=256, final_noise=0.2))
    deviations = []
    for iteration in range(3):
        learner.update(trajectory, iteration)
        deviations.append(learner.policy.distribution.deviation.item())
    assert deviations == pytest.approx([0.366, 0.5 * 0.6, 0.5 * 0.2], abs=1e-3)


def test_rewards_are_capped_at_a_multiple_of_the_first_rollouts_median_even_after_a_resume():
    config = configure(gamma=0, reward_cap=2)
    learner, trajectory = first_rollout(Cues(constant_reward=True), config)
    learner.update(trajectory, 0)
    resumed = Learner(Plan(config, Cues()))
    resumed.load_state_dict(learner.state_dict())
    trajectory.rewards[:] = -50
    trajectory.rewards[0] = 1.5
    targets = prepare(trajectory, resumed.policy, config, resumed.reward_cap).targets
    assert targets.tolist() == pytest.approx([1.5] * 8 + [-2] * 120)


@pytest.mark.slow
def test_drones_learn_to_flock_from_pixels():
    settings = {"task": "drones/flock", "env.start": "random", "steps": 60_000, "envs": 128, "device": "cpu"}
    _, trajectory = train(Flock(start="random"), resolve(settings))
    assert np.median(trajectory.returns[trajectory.ended]) > -70  # hovering's median is -111


def test_a_lagged_rollout_is_clipped_around_the_current_policy_and_weighted_by_importance():
    learner, fresh = first_rollout(Cues(), configure())
    expected = prepare(fresh, learner.policy, configure())
    older = np.where(np.arange(16)[:, None, None, None] < 8, np.log(2), -5).astype(np.float32)
    stale = dataclasses.replace(fresh, log_probs=fresh.log_probs + older, values=fresh.values + 3)
    found = prepare(stale, learner.policy, configure(lag=1))
    torch.testing.assert_close((found.log_probs, found.targets), (expected.log_probs, expected.targets))
    weights = torch.tensor([0.5] * 64 + [2.0] * 64)[:, None, None]
    used = found.used(learner.policy)
    torch.testing.assert_close(
        found.advantages * used, weights * expected.advantages * used, atol=1e-4, rtol=1e-4
    )


def test_mappo_clips_an_agents_whole_action_and_mat_each_slot():
    """Both of `visitor`'s slots have become 1.15 times as likely, with an advantage of 1."""

    def policy_loss(algo):
        config = configure(algo=algo)
        learner, trajectory = first_rollout(Cues(), config)
        batch = prepare(trajectory, learner.policy, config)
        batch = dataclasses.replace(
            batch,
            log_probs=batch.log_probs - np.log(1.15),
            advantages=torch.ones_like(batch.advantages) * (torch.arange(3) == 2)[:, None],
        )
        rows = np.flatnonzero(batch.acting[:-8].all(1))
        return Objective(Stage(batch, learner.policy), config, rows, {}).part(rows)[1]["loss/policy"].item()

    assert policy_loss("mat") == pytest.approx(-2 * 1.15 / 3, abs=1e-5)
    assert policy_loss("mappo") == pytest.approx(-1.2 / 3, abs=1e-5)


def test_the_critic_has_a_rate_of_its_own():
    config = configure(algo="mappo", lr=1e-4, critic_lr=1e-2, epochs=1, minibatches=1)
    learner, trajectory = first_rollout(Cues(), config)
    before = learner.state_dict()["policy"]
    learner.update(trajectory, 0)
    moved = {
        name: np.abs(array - before[name]).max() for name, array in learner.state_dict()["policy"].items()
    }
    # Adam's first step is as long as its rate.
    assert (moved["actor.0.head.3.weight"], moved["critic.head.3.weight"]) == pytest.approx(
        (1e-4, 1e-2), rel=0.01
    )


def test_the_teams_reward_may_be_the_sum():
    config = configure(gamma=0, team_reward="sum")
    learner, trajectory = first_rollout(Cues(constant_reward=True), config)
    present = trajectory.views.present[:-1].sum(2)
    assert set(present.ravel()) == {2, 3}
    assert prepare(trajectory, learner.policy, config).targets.tolist() == pytest.approx(
        present.ravel(), abs=1e-5
    )
    assert trajectory.returns[3].tolist() == present[:4].sum(0).tolist()


def test_the_policys_rate_follows_the_kl_target_across_a_resume_and_the_critics_does_not():
    config = configure(algo="mappo", lr=1e-3, kl_target=0.01)
    learner, trajectory = first_rollout(Cues(), config)
    shares = []
    for kl in (1e-4, 0.01 / 0.8**4, 1.0, 0.0):
        learner.pace.adapt(kl)
        shares.append(learner.pace.share.item())
    assert shares == pytest.approx([1, 0.8, 0.8 * 0.6, 0.8 * 0.6 * 1.2])
    resumed = Learner(Plan(config, Cues()))
    resumed.load_state_dict(learner.state_dict())
    resumed.update(trajectory, 0)
    assert resumed.rates == pytest.approx({"policy": 1e-3 * shares[-1], "critic": 1e-3})


def test_v_trace_keeps_fresh_play_and_ignores_a_step_that_the_policy_would_no_longer_take():
    learner, fresh = first_rollout(Cues(), configure())
    expected = prepare(fresh, learner.policy, configure())
    torch.testing.assert_close(
        prepare(fresh, learner.policy, configure(lag="async")).targets, expected.targets
    )

    log_probs = fresh.log_probs.copy()
    log_probs[2, :, 0] += 50
    stale = dataclasses.replace(fresh, log_probs=log_probs)
    found = prepare(stale, learner.policy, configure(lag="async")).targets.reshape(16, 8).numpy()
    values = (fresh.values * fresh.views.present[:-1]).sum(2) / fresh.views.present[:-1].sum(2)
    reward = (fresh.rewards * fresh.paid).sum(2) / fresh.paid.sum(2)
    np.testing.assert_allclose(found[1:3], [reward[1] + 0.99 * values[2], values[2]], atol=1e-4)

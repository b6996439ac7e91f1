import dataclasses

import numpy as np
import pytest
import torch
from toys import Cues, configure, first_rollout

from majorrl.learning.happo import sweep
from majorrl.learning.learner import Learner
from majorrl.learning.objective import Objective
from majorrl.learning.preparation import prepare
from majorrl.plan import Plan
from majorrl.rollout.collector import Collector


def set_odds(actor, heads):
    """Make the actor take option 0 with this probability and option 1 otherwise, whatever it sees."""
    last = actor.head[-1]
    last.weight.data.zero_()
    last.bias.data[:4] = torch.tensor([heads, 1 - heads, 1e-12, 1e-12]).log()


def test_the_factor_by_hand():
    config = configure(algo="happo", envs=3, horizon=1, minibatches=1)
    learner, trajectory = first_rollout(Cues(), config)
    policy, batch = learner.policy, prepare(trajectory, learner.policy, config)
    picker, mover, visitor = policy.actors
    for actor in policy.actors:
        set_odds(actor, 0.5)
    picks = torch.tensor([[0, 0, 0], [1, 0, 1], [0, 0, 1]])
    acting = torch.tensor([[1, 1, 1], [1, 1, 1], [1, 1, 0]] * 2, dtype=torch.bool)
    batch = dataclasses.replace(
        batch,
        actions=torch.stack([picks, 0 * picks], dim=2).float(),
        acting=acting,
        action_mask=torch.ones_like(batch.action_mask),
        advantages=torch.tensor([1.0, -2.0, 3.0]).view(3, 1, 1).expand(3, 3, 1),
    )
    batch = dataclasses.replace(batch, log_probs=batch.measure(lambda *step: (policy.log_probs(*step),))[0])

    stages = sweep([visitor, picker, mover], batch)
    assert next(stages).batch.advantages.ravel().tolist() == [1, -2, 3]
    set_odds(visitor, 0.9)  # ratios 1.8 and 0.2, unclipped, and 1 where it is away
    assert next(stages).batch.advantages.ravel().tolist() == pytest.approx([1.8, -0.4, 3], abs=1e-5)
    set_odds(picker, 0.25)  # ratios 0.5, 1.5 and 0.5
    last = next(stages)
    assert last.actor is mover
    assert last.batch.advantages.ravel().tolist() == pytest.approx([0.9, -0.6, 1.5], abs=1e-5)
    assert not last.batch.advantages.requires_grad
    loss, _ = Objective(last, configure(algo="happo", entropy=0), np.arange(3), {}).part(np.arange(3))
    assert loss.item() == pytest.approx(-(0.9 - 0.6 + 1.5) / 3, abs=1e-5)


def test_each_actor_trains_alone_in_a_fresh_order_and_major_only_after_them_all(monkeypatch):
    plan = Plan(configure(algo="happo+major", epochs=1, minibatches=1), Cues())
    learner, collector, moved = Learner(plan), Collector(plan, range(8)), []
    monkeypatch.setattr(
        learner.optimizer, "step", lambda gradients, lr: moved.append({name[:14] for name in gradients})
    )
    trajectory, orders = collector.collect(learner.state_dict()["policy"], 0), set()
    actors = {f"policy.actor.{agent}" for agent in range(3)}
    for iteration in range(5):
        moved.clear()
        learner.update(trajectory, iteration)
        [first], [second], [third], auxiliary, critic = moved
        assert {first, second, third} == actors
        assert auxiliary == actors | {"losses.major.t", "losses.major.p"}
        assert critic == {"policy.critic."}
        orders.add((first, second, third))
    assert len(orders) > 1

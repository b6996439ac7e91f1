import numpy as np
import pytest
from toys import Cues, configure, first_rollout

from majorrl.errors import RunError
from majorrl.learning.learner import Learner
from majorrl.networks import to_arrays
from majorrl.plan import Plan
from majorrl.rollout.collector import Collector
from majorrl.rollout.trajectory import Trajectory, team_mean
from majorrl_envs.drones.tasks import Flock


def weights(task, config):
    return Learner(Plan(config, task)).state_dict()["policy"]


def test_the_record_holds_true_final_views_and_episode_returns():
    _, trajectory = first_rollout(Cues(constant_reward=True), configure())
    clock = trajectory.views.observations["vector"][..., 0, 3]
    lengths = (clock[:-1] + 1).T[trajectory.truncated.T]
    assert set(lengths) == {5, 6}
    assert (clock[1:][trajectory.ended] == 0).all()
    assert trajectory.finals.observations["vector"][:, 0, 3].tolist() == lengths.tolist()
    assert trajectory.returns.T[trajectory.ended.T].tolist() == lengths.tolist()


def test_how_environments_are_shared_out_does_not_change_their_play():
    task, config = Cues(), configure()
    policy = weights(task, config)
    whole = Collector(Plan(config, task), range(8)).collect(policy, 0)
    joined = Trajectory.join(
        [Collector(Plan(config, task), envs).collect(policy, 0) for envs in (range(3), range(3, 8))]
    )
    np.testing.assert_equal(joined.finals.observations, whole.finals.observations)
    np.testing.assert_allclose(joined.actions, whole.actions, atol=1e-5)


def test_saved_rows_go_on_in_a_worker_of_another_size():
    task, config = Flock(start="random", observation="state"), configure(horizon=4, action_repeat=40)
    policy, first, second = (
        weights(task, config),
        Collector(Plan(config, task), range(8)),
        Collector(Plan(config, task), range(5, 8)),
    )
    first.collect(policy, 0)
    second.load_state_dict(first.state_dict(), 1)
    expected, found = first.collect(policy, 1), second.collect(policy, 1)
    assert found.ended.any()
    np.testing.assert_array_equal(found.views.state[0], expected.views.state[0, 5:])
    np.testing.assert_allclose(found.returns, expected.returns[:, 5:], rtol=0.1)


def test_a_simulator_that_cannot_be_saved_restarts_with_new_episodes():
    task, config = Cues(constant_reward=True), configure(horizon=3)
    policy, collector = weights(task, config), Collector(Plan(config, task), range(8))
    first = collector.collect(policy, 0)
    collector.load_state_dict(collector.state_dict(), 1)
    second = collector.collect(policy, 1)
    assert (second.returns[0] == 1).all()
    assert (second.views.observations["vector"] != first.views.observations["vector"]).any()


@pytest.mark.parametrize(
    ("what", "message"), [("reward", "reward for mover"), ("observation", "'vector' for visitor")]
)
def test_a_number_that_is_not_finite_is_named_with_its_agent(what, message):
    with pytest.raises(RunError, match=f"{message} is not finite"):
        first_rollout(Cues(spoil=what, spoil_after=3), configure())


def test_the_team_mean_leaves_out_the_absent():
    present = np.array([[True, False, True], [False, False, False]])
    assert team_mean(np.array([[1.0, 50.0, 3.0], [1.0, 1.0, 1.0]]), present).tolist() == [2, 0]


def test_each_turn_in_an_iteration_has_noise_of_its_own():
    def actions(turn):
        collector = Collector(Plan(configure(), Cues()), range(2))
        return collector.collect(to_arrays(collector.policy.state_dict()), 3, turn).actions

    assert (actions(1) == actions(1)).all()
    assert (actions(0) != actions(1)).any()

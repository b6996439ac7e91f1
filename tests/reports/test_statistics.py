import numpy as np
import pytest
from scipy import stats

from majorrl.reports.charts import Axis, Curve
from majorrl.reports.statistics import estimate, estimate_over_tasks


def test_the_mean_is_of_the_middle_half():
    assert estimate(np.array([1000.0, 3, 1, -50, 2, 4, 7, 0]))[0] == pytest.approx(2.5)
    assert estimate(np.array([5.0])).tolist() == [5, 5, 5]


def test_intervals_at_each_point_are_those_of_scipys_bootstrap():
    scores = np.random.default_rng(1).normal(size=(12, 3)) * [1, 2, 3] + [0, 10, -10]
    expected = stats.bootstrap(
        [scores], lambda x, axis: stats.trim_mean(x, 0.25, axis), method="percentile", random_state=0
    ).confidence_interval
    assert np.abs((estimate(scores)[1:] - expected) / [1, 2, 3]).max() < 0.07


def test_differences_between_tasks_do_not_widen_an_interval():
    tasks = [np.full(4, 1.0), np.full(4, 0.0)]
    assert estimate_over_tasks(tasks).tolist() == [0.5, 0.5, 0.5]
    assert estimate(np.concatenate(tasks)).tolist() == [0.5, 0, 1]


def test_a_curve_ends_with_its_shortest_seed_unless_that_holds_its_value():
    lines = [(np.array([1.0, 2]), np.array([0.0, 2])), (np.array([1.0, 3]), np.array([0.0, 8]))]
    curve = Curve.over_seeds("", 0, lines, [False, False])
    assert (curve.x.tolist(), curve.y.tolist()) == ([1, 2], [0, 3])
    assert np.array(curve.band).tolist() == [[0, 2], [0, 4]]
    assert np.array(curve.alone).tolist() == [[[2, 3], [4, 8]]]
    assert Curve.over_seeds("", 0, lines, [True, False]).y.tolist() == [0, 3, 5]


@pytest.mark.parametrize("values", [[0, 0], [-3, -3], [5e-4, 5e-4], [-1e9, 4e12], [0.49999, 0.50001]])
def test_an_axis_holds_its_values_between_distinct_ticks(values):
    axis = Axis.over([values])
    assert all(-1e-6 <= axis.place(value) <= 1 + 1e-6 for value in values)
    assert 2 <= len(set(map(axis.spell, axis.ticks))) == len(axis.ticks) <= 9

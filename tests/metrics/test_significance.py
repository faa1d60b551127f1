import numpy as np
import pytest
from scipy import stats
from scipy.stats import binomtest

from whoknows.metrics.significance import bootstrap_interval, wilcoxon, wilson_interval


@pytest.mark.parametrize("size", [3, 10, 50, 51, 400])
def test_wilcoxon_agrees_with_scipy(size):
    first, second = np.random.default_rng(size).normal([[0.2], [0]], size=(2, size))
    assert wilcoxon(first, second) == pytest.approx(stats.wilcoxon(first, second).pvalue)


@pytest.mark.parametrize("size", [9, 500])
def test_wilcoxon_agrees_with_scipy_on_ties_and_zeros(size):
    first, second = np.random.default_rng(size).integers([[5], [4]], size=(2, size))
    assert wilcoxon(first, second) == pytest.approx(stats.wilcoxon(first, second).pvalue)


def test_equal_samples_do_not_differ():
    assert wilcoxon([1, 2], [1, 2]) == 1


def test_a_higher_mean_is_no_win_when_the_ranks_say_otherwise():
    first, second = np.append(np.zeros(30), 100), np.ones(31)
    assert wilcoxon(first, second) < 0.01
    assert wilcoxon(first, second, higher=True) == 1
    assert wilcoxon(second, first, higher=True) < 0.01


@pytest.mark.parametrize("levels", [4, 10**6])
def test_the_bootstrap_agrees_with_resampling_one_by_one(levels):
    values = 1 / np.random.default_rng(0).integers(1, levels, 500) ** 0.1
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    tolerance = (expected.high - expected.low) / 15
    assert bootstrap_interval(values) == pytest.approx(tuple(expected), abs=tolerance)
    assert bootstrap_interval([0.5]) == (0.5, 0.5)


@pytest.mark.parametrize(("hits", "count"), [(0, 12), (5, 12), (12, 12), (1, 1)])
def test_wilsons_interval_is_scipys(hits, count):
    expected = binomtest(hits, count).proportion_ci(method="wilson")
    assert wilson_interval([1] * hits + [0] * (count - hits)) == pytest.approx(tuple(expected))

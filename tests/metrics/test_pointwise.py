import numpy as np
import pytest
from sklearn import metrics

from whoknows.metrics.pointwise import auc, log_loss, rmse


def test_agree_with_scikit_learn_ties_included():
    rng = np.random.default_rng(0)
    labels, chances = rng.integers(2, size=300), rng.integers(1, 10, size=300) / 10
    assert auc(labels, chances) == pytest.approx(metrics.roc_auc_score(labels, chances))
    assert log_loss(labels, chances) == pytest.approx(metrics.log_loss(labels, chances))
    assert rmse(labels, chances) == pytest.approx(metrics.root_mean_squared_error(labels, chances))


def test_extremes_stay_finite_or_undefined():
    assert auc([1, 1], [0.2, 0.3]) is None
    assert 16 < log_loss([1], [0]) < 17

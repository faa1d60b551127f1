import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from tests.responders.planted import log_of, pairs_of, planted
from whoknows.responders.data.preferences import (
    MOST_RIVALS,
    calibrated,
    fit_calibration,
    preferences,
)
from whoknows.responders.registry import create


def test_tag_rate_is_the_persons_rate_on_the_tag():
    questions = pl.DataFrame({"question": list("abcde"), "tags": [["x"]] * 3 + [["y"], ["z"]]})
    log = log_of([("a", "p", 1), ("b", "p", 0), ("d", "p", 0)], questions=questions)
    model = create("tag-rate", smoothing=1e-9).fit_log(log)
    chances = model.predict(pairs_of(("c", "p"), ("d", "p"), ("e", "p")))
    assert chances == pytest.approx([1 / 2, 0, 1 / 3], abs=1e-6)


def test_preferences_are_every_unequal_pair_within_a_list():
    rng = np.random.default_rng(0)
    lists, labels = rng.integers(8, size=80), rng.integers(3, size=80)
    better, worse, weight = preferences(lists, labels, rng)
    expected = np.argwhere((labels[:, None] > labels) & (lists[:, None] == lists))
    assert sorted(np.column_stack([better, worse]).tolist()) == expected.tolist()
    np.testing.assert_allclose(weight, 1 / np.bincount(lists)[lists[better]])


def test_a_long_list_is_sampled_and_keeps_its_total_weight():
    labels = np.arange(1000) < 100
    better, worse, weight = preferences(np.zeros(1000, int), labels * 1.0, np.random.default_rng(0))
    assert len(better) == 100 * MOST_RIVALS
    assert labels[better].all() and not labels[worse].any()
    assert weight.sum() == pytest.approx(100 * 900 / 1000)


def test_calibration_is_logistic_regression_but_never_reverses_the_order():
    rng = np.random.default_rng(0)
    scores = rng.normal(5, 3, 5000)
    labels = (rng.random(5000) < expit(scores / 2 - 4)) * 1.0
    peer = LogisticRegression().fit(scores[:, None], labels).predict_proba(scores[:, None])[:, 1]
    np.testing.assert_allclose(
        calibrated(scores, fit_calibration(scores, labels)), peer, atol=0.005
    )
    assert fit_calibration(-scores, labels)[0] > 0


def test_a_described_newcomer_is_not_judged_by_counts_that_training_never_met():
    log = planted()
    tags = pl.DataFrame({"person": ["new"], "tags": [["topic0"]]})
    pairs = pairs_of(*((str(question), "new") for question in range(60)))
    chances = create("logistic").fit(log).predict(pairs, people=tags)
    assert chances.mean() == pytest.approx(log.rows["label"].mean(), abs=0.08)

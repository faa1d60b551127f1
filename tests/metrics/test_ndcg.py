import numpy as np
import pytest
from sklearn.metrics import ndcg_score

from whoknows.metrics.ndcg import bytecup_score, ndcg


@pytest.mark.parametrize(("convention", "expected"), [("bytecup", 0.92030), ("standard", 0.96520)])
def test_the_worked_example(convention, expected):
    result = ndcg([0] * 4, [2, 1, 2, 0], [4, 3, 2, 1], (4,), convention)
    assert result == pytest.approx([expected], abs=1e-5)


@pytest.mark.parametrize("k", [1, 3, 20])
def test_agrees_with_scikit_learn_on_interleaved_lists(k):
    rng = np.random.default_rng(k)
    labels, scores = rng.integers(4, size=(9, 30)), rng.random((9, 30))
    ours = ndcg(np.tile(np.arange(30), 9), labels.ravel(), scores.ravel(), (k,)).mean()
    assert ours == pytest.approx(ndcg_score(labels.T, scores.T, k=k))


def test_a_tie_never_favours_a_positive_and_a_list_without_one_scores_zero():
    assert ndcg(list("aaabb"), [1, 0, 0, 0, 0], [1] * 5).tolist() == [0.5, 0]


def test_the_contest_score_is_the_mean_at_five_and_ten():
    labels = np.arange(12) == 7
    assert bytecup_score([0] * 12, labels, -np.arange(12)) == pytest.approx((0 + 1 / 3) / 2)

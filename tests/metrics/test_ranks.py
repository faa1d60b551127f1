import numpy as np
import pytest

from whoknows.metrics import ranks

HITS = np.array([[1, 0, 0, 0], [0, 0, 1, 1], [0, 0, 0, 0]], bool)


def test_only_the_first_hit_counts():
    assert ranks.reciprocal_ranks(HITS).tolist() == [1, 1 / 3, 0]
    assert ranks.found_within(HITS, 2).tolist() == [1, 0, 0]
    assert ranks.found_within(HITS, 10).tolist() == [1, 1, 0]


def test_ndcg_counts_right_people_who_were_not_listed():
    second = (1 / 2 + 1 / np.log2(5)) / (1 + 1 / np.log2(3) + 1 / 2)
    assert ranks.hit_ndcg(HITS, np.array([1, 3, 1]), 10) == pytest.approx([1, second, 0])
    assert ranks.hit_ndcg(HITS, np.array([5, 3, 1]), 1).tolist() == [1, 0, 0]


def test_coverage_counts_each_person_once():
    assert ranks.coverage(np.array([[1, 2], [1, -1]]), np.array([1, 1, 3, 4, 2])) == 0.5


def test_calibration_error_weighs_each_bin_by_its_size():
    chances, labels = np.array([0.1, 0.15, 0.15, 1.0]), np.array([0, 1, 0, 0], bool)
    expected = 3 / 4 * abs(0.4 / 3 - 1 / 3) + 1 / 4
    assert ranks.calibration_error(labels, chances) == pytest.approx(expected)

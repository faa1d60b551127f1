from dataclasses import replace
from typing import get_args

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from tests.responders.planted import log_of, pairs_of, planted
from whoknows.responders.data.log import Log
from whoknows.responders.features.embeddings import embed
from whoknows.responders.features.inputs import Input, describe_rows
from whoknows.responders.features.side import Feature, feature_matrix, role_of, weigh
from whoknows.responders.features.statistics import statistic_folds
from whoknows.responders.registry import create

SETS = np.array([[1, 1, 1, 1], [0, 2, 0, 0], [0, 0, 0, 0], [1, 1, 0, 0]])
LOG = Log.encode(planted(rows=400))


def test_the_three_weightings():
    sets, held = sparse.csr_array(SETS), SETS > 0
    sizes = np.array([[4], [1], [1], [2]])
    np.testing.assert_allclose(weigh(sets, "sqrt").toarray(), held / np.sqrt(sizes))
    np.testing.assert_allclose(weigh(sets, "reciprocal").toarray(), held / sizes)
    expected = TfidfTransformer().fit_transform(held).toarray()
    np.testing.assert_allclose(weigh(sets, "tfidf").toarray(), expected, atol=1e-6)


def test_unlabelled_pairs_join_the_invited_sets_and_count_as_repeats():
    log = log_of([("a", "x", 1), ("b", "y", 0)], unlabelled=pairs_of(("b", "x"), ("b", "y")))
    sets = feature_matrix("implicit_questions", log, log.entities["person"]).toarray()
    np.testing.assert_allclose(sets, [[0.5**0.5, 0.5**0.5], [0, 1]])
    asked = pairs_of(("b", "x"), ("b", "y"), ("a", "x"), ("a", "y"), ("c", "z"))
    assert log.ask(asked, None, None).copies.tolist() == [1, 2, 2, 1, 1]


@pytest.mark.parametrize("feature", get_args(Feature))
def test_any_feature_works_alone_and_has_a_row_for_a_newcomer(feature):
    pairs = LOG.ask(pairs_of(("new", "new")), None, None)
    role = role_of(feature)
    assert (
        feature_matrix(feature, LOG, pairs.entities[role]).shape[0] == len(LOG.entities[role]) + 1
    )
    model = create("fm", features=[feature], iterations=3).fit_log(LOG)
    assert 0 < model.predict_pairs(pairs)[0] < 1


def test_a_newcomer_does_not_move_the_scale_of_numbers():
    new = pl.DataFrame({"question": ["new"], "answers": [1e9]})
    entities = LOG.ask(pairs_of(("new", "1")), new, None).entities["question"]
    numbers = feature_matrix("answers", LOG, entities).toarray()[:, 0]
    assert (numbers[:-1].mean(), numbers[:-1].std()) == pytest.approx((0, 1), abs=1e-5)
    assert numbers[-1] > 10


def test_no_input_of_a_row_depends_on_its_own_label():
    inputs, fold = tuple(set(get_args(Input)) - {"tsne"}), statistic_folds(LOG, 0)
    flipped = replace(LOG, label=np.where(fold == 0, 1 - LOG.label, LOG.label))
    before, after = (describe_rows(inputs, log, fold) for log in (LOG, flipped))
    np.testing.assert_array_equal(before[fold == 0], after[fold == 0])
    assert not np.array_equal(before[fold == 1], after[fold == 1], equal_nan=True)


@pytest.mark.parametrize("method", ["deepwalk", "svd", "nmf", "tsne"])
def test_embeddings_separate_two_crowds(method):
    rng = np.random.default_rng(0)
    rows = [(f"{c}{rng.integers(10)}", f"{c}{rng.integers(20)}", 0) for c in "ab" * 200]
    vectors = embed(method, log_of(rows))["person"]
    distances = np.linalg.norm(vectors[:, None] - vectors, axis=2) + 1e9 * np.eye(40)
    assert np.mean(distances.argmin(axis=1) // 20 == np.arange(40) // 20) > 0.9

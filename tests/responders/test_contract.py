"""What every registered responder promises."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

from tests.responders.planted import held_out, pairs_of, planted
from whoknows.data.invitations import Invitations
from whoknows.errors import WhoknowsError
from whoknows.metrics.pointwise import auc, rmse
from whoknows.responders import saving
from whoknows.responders.registry import RESPONDERS, create

TRAIN, TEST = held_out(planted())
STRANGERS = pairs_of(("new", "1"), ("1", "new"), ("new", "new"), ("0", "0"))
NEURAL = [name for name, entry in RESPONDERS.items() if ".neural." in entry.target]
#: Each fit of a network compiles it anew, so only those with the two kinds of batch are repeated.
FITTED_ONCE = set(NEURAL) - {"autorec-person", "network"}
QUICK = {
    "iterations": 20,
    "trees": 15,
    "folds": 2,
    "rounds": 2,
    "seeds": 2,
    "length": 2,
    "factors": 7,
}


def quick(model):
    """The model's own description, with less of everything that takes time."""
    spec = create(model).spec
    spec |= {k: min(v, spec[k]) for k, v in QUICK.items() if isinstance(spec.get(k), int)}
    if "members" in spec:
        spec["members"] = [quick(member) for member in spec["members"] if member not in NEURAL]
    if isinstance(spec.get("trees"), dict):
        spec["trees"]["trees"] = 15
    if "tsne" in spec.get("inputs", ()) and model != "xgboost":
        spec["inputs"].remove("tsne")
    return spec


@cache
def fitted(name):
    return create(quick(name), seed=1).fit(TRAIN)


every = pytest.mark.parametrize("name", RESPONDERS)


@every
def test_recovers_planted_structure(name):
    chances = fitted(name).predict(TEST)
    assert ((chances >= 0) & (chances <= 1)).all()
    score = auc(TEST["label"], chances)
    # Biases alone see who is keen, but not who likes what.
    low, high = {"random": (0.4, 0.6), "bias": (0.62, 0.75)}.get(name, (0.68, 1))
    assert low < score < high


@pytest.mark.parametrize("name", [name for name in RESPONDERS if name not in FITTED_ONCE])
def test_a_seed_gives_the_same_result_whatever_the_order_of_the_rows(name):
    tables = ("rows", "questions", "people", "unlabelled")
    shuffled = replace(
        TRAIN, **{t: getattr(TRAIN, t).sample(fraction=1, shuffle=True, seed=3) for t in tables}
    )
    again = create(quick(name), seed=1).fit(shuffled)
    np.testing.assert_allclose(again.predict(TEST), fitted(name).predict(TEST), atol=1e-6)


@every
def test_a_saved_model_predicts_known_and_new_pairs_alike_alone_or_together(name, tmp_path):
    pairs = pl.concat([TEST.select("question", "person").head(20), STRANGERS])
    together = fitted(name).predict(pairs)
    assert np.isfinite(together).all()
    saving.save(fitted(name), tmp_path)
    loaded = saving.load(tmp_path)
    np.testing.assert_allclose(loaded.predict(pairs), together, atol=1e-6)
    np.testing.assert_allclose(loaded.predict(pairs[-4]), together[-4], atol=1e-5)
    assert loaded.predict(pairs.clear()).shape == (0,)


@pytest.mark.parametrize("name", [name for name in RESPONDERS if name not in ("random", "vote")])
def test_a_stranger_is_taken_to_be_average(name):
    known = [str(number) for number in range(60)]
    usual = TRAIN.rows["label"].mean() if name == "mf" else fitted(name).predict(TEST).mean()
    for pairs in ([(q, "new") for q in known], [("new", p) for p in known]):
        assert fitted(name).predict(pairs_of(*pairs)).mean() == pytest.approx(usual, abs=0.05)
    both_new = fitted(name).predict(pairs_of(("new", "new")))
    assert both_new == pytest.approx(TRAIN.rows["label"].mean(), abs=0.05)


@pytest.mark.parametrize("name", ["logistic", "rank-svm", "asvd-bi", "fm", "xgboost", "stack"])
def test_one_unlabelled_invitation_leaves_a_stranger_average(name):
    pairs = pairs_of(*((str(number), f"new{number}") for number in range(60)))
    chances = create(quick(name)).fit(Invitations.build(TRAIN.rows).expecting(pairs)).predict(pairs)
    assert chances.mean() == pytest.approx(TRAIN.rows["label"].mean(), abs=0.06)


@every
def test_refuses_to_work_without_labels(name):
    with pytest.raises(WhoknowsError, match="not been fitted"):
        create(name).predict(TEST)
    with pytest.raises(WhoknowsError, match="no labelled"):
        create(name).fit(replace(TRAIN, rows=TRAIN.rows.clear()))


@pytest.mark.parametrize("name", ["logistic", "team-4-cf", "svd++", "asvd-bi", "cf-nade-person"])
def test_predicts_ratings_on_their_own_scale(name):
    train, test = held_out(planted(ratings=True))
    error = rmse(test["label"], create(quick(name)).fit(train).predict(test))
    assert error < 0.85 * test["label"].std()


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("name", ["rank-svm", "team-3", "rank-fm", "xgboost-rank", "ensemble"])
def test_copes_with_a_tiny_log_of_one_outcome(name, label):
    rows = pl.DataFrame({"question": list("aabb"), "person": list("xyxz"), "label": [label] * 4})
    chances = create(quick(name)).fit(Invitations.build(rows)).predict(STRANGERS)
    assert np.isfinite(chances).all()
    assert round(chances.mean()) == label


@pytest.mark.parametrize("name", ["tag-rate", "fm", "xgboost"])
def test_a_new_question_is_judged_by_its_side_features(name):
    new = pl.DataFrame({"question": ["even", "odd"], "tags": [["topic0"], ["topic1", "unheard"]]})
    fans = [str(person) for person in range(0, 70, 2)]
    even, odd = (
        fitted(name).predict(pairs_of(*((question, fan) for fan in fans)), questions=new).mean()
        for question in new["question"]
    )
    assert even > odd + 0.05


def test_nobody_answers_twice_only_under_the_rule():
    answered = TRAIN.rows.filter(pl.col("label") == 1)
    assert (fitted("team-5").predict(answered) == 0).all()
    assert (fitted("team-5").predict(TEST) > 0).all()
    assert (fitted("svd").predict(answered) > 0).all()

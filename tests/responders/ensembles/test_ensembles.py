import pickle

import numpy as np
import pytest

from tests.responders.planted import held_out, pairs_of, planted
from whoknows.metrics.pointwise import auc
from whoknows.responders import saving
from whoknows.responders.cache import PredictionCache
from whoknows.responders.ensembles import base, learners
from whoknows.responders.models.heuristics import Random, TagRate
from whoknows.responders.registry import create

TRAIN, TEST = held_out(planted())
MEMBERS = ["tag-rate", "random", "team-4-cf"]
ALONE = np.column_stack([create(name).fit(TRAIN).predict(TEST) for name in MEMBERS])


@pytest.fixture
def fits(monkeypatch):
    """The logs that `tag-rate` is really trained on."""
    seen = []
    monkeypatch.setattr(TagRate, "_fit", lambda self, log: seen.append(log))
    return seen


def test_averaging_and_voting():
    settings = {"members": MEMBERS, "weights": [3, 1, 1]}
    average = create("average", **settings).fit(TRAIN).predict(TEST)
    np.testing.assert_allclose(average, ALONE @ [0.6, 0.2, 0.2])
    vote = create("vote", **settings, threshold=0.5).fit(TRAIN).predict(TEST)
    np.testing.assert_allclose(vote, (ALONE > 0.5) @ [0.6, 0.2, 0.2], atol=0.01)


def test_bagging_draws_different_bootstrap_samples(fits):
    create("bagging", member="tag-rate", rounds=3).fit(TRAIN)
    assert [len(log) for log in fits] == [len(TRAIN)] * 3
    assert len({log.row.tobytes() for log in fits}) == 3
    assert len(set(fits[0].row)) / len(TRAIN) == pytest.approx(1 - 1 / np.e, abs=0.03)


def test_boosting_gives_half_of_the_next_sample_to_the_mistakes():
    model = create("boosting", member="tag-rate", rounds=2).fit(TRAIN)
    first, second = model.members
    wrong = first.predict_pairs(model.log.pairs).round() != model.log.label
    assert model.arrays["says"][0] == pytest.approx(np.log((1 - wrong.mean()) / wrong.mean()))
    assert wrong[second.log.row].mean() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    "spec",
    [
        {"model": "stack", "members": ["random"]},
        {"model": "stack", "members": ["random"], "refit": True},
        {"model": "blend", "members": ["random"]},
        {"model": "stack", "members": [{"model": "blend", "members": ["random"]}]},
        {"model": "bagging", "rounds": 2, "member": {"model": "stack", "members": ["random"]}},
    ],
)
def test_no_second_level_sees_a_prediction_for_a_row_that_its_model_trained_on(spec, monkeypatch):
    asked = []

    def confess(self, pairs):
        asked.append(np.isin(pairs.keys, self.log.pairs.keys))
        return np.full(len(pairs), 0.5)

    monkeypatch.setattr(Random, "_predict", confess)
    create(spec).fit(TRAIN)
    assert sum(map(len, asked)) >= len(TRAIN) // 5
    assert not np.concatenate(asked).any()


def test_a_stack_averages_its_folds_predictions_for_new_rows(monkeypatch):
    model = create("stack", members=["tag-rate"], folds=4).fit(TRAIN)
    assert [len(member.log) for member in model.members] == [len(TRAIN) * 3 // 4] * 4
    monkeypatch.setattr(
        learners.LogisticLearner, "predict", lambda self, features: features.chances[:, 0]
    )
    expected = np.mean([member.predict(TEST) for member in model.members], axis=0)
    np.testing.assert_allclose(model.predict(TEST), expected)


@pytest.mark.parametrize("learner", learners.LEARNERS)
def test_a_learner_sees_through_a_useless_member(learner):
    model = create("stack", members=["tag-rate", "random"], learners=[learner], trees={"trees": 60})
    score = auc(TEST["label"], model.fit(TRAIN).predict(TEST))
    assert (
        score > auc(TEST["label"], ALONE[:, 0]) - 0.025 > auc(TEST["label"], ALONE[:, :2].mean(1))
    )


def test_the_ridge_blend_ignores_the_scale_of_a_member():
    results = []
    for scale in ([1, 1, 1], [1e-3, 1, 50]):
        ridge, features = (
            learners.RidgeLearner({}, None, 0),
            learners.MetaFeatures(ALONE * scale, ALONE[:, :0]),
        )
        ridge.fit(features, TEST["label"].to_numpy())
        results.append(ridge.predict(features))
    np.testing.assert_allclose(*results, atol=1e-4)


def test_another_blend_reuses_the_cached_predictions(tmp_path, fits):
    cache, other = PredictionCache(tmp_path / "cache"), {"members": ["random", "tag-rate"]}
    expected = create("stack", **other).fit(TRAIN)
    create("stack", 0, cache, members=["tag-rate"], learners=["ridge"]).fit(TRAIN)
    fits.clear()
    model = create("stack", 0, cache, **other).fit(TRAIN)
    np.testing.assert_allclose(model.predict(TEST), expected.predict(TEST))
    assert not fits
    assert model.all_borrowed_seconds > 0

    saving.save(model, tmp_path / "model")
    new = pairs_of(("1", "stranger"))
    assert saving.load(tmp_path / "model").predict(new) == pytest.approx(expected.predict(new))
    assert len(fits) == 5


def test_the_cache_misses_on_other_labels_settings_seeds_or_a_damaged_file(tmp_path, fits):
    cache = PredictionCache(tmp_path)
    for _ in range(2):
        create("tag-rate", 0, cache).fit(TRAIN)
    assert len(fits) == 1
    next(tmp_path.iterdir()).write_bytes(b"PK\3\4 cut short")
    create("tag-rate", 0, cache).fit(TRAIN)
    create("tag-rate", 1, cache).fit(TRAIN)
    create("tag-rate", 0, cache, smoothing=2).fit(TRAIN)
    relabelled = TRAIN.rows.with_columns(label=1 - TRAIN.rows["label"])
    create("tag-rate", 0, cache).fit(
        TRAIN.build(relabelled, TRAIN.questions, TRAIN.people, TRAIN.unlabelled)
    )
    assert len(fits) == 5


def test_work_can_be_shipped_to_a_cluster(monkeypatch):
    def shipped(value):
        return pickle.loads(pickle.dumps(value))

    expected = create("stack", members=MEMBERS).fit(TRAIN).predict(TEST)
    monkeypatch.setattr(
        base, "parallel_map", lambda f, items: [shipped(shipped(f)(shipped(i))) for i in items]
    )
    np.testing.assert_allclose(create("stack", members=MEMBERS).fit(TRAIN).predict(TEST), expected)


def test_each_refit_sees_every_row_and_has_a_seed_of_its_own():
    log = planted(rows=200)
    stack = create("stack", members=["random"], folds=2, refit=True, seeds=3).fit(log)
    assert len({member.seed for member in stack.members}) == 3
    assert [len(member.log) for member in stack.members] == [200] * 3

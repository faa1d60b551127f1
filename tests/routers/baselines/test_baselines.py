from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Answer, Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, micros
from whoknows.errors import WhoknowsError
from whoknows.routers.registry import create_router

BEGIN = datetime(2024, 1, 1, tzinfo=UTC)


def community(*threads):
    """Each thread is (day, asker, answerer, score). It is seen from day 100."""
    records = []
    for number, (day, asker, answerer, score) in enumerate(threads):
        at = BEGIN + timedelta(days=day)
        records.append(Question(id=number, author=asker, created_at=at))
        records.append(
            Answer(id=number, question_id=number, author=answerer, created_at=at, score=score)
        )
    return Timeline.of(History.from_records(records)).before(micros(BEGIN) + 100 * DAY)


def scores(name, timeline):
    return {e.id: e.score for e in create_router(name).fit(timeline).route(Question()).people}


def test_indegree_counts_only_positive_scores_that_are_visible():
    timeline = community((1, "x", "a", 3), (2, "x", "a", 0), (3, "x", "b", -1), (99, "x", "a", 9))
    assert scores("indegree", timeline) == {"a": 1, "b": 0}


@pytest.mark.parametrize("score", [None, 0])
def test_a_site_without_scores_counts_every_answer(score):
    timeline = community((1, "x", "a", score), (2, "x", "a", score), (3, "x", "b", score))
    assert scores("indegree", timeline) == {"a": 2, "b": 1}


def test_zscore_holds_questions_against_a_person():
    timeline = community((1, "b", "a", 0), (2, "b", "a", 0), (3, "b", "a", 0), (4, "a", "b", 0))
    assert scores("zscore", timeline) == {"a": 1, "b": -1}


def test_recent_halves_every_two_weeks():
    timeline = community((72, "x", "a", 0), (86, "x", "a", 0), (86, "x", "b", 0))
    assert scores("recent", timeline) == pytest.approx({"a": 0.75, "b": 0.5})


def test_a_tie_goes_to_whoever_joined_first():
    assert list(scores("indegree", community((1, "x", "z", 1), (2, "x", "a", 1)))) == ["z", "a"]


@pytest.mark.parametrize("depth", [1, 8])
def test_the_running_count_equals_counting_afresh(timeline, depth):
    run = create_router("recent").backtest(
        timeline, micros("2024-06-01"), timeline.now, depth=depth
    )
    for row, people, found in zip(run.questions, run.people, run.scores, strict=True):
        earlier = timeline.answered_at < timeline.asked_at[row]
        ages = (timeline.asked_at[row] - timeline.answered_at[earlier]) / (14 * DAY)
        counts = np.bincount(timeline.answerer[earlier], 0.5**ages, len(timeline.people))
        counts[timeline.asker[row]] = 0
        assert people.tolist() == np.argsort(-counts)[:depth].tolist()
        assert np.allclose(found, counts[people], rtol=1e-5)


def test_batch_routers_refit_at_the_start_of_each_month(timeline):
    router, october, november = (
        create_router("indegree"),
        *map(micros, ("2024-10-01", "2024-11-01")),
    )
    rolling = router.backtest(timeline, micros("2024-09-15"), november)
    frozen = router.backtest(timeline, october, november, frozen=True)
    assert np.array_equal(rolling.scores[-len(frozen.scores) :], frozen.scores)
    assert not np.array_equal(rolling.scores[0], rolling.scores[-1])


def test_random_lists_differ_by_question_and_by_seed(timeline):
    window = micros("2024-10-01"), timeline.now
    first, second = (create_router("random", seed=s).backtest(timeline, *window) for s in (0, 1))
    assert len(set(first.people[:, 0])) > 50
    assert not np.array_equal(first.people, second.people)


@pytest.mark.parametrize("settings", [{"factor": 3}, {"factors": 0}, {"window": "year"}])
def test_a_bad_setting_is_named(settings):
    with pytest.raises(WhoknowsError, match=rf"^tcte-qr\b[^.]*\b{next(iter(settings))}\b"):
        create_router("tcte-qr", **settings)


def test_a_router_must_be_fitted_and_of_the_saved_kind(timeline, tmp_path):
    with pytest.raises(WhoknowsError, match="Fit the"):
        create_router("zscore").route(Question())
    create_router("zscore").fit(timeline).save(tmp_path)
    with pytest.raises(WhoknowsError, match="not a recent router"):
        create_router("recent").load(tmp_path)


def test_recent_keeps_its_order_centuries_after_the_last_post():
    timeline = community((1, "x", "a", 0), (80, "x", "b", 0)).before(micros("9999-12-31"))
    late = scores("recent", timeline)
    assert late["b"] > late["a"] > 0

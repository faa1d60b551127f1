"""TCTE-QR and t-BGER against their equations, written out densely."""

import numpy as np
import polars as pl
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import micros
from whoknows.routers.registry import create_router
from whoknows.routers.tcte import profiles
from whoknows.routers.tcte.activity import activity

START = micros("2024-10-01")


@pytest.fixture(scope="module")
def past(timeline):
    return timeline.before(START)


def scores_for(router, tags):
    people = router.route(Question(tags=[*map(router.tags.name, tags), "unheard-of"]), 1000).people
    return np.array([router.people.code(e.id) for e in people]), [e.score for e in people]


def test_t_bger_is_s_times_w_transposed(past):
    s = activity(past, np.arange(len(past.tags), dtype=np.int32), "month").toarray()
    k_u, k_t = np.maximum((s > 0).sum(1), 1), np.maximum((s > 0).sum(0), 1)
    w = s.T @ np.diag(1 / k_u) @ s @ np.diag(1 / k_t)
    people, scores = scores_for(create_router("t-bger").fit(past), [0, 5])
    assert len(people) == s.any(axis=1).sum()
    assert np.allclose(scores, (s @ w.T)[people][:, [0, 5]].sum(axis=1) / 3)


@pytest.mark.parametrize("solver", ["als", "nmf", "sgd"])
def test_tcte_qr_weighs_each_topic_by_its_share_of_the_tags(past, solver):
    router = create_router("tcte-qr", solver=solver).fit(past)
    arrays = router.arrays
    tags = [*np.flatnonzero(arrays["subject_of"] == 0)[:2], np.argmax(arrays["subject_of"] == 1)]
    expertise = np.zeros((len(past.people), len(arrays["subject_factors"])))
    expertise[arrays["profiled"]] = arrays["person_factors"].T @ arrays["subject_factors"].T
    people, scores = scores_for(router, tags)
    assert np.allclose(scores, expertise[people, 0] * 2 / 4 + expertise[people, 1] / 4)


@pytest.mark.parametrize("name", ["t-mf", "tcte-qr", "t-bger"])
def test_the_pruned_search_finds_what_a_full_one_does(timeline, name, monkeypatch):
    full = create_router(name).backtest(timeline, START, timeline.now, depth=5)
    monkeypatch.setattr(profiles, "_FIRST_SEARCH", 2)
    monkeypatch.setattr(profiles, "_CELLS", 500)
    pruned = create_router(name).backtest(timeline, START, timeline.now, depth=5)
    assert np.array_equal(pruned.people, full.people)
    assert np.array_equal(pruned.scores, full.scores)


def test_a_tag_in_no_topic_says_so(past):
    router = create_router("tcte-qr", min_shared=30).fit(past)
    loose = past.tags.name(int(np.argmin(router.arrays["subject_of"])))
    routing = router.route(Question(tags=[loose]))
    assert routing.notices == [
        f"No topic with well-received answers holds {loose!r}, "
        "so people are ranked by overall activity."
    ]
    assert routing.people == router.route(Question()).people


def test_a_reason_gives_the_true_count(past):
    expert = create_router("t-bger").fit(past).route(Question(tags=[past.tags.name(0)])).people[0]
    own = (past.answerer == past.people.code(expert.id)) & (past.answer_scores() > 0)
    tagged = [0 in past.tag_codes[slice(*past.tag_start[q : q + 2])] for q in past.answer_question]
    count = np.count_nonzero(own & tagged)
    assert expert.reasons[0] == f"{count} well-received answers tagged {past.tags.name(0)}"


def test_categories_stand_in_for_topics(history):
    questions = history.questions.with_columns(category=pl.col("tags").list.first()).drop("tags")
    forum = Timeline.of(History.of(questions, history.answers.drop("score")))
    routing = create_router("tcte-qr").fit(forum).route(Question(category=forum.tags.name(0)))
    assert not routing.notices
    assert routing.people[0].reasons[0].endswith(f"on the topic of {forum.tags.name(0)}")

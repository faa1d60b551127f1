"""What every registered router must do."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Question
from whoknows.data.timeline import VISIBILITY_LAG, Timeline
from whoknows.data.times import from_micros, micros
from whoknows.data.vocabulary import UNKNOWN
from whoknows.errors import WhoknowsError
from whoknows.evaluation.comparison import measures
from whoknows.evaluation.protocols import Trial
from whoknows.routers.base import AS_ASKED
from whoknows.routers.registry import ROUTER_NAMES, create_router, router_class

START, UNTIL = micros("2024-09-10"), micros("2024-12-01")


@pytest.fixture(scope="module", params=ROUTER_NAMES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def router(name, timeline):
    return create_router(name).fit(timeline.before(START))


@pytest.fixture(scope="module")
def run(name, timeline):
    return create_router(name).backtest(timeline, START, UNTIL)


@pytest.fixture(scope="module")
def questions(timeline):
    rows = timeline.window(START, UNTIL)[:25]
    table = timeline.question_columns(rows, *(name for name in AS_ASKED if name != "id"))
    return [Question(**row) for row in table.to_dicts()]


def ids(routing):
    return [expert.id for expert in routing.people]


def named(timeline, lists):
    return [[timeline.people.name(code) for code in row if code != UNKNOWN] for row in lists]


def test_the_registry_knows_it_by_its_own_name(name):
    assert router_class(name).name == name


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(WhoknowsError, match="tcte-qr"):
        create_router("tcte")


def test_it_lists_distinct_people_best_first_with_reasons(router, questions):
    people = router.route(questions[0], 10).people
    scores = [expert.score for expert in people]
    assert len({expert.id for expert in people}) == 10
    assert np.isfinite(scores).all()
    assert scores == sorted(scores, reverse=True)
    assert all(expert.reasons for expert in people)
    assert not any(expert.reasons for expert in router.route(questions[0], reasons=False).people)


def test_the_same_data_gives_the_same_result(name, router, run, timeline, questions):
    twin = create_router(name).fit(timeline.before(START))
    assert twin.route(questions[0]) == router.route(questions[0])
    again = create_router(name).backtest(timeline, START, UNTIL)
    assert np.array_equal(again.people, run.people)
    assert np.array_equal(again.scores, run.scores)


def test_a_saved_router_routes_alike(name, router, questions, tmp_path):
    router.save(tmp_path)
    loaded = router_class(name).load(tmp_path)
    assert [loaded.route(q) for q in questions[:5]] == [router.route(q) for q in questions[:5]]


def test_a_frozen_backtest_equals_routing_one_at_a_time(router, timeline, questions):
    before = [router.route(question, 5) for question in questions]
    run = router.backtest(timeline, START, UNTIL, frozen=True)
    assert named(timeline, run.people[: len(questions), :5]) == [ids(each) for each in before]
    assert [router.route(question, 5) for question in questions] == before


def test_it_obeys_the_asker_exclude_and_only(router, questions):
    question = replace(questions[0], author=None)
    first, second, third, *rest = ids(router.route(question, 6))
    assert first not in ids(router.route(replace(question, author=first)))
    assert second not in ids(router.route(question, exclude=[second, "nobody"]))
    assert set(ids(router.route(question, only=[third, rest[0], "nobody"]))) == {third, rest[0]}
    assert ids(router.route(question, only=[])) == []


def test_an_unknown_tag_gets_a_suggestion_and_still_some_people(router, timeline):
    tag = max(timeline.tags.head(10).series(), key=len)
    routing = router.route(Question(title="Help", tags=[tag[:-1]], author="a stranger"), 5)
    assert any(f"Did you mean {tag!r}" in notice for notice in routing.notices)
    assert len({expert.score for expert in routing.people}) > 1


def test_a_question_may_be_empty(router):
    assert len(router.route(Question(), 3).people) == 3


def test_a_history_may_be_empty(name):
    empty = Timeline.of(History.of())
    assert create_router(name).fit(empty).route(Question(title="Hi", tags=["a"])).people == []
    assert create_router(name).backtest(empty, START, UNTIL).people.shape == (0, 100)


def test_a_backtest_may_start_before_the_first_post(name, timeline):
    run = create_router(name).backtest(timeline, 0, int(timeline.asked_at[30]))
    assert len(run.people) == 30
    assert (run.people[0] == UNKNOWN).all()


def test_a_backtest_lists_others_once_each(run, timeline):
    assert run.questions == timeline.window(START, UNTIL)
    assert run.people.shape == run.scores.shape == (len(run.questions), 100)
    for row, people, scores in zip(run.questions, run.people, run.scores, strict=True):
        count = np.count_nonzero(people != UNKNOWN)
        assert len(set(people[:count]) - {UNKNOWN, timeline.asker[row]}) == count > 10
        assert np.isfinite(scores[:count]).all()
        assert (np.diff(scores[:count]) <= 0).all()


@pytest.mark.parametrize("frozen", [False, True])
def test_a_backtest_lists_only_candidates(name, timeline, frozen):
    even = np.arange(len(timeline.people)) % 2 == 0
    router = create_router(name)
    run = router.backtest(timeline, START, UNTIL, depth=7, frozen=frozen, candidates=even)
    assert run.people.shape[1] == 7
    assert (run.people % 2 == 0).all()


def test_it_beats_chance_on_planted_experts(name, run, timeline):
    mrr = measures(Trial(timeline, START, UNTIL), run)["mrr"].mean()
    assert mrr < 0.06 if name == "random" else mrr > 0.09


def as_known_at(history, cut):
    """Drop the posts from `cut` on, and scramble the scores and marks not yet visible by then."""
    random = np.random.default_rng(cut)
    kept = pl.col("created_at") < from_micros(cut)
    questions, answers = history.questions.filter(kept), history.answers.filter(kept).collect()
    hidden = pl.col("created_at") >= from_micros(cut - VISIBILITY_LAG)
    noise = pl.Series(random.integers(-5, 50, len(answers)))
    answers = answers.with_columns(score=pl.when(hidden).then(noise).otherwise("score"))
    rivals = answers.filter(hidden).group_by(id="question_id").agg(rival=pl.col("id").max())
    assert len(rivals)
    settled = pl.col("accepted_id").is_in(answers.filter(~hidden)["id"].to_list())
    questions = questions.join(rivals.lazy(), on="id", how="left").with_columns(
        accepted_id=pl.when(settled).then("accepted_id").otherwise("rival")
    )
    return History.of(questions, answers, history.people, comments=history.comments.filter(kept))


@pytest.mark.parametrize("cut", ["2024-09-20T13:00", "2024-10-01T18:00", "2024-11-15"])
def test_it_never_sees_the_future(name, run, history, timeline, cut):
    past = Timeline.of(as_known_at(history, micros(cut)))
    blind = create_router(name).backtest(past, START, micros(cut))
    count = len(blind.questions)
    assert count > 10
    assert named(past, blind.people) == named(timeline, run.people[:count])
    assert np.allclose(blind.scores, run.scores[:count], rtol=1e-5, atol=1e-6)

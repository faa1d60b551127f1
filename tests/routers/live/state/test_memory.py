"""However posts arrive, the state ends as a clean replay of the same events would leave it."""

import random
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Answer, Deletion, Person, Question, kind_of
from whoknows.data.timeline import Timeline
from whoknows.data.times import micros
from whoknows.routers.live.features.shortlist import replayed, shortlist
from whoknows.routers.live.router import LiveRouter
from whoknows.routers.live.state import tables


def observing(records, router=None):
    router = router or LiveRouter()
    for record in records:
        router.observe(record)
    return router


def test_features_served_one_post_at_a_time_equal_those_of_a_bulk_replay(posts, features):
    timeline = Timeline.of(History.from_records(posts))
    bulk, router = replayed(timeline, None, range(len(timeline.asked_at))), LiveRouter()
    compared = 0
    for post in posts:
        if isinstance(post, Question):
            engine, query = next(bulk)
            listed, served = shortlist(engine, None, query), features(router, post)
            assert list(served) == [timeline.people.name(code) for code in listed.people]
            np.testing.assert_allclose(
                np.ravel(list(served.values())), listed.inputs.ravel(), atol=1e-5
            )
            compared += len(served)
        router.observe(post)
    assert compared > 1000


@pytest.mark.parametrize("seed", range(3))
def test_late_and_repeated_posts(posts, fitted, assert_alike, seed):
    arrivals = posts + posts[::5]
    random.Random(seed).shuffle(arrivals)
    assert_alike(observing(arrivals), fitted(posts))


def edited(post, posts, dice):
    earlier = post.created_at - timedelta(hours=dice.uniform(0, 30))
    other = dice.choice([each for each in posts if type(each) is type(post)])
    shared = [{"author": other.author}, {"author": None}, {"created_at": earlier}]
    if isinstance(post, Answer):
        own = [{"score": dice.randint(-2, 9)}, {"question_id": other.question_id}]
    else:
        thread = [a.id for a in posts if isinstance(a, Answer) and a.question_id == post.id]
        mark = {"accepted_id": dice.choice([None, *thread])}
        dated = mark | {"accepted_at": post.created_at + timedelta(days=dice.uniform(0, 20))}
        own = [{"tags": (*other.tags, "brand-new")}, {"title": other.title}, mark, dated]
    return replace(post, **dice.choice(shared + own + own))


@pytest.mark.parametrize("seed", range(4))
def test_edits_retags_deletions_and_changed_marks(posts, fitted, assert_alike, seed):
    dice, router = random.Random(seed), fitted(posts)
    final = {(kind_of(post), post.id): post for post in posts}
    for post in dice.choices(posts[:-1], k=300):
        key = kind_of(post), post.id
        if dice.random() < 0.2:
            final.pop(key, None)
            router.observe(Deletion(kind=key[0], id=post.id))
        else:
            final[key] = edited(post, posts, dice)
            router.observe(final[key])
    assert not router.memory.stale
    assert_alike(router, fitted(final.values()))


def test_someone_found_to_be_a_bot_loses_all_credit(posts, fitted, assert_alike):
    router = fitted(posts)
    bot = Person(id=router.route(Question(), 1).people[0].id, bot=True)
    router.observe(bot)
    assert bot.id not in [expert.id for expert in router.route(Question(), 100).people]
    assert_alike(router, fitted([*posts, bot]))


def test_a_saved_state_goes_on_learning(posts, fitted, assert_alike, tmp_path):
    observing(posts[200:400], observing(posts[:200])).save(tmp_path)
    assert_alike(observing(posts[400:], LiveRouter.load(tmp_path)), fitted(posts))


def test_routing_into_the_future_leaves_no_trace(posts, fitted, assert_alike):
    router = fitted(posts)
    reasons = str(router.route(Question(created_at="2031-01-01")).people)
    assert "last active on 2024-" in reasons
    assert "in 30 days" not in reasons
    assert_alike(router, fitted(posts))


def test_a_post_years_after_the_rest_leaves_everyone_their_record(posts, fitted, assert_alike):
    late = Question(id="late", title="Anyone here?", created_at="2031-03-04T05:06")
    router = observing([late], fitted(posts))
    assert_alike(router, fitted([*posts, late]))
    best = router.route(Question(tags=["postgres"]), 3).people
    assert best[0].probability > 0.02
    assert best[0].last_active.year == 2024
    router.observe(Deletion(kind="question", id="late"))
    assert router.memory.stale


@pytest.mark.parametrize("year", ["0001", "1900"])
def test_a_placeholder_date_harms_nobody(posts, fitted, year):
    old = Question(id="old", created_at=f"{year}-01-01")
    answer = Answer(id="old", question_id="old", author="ancient", created_at=old.created_at)
    best = fitted([old, answer, *posts]).route(Question(tags=["sql"]), 3).people
    assert best[0].id == fitted(posts).route(Question(tags=["sql"]), 1).people[0].id
    assert best[0].last_active.year == 2024


def test_dated_votes_count_from_their_own_time():
    history = History.from_records(
        [
            Question(id="q", created_at="2024-01-01"),
            Answer(id="a", question_id="q", author="ann", created_at="2024-01-02", score=99),
        ]
    )
    votes = pl.DataFrame(
        {"answer_id": "a", "at": [micros("2024-01-03"), micros("2024-01-09")], "value": 1}
    )
    history = History.of(history.questions, history.answers, votes=votes)
    router = LiveRouter().fit(Timeline.of(history))
    seen = []
    for day in ("2024-01-03", "2024-01-08", "2024-01-10", "2024-01-04"):
        router.route(Question(created_at=day))
        seen.append(router.memory.engine.state.answers[0]["score"])
    assert seen == [0, 1, 2, 1]


def test_the_sums_equal_their_definition(posts, fitted):
    memory = fitted(posts).memory
    state, askers = memory.engine.state, {p.id: p.author for p in posts if isinstance(p, Question)}
    for row in state.answerers[1 : memory.engine.tally["answerers"]]:
        person = memory.people.name(row["person"])
        times = [
            post.created_at.timestamp() * 1e6
            for post in posts
            if isinstance(post, Answer) and post.author == person != askers[post.question_id]
        ]
        expected = [sum(0.5 ** ((row["at"] - t) / h) for t in times) for h in tables.HALF_LIVES]
        np.testing.assert_allclose(row["sums"][: tables.SPANS], expected, rtol=1e-6)


def test_a_busy_tag_keeps_its_latest_answers_in_bounded_room(fitted):
    start = Question(id="q", tags=["busy"], created_at="2024-01-01")
    count = 2 * tables.TERM_LIST_LIMIT + 5
    questions = [
        replace(start, id=n, created_at=start.created_at + timedelta(minutes=n))
        for n in range(count)
    ]
    answers = [
        Answer(id=q.id, question_id=q.id, author="ann", created_at=q.created_at) for q in questions
    ]
    memory = fitted(questions + answers).memory
    listed = memory.listed(memory.engine.state.term_lists[1])
    assert tables.TERM_LIST_LIMIT // 2 <= len(listed) <= tables.TERM_LIST_LIMIT
    assert listed.tolist() == list(range(count - len(listed), count))

"""However posts arrive, the state ends as a bulk load of the same events would leave it."""

import random
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Answer, Deletion, Person, Question, kind_of
from whoknows.data.timeline import Timeline
from whoknows.data.times import micros, utc
from whoknows.routers.live.features.shortlist import NAMES, Shortlister, stored_query
from whoknows.routers.live.lookups import profile
from whoknows.routers.live.router import LiveRouter
from whoknows.routers.live.state.tables import ANSWERS


def observing(records, router=None):
    router = router or LiveRouter()
    for record in records:
        router.observe(record)
    return router


def test_a_backtest_sees_no_later_text_mention_or_word_count(posts, features):
    """The bulk load holds every post, and the served router has yet to meet the later ones."""
    timeline = Timeline.of(History.from_records(posts))
    state, shortlister = LiveRouter().fit(timeline).index.state, Shortlister()
    router, rows, served_rows = LiveRouter(), iter(range(len(timeline.asked_at))), []
    for post in posts:
        if isinstance(post, Question):
            listed, served = (
                shortlister(state, stored_query(state, next(rows))),
                features(router, post),
            )
            assert set(served) == {timeline.people.name(code) for code in listed.people}
            for code, inputs in zip(listed.people, listed.inputs(), strict=True):
                np.testing.assert_allclose(served[timeline.people.name(code)], inputs, atol=1e-4)
                served_rows.append(inputs)
        router.observe(post)
    constant = [
        name
        for name, column in zip(NAMES, np.transpose(served_rows), strict=True)
        if not np.ptp(column)
    ]
    assert all(name.startswith("embedding") for name in constant)


@pytest.mark.parametrize("seed", range(3))
def test_late_and_repeated_posts(posts, fitted, assert_alike, seed):
    arrivals = posts + posts[::5]
    random.Random(seed).shuffle(arrivals)
    assert_alike(observing(arrivals), fitted(posts))


def edited(post, posts, dice):
    earlier = post.created_at - timedelta(hours=dice.uniform(0, 30))
    other = dice.choice([each for each in posts if type(each) is type(post)])
    shared = [{"author": other.author}, {"author": None}, {"created_at": earlier}]
    shared += [{"body": other.body}, {"mentions": other.mentions}]
    if not isinstance(post, Question):
        scores = [{"score": dice.randint(-2, 9)}] * isinstance(post, Answer)
        own = [*scores, {"question_id": other.question_id}]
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
    assert not router.index.stale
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
    assert_alike(router, fitted(posts))


def test_a_post_years_after_the_rest_leaves_everyone_their_record(posts, fitted, assert_alike):
    late = Question(id="late", title="Anyone here?", created_at="2031-03-04T05:06")
    router = observing([late], fitted(posts))
    assert_alike(router, fitted([*posts, late]))
    best = router.route(Question(tags=["postgres"]), 3).people
    assert best[0].probability > 0.02
    assert best[0].last_active.year == 2024
    router.observe(Deletion(kind="question", id="late"))
    assert router.index.stale


@pytest.mark.parametrize("year", ["0001", "1900"])
def test_a_placeholder_date_harms_nobody(posts, fitted, year):
    old = Question(id="old", created_at=f"{year}-01-01")
    answer = Answer(id="old", question_id="old", author="ancient", created_at=old.created_at)
    best = fitted([old, answer, *posts]).route(Question(tags=["sql"]), 3).people
    assert best[0].id == fitted(posts).route(Question(tags=["sql"]), 1).people[0].id
    assert best[0].last_active.year == 2024


def test_dated_votes_count_from_their_own_time(features):
    posts = [Question(id="q", created_at="2024-01-01")]
    posts += [
        Answer(id=name, question_id="q", author=name, created_at="2024-01-02", score=99)
        for name in "ab"
    ]
    history = History.from_records(posts)
    times = [micros(f"2024-01-{day:02}") for day in (3, 3, 9)]
    votes = pl.DataFrame({"answer_id": ["a", "b", "a"], "at": times, "value": 1})
    router = LiveRouter().fit(
        Timeline.of(History.of(history.questions, history.answers, votes=votes))
    )
    column = next(place for place, name in enumerate(NAMES) if name.startswith("praise_rate"))
    ahead = []
    for day in ("2024-01-03", "2024-01-08", "2024-01-10", "2024-01-04"):
        seen = features(router, Question(created_at=day))
        ahead.append(bool(seen["a"][column] > seen["b"][column]))
    assert ahead == [False, False, True, False]


def test_an_answer_whose_question_has_not_arrived_moves_nothing(posts, fitted):
    router, question = fitted(posts), Question(title="Slow postgres", tags=["postgres"])
    before = router.route(question)
    later = posts[-1].created_at + timedelta(days=20)
    best = before.people[0].id
    router.observe(Answer(id="x", question_id="y", author=best, created_at=later, body="postgres"))
    assert router.route(question) == before


def test_a_persons_replies_are_one_answer_whichever_is_deleted():
    question = Question(id="q", author="al", created_at="2024-01-01")
    replies = [
        Answer(id=day, question_id="q", author=author, created_at=f"2024-01-0{day}")
        for day, author in ((4, "bo"), (2, "bo"), (3, "al"), (5, "bo"))
    ]
    index = observing([*replies, question]).index
    assert (profile(index, "bo").answers, profile(index, "al").answers) == (1, 0)
    for deleted, answers in (("2", 1), ("5", 1), ("4", 0)):
        index.observe(Deletion(kind="answer", id=deleted))
        assert index.state.site_lists[ANSWERS]["size"] == answers


def test_a_huge_thread_takes_room_in_proportion():
    start, count = utc("2024-01-01"), 3_000
    router = observing([question := Question(id="q", title="Everyone", created_at=start)])
    for n in range(count):
        at = start + timedelta(seconds=n)
        router.observe(Answer(id=n, question_id="q", author=n, created_at=at, body="me too"))
    assert router.route(question).people == []
    assert router.index.state.site_lists[ANSWERS]["size"] == count
    assert router.index.storage.used["entries"] < 30 * count

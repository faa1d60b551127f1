"""The truths beside a slow reading of their definitions, on random conversations."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Answer, Comment, Person, Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import micros
from whoknows.evaluation.protocols import Trial
from whoknows.evaluation.truths import Truth
from whoknows.metrics.ranks import reciprocal_ranks

PEOPLE = [f"p{number}" for number in range(14)]
BEGAN, START = datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 5, 1, tzinfo=UTC)


def conversations(seed):
    draw, posts = random.Random(seed), []

    def fields(at):
        author = draw.choice([*PEOPLE, *PEOPLE[:4], "bot", None])
        mentions = draw.sample(PEOPLE, draw.choice([0, 1, 3]))
        return {"id": str(len(posts)), "author": author, "created_at": at, "mentions": mentions}

    for _ in range(200):
        asked = BEGAN + timedelta(days=draw.uniform(0, 300))
        posts.append(question := Question(**fields(asked)))
        for _ in range(draw.randrange(7)):
            at = asked + timedelta(days=draw.expovariate(1 / 15))
            kind = draw.choice([Answer, Answer, Answer, Comment])
            posts.append(kind(question_id=question.id, **fields(at)))
    return sorted(posts, key=lambda post: post.created_at)


def slow_truth(posts, question, kind):
    """The right people, and those who leave the ranking."""
    askers = {post.id: post.author for post in posts if isinstance(post, Question)}
    replies = [p for p in posts if not isinstance(p, Question) and p.author not in ("bot", None)]
    joins = {}
    for reply in replies:
        if isinstance(reply, Answer) and reply.author != askers[reply.question_id]:
            joins.setdefault((reply.question_id, reply.author), reply.created_at)
    lately = Counter(dict.fromkeys((person for _, person in joins), 0))
    for (_, person), at in joins.items():
        lately[person] += timedelta(0) < question.created_at - at <= timedelta(days=90)
    out = {question.author, *question.mentions}
    if kind != "any":
        out |= {person for person, count in lately.most_common(5) if count}
    right = {
        person
        for (thread, person), at in joins.items()
        if thread == question.id and at - question.created_at < timedelta(days=30)
    }
    if kind == "handoff":
        written, called = set(), set()
        for reply in (reply for reply in replies if reply.question_id == question.id):
            written.add(reply.author)
            called |= set(reply.mentions) - written
        right &= called
    return (set() if question.author == "bot" else right - out), out


@pytest.mark.parametrize("kind", ["any", "specialist", "handoff"])
@pytest.mark.parametrize("seed", range(3))
def test_each_question_gets_the_rank_that_the_definition_gives(kind, seed):
    posts, draw = conversations(seed), random.Random(seed)
    timeline = Timeline.of(History.from_records([*posts, Person(id="bot", bot=True)]))
    trial = Trial(timeline, micros(START), timeline.now, truth_kind=kind)
    asked = [post for post in posts if isinstance(post, Question) and post.created_at >= START]
    lists, expected = [draw.sample(PEOPLE, 10) for _ in asked], {}
    for row, (question, listed) in enumerate(zip(asked, lists, strict=True)):
        right, out = slow_truth(posts, question, kind)
        if right:
            kept = [person for person in listed if person not in out]
            expected[row] = max((1 / n for n, p in enumerate(kept, 1) if p in right), default=0)
    people = np.int32([[timeline.people.code(person) for person in row] for row in lists])
    assert len(expected) > 3
    assert trial.scored.tolist() == list(expected)
    assert reciprocal_ranks(trial.truth.hits(people))[trial.scored].tolist() == [*expected.values()]


@pytest.mark.parametrize("kind", ["accepted", "any", "specialist", "handoff"])
def test_an_empty_window_has_no_truth(timeline, kind):
    assert len(Truth.of(timeline, range(0), kind).right) == 0

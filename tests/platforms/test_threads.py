from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from whoknows.data.posts import Person, Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import micros
from whoknows.platforms.threads import Reply, Thread, history_of, is_bot_name, posts_of

START = datetime(2024, 3, 1, tzinfo=UTC)
ASKER, ADA, BEN = (Person(id=name, handle=name.title()) for name in ("asker", "ada", "ben"))
BOT = Person(id="bot", bot=True)


def day(number):
    return START + timedelta(days=number)


def counted(*replies, accepted=None, bots=()):
    listed = [
        Reply(id=f"r{n}", author=author, created_at=day(at), score=n, accepted=n == accepted)
        for n, (author, at) in enumerate(replies)
    ]
    thread = Thread(Question(id="q", created_at=START), ASKER, listed[::-1])
    skipped = Counter()
    return posts_of([thread], skipped, bots)[0], skipped


def test_every_message_is_kept_in_order():
    posts, skipped = counted((ADA, 1), (ASKER, 2), (ADA, 3), (BOT, 4), (None, 6), accepted=2)

    assert [answer.author for answer in posts.answers] == ["ada", "asker", "ada", "bot", None]
    assert (posts.question.author, posts.question.accepted_id) == ("asker", "r2") and not skipped


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("markdown", "> Ask @asker\n\nTry @BEN or @cy, not `@ada`. <!-- @bot -->"),
        ("markdown", '<img src="a">\n\n> Ask @asker\n\nTry @BEN or @cy, not `@ada`.'),
        ("html", "<aside class=quote>Ask @asker</aside><p>Try @BEN or @cy, not <code>@ada</code>"),
    ],
)
def test_quotes_and_code_mention_nobody(markup, text):
    reply = Reply(id="r", author=ADA, created_at=day(1), text=text)
    thread = Thread(Question(id="q", created_at=START), ASKER, [reply], text, markup, [BEN])

    (posts,) = posts_of([thread], Counter(), look_up={"cy": "stored"}.get)

    assert posts.answers[0].body.startswith("Try") and "Ask" in posts.question.body
    assert posts.answers[0].mentions == posts.question.mentions == ("ben", "stored")


def test_a_mark_on_a_later_reply_shows_only_after_that_reply():
    posts, _ = counted((ADA, 1), (ADA, 30), accepted=1)
    timeline = Timeline.of(history_of([posts]))

    assert timeline.before(micros(day(31))).accepted.tolist() == [-1]
    assert timeline.before(micros(day(33))).accepted.tolist() == [0]


def test_a_reply_moved_in_from_an_older_thread_does_not_hide_a_later_one():
    posts, _ = counted((ADA, -5), (ADA, 2))

    assert [answer.created_at for answer in posts.answers] == [day(2)]


def test_bots_can_be_named_by_handle():
    posts, _ = counted((ADA, 1), bots={"ada"})

    assert posts.people[-1].bot


def test_programs_are_told_from_people_by_name():
    programs = ["ci[bot]", "Build Bot", "DrahtBot", "triagebot", "k8s-ci-robot", "a_bot", "bors"]
    people = ["jtalbot", "Anna Abbot", "jcabot", "bottle", "borsen", "Ada Turbot"]

    assert list(filter(is_bot_name, programs + people)) == programs

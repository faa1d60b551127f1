from collections import Counter
from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from whoknows.data.posts import Person, Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import micros
from whoknows.platforms.threads import Reply, Thread, history_of, posts_of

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


def test_each_person_answers_once_and_the_asker_and_bots_never():
    posts, skipped = counted((ADA, 1), (ASKER, 2), (ADA, 3), (BOT, 4), (BEN, 5), (None, 6))

    assert [(a.id, a.author, a.created_at, a.score) for a in posts.answers] == [
        ("r0", "ada", day(1), 0),
        ("r4", "ben", day(5), 4),
        ("r5", None, day(6), 5),
    ]
    assert skipped.total() == 3 and posts.question.author == "asker"


def test_a_thread_that_its_asker_solved_is_solved_and_credits_nobody():
    posts, _ = counted((ASKER, 1), (ADA, 2), (ASKER, 3), accepted=2)

    assert posts.question.accepted_id == "r2"
    assert [(a.id, a.author) for a in posts.answers] == [("r1", "ada"), ("r2", None)]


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

    assert not posts.answers and posts.people[-1].bot


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from([ASKER, ADA, BEN, BOT, None]), st.integers(0, 9))),
    st.integers(0, 5),
)
def test_any_thread_credits_each_helper_once_at_their_first_reply(replies, accepted):
    posts, skipped = counted(*replies, accepted=accepted)

    credited = [(a.author, a.created_at) for a in posts.answers if a.author]
    helpers = {author for author, _ in replies} & {ADA, BEN}
    first = [(p.id, day(min(at for author, at in replies if author == p))) for p in helpers]
    assert sorted(credited) == sorted(first)
    assert len(posts.answers) + skipped.total() == len(replies)
    assert (posts.question.accepted_id in {a.id for a in posts.answers}) == (
        accepted < len(replies)
    )

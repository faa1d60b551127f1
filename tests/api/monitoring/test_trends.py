from datetime import UTC, datetime, timedelta

import pytest

from whoknows.api.monitoring.trends import PERIODS, trend
from whoknows.data.history import History
from whoknows.data.posts import Answer, Person, Question

MONDAY = datetime(2024, 1, 1, tzinfo=UTC)


def thread(key, day, *replies, asker="asker"):
    """A question on a day from `MONDAY`, with replies as (author, hours later)."""
    at = MONDAY + timedelta(days=day)
    yield Question(id=key, author=asker, created_at=at)
    for number, (author, hours) in enumerate(replies):
        later = at + timedelta(hours=hours)
        yield Answer(id=f"{key}-{number}", question_id=key, author=author, created_at=later)


def test_a_worked_example():
    history = History.from_records(
        [
            Person(id="bot", bot=True),
            *thread("quick", 0, ("ann", 1), ("ann", 2), ("bob", 5)),
            *thread("only the asker and a bot", 1, ("asker", 1), ("bot", 1)),
            *thread("asked by a bot", 1, asker="bot"),
            *thread("late", 2, ("bob", 73)),
            *thread("no account", 3, (None, 4)),
            *thread("weeks on", 35, ("bob", 10), ("ann", 11)),
            *thread("alone", 36, ("bob", 20)),
            *thread("too young to judge", 40),
        ]
    )
    found = trend(history)
    figures = [
        (one.start, one.questions, one.unanswered, one.still_unanswered, one.median_hours)
        for one in found.periods
    ]
    assert figures == [(MONDAY, 4, 2, 1, 2.5), (MONDAY + timedelta(days=35), 2, 0, 0, 15)]
    assert (found.unit, found.earlier, found.recent) == ("week", *found.periods)
    assert (found.answers, found.answerers) == (3, {"bob": 2, "ann": 1})
    assert found.earlier.unanswered_share == 0.5


@pytest.mark.parametrize(("a_day", "unit"), [(1, "month"), (6, "week")])
def test_a_quiet_community_is_shown_by_the_month(a_day, unit):
    posts = (thread(f"{day} {n}", day) for day in range(500) for n in range(a_day))
    found = trend(History.from_records(post for one in posts for post in one))
    assert (found.unit, len(found.periods), found.recent.median_hours) == (unit, PERIODS, None)
    assert found.recent.questions == sum(one.questions for one in found.periods[-4:])
    assert found.earlier.questions == sum(one.questions for one in found.periods[-8:-4])


@pytest.mark.parametrize("posts", [[], list(thread("young", 0, ("ann", 1)))])
def test_too_short_a_history_has_no_trend(posts):
    assert trend(History.from_records(posts)) is None

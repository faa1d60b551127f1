from datetime import UTC, datetime, timedelta

import pytest

from whoknows.data.posts import Person, Question
from whoknows.platforms.chat.solutions import solved
from whoknows.platforms.threads import Reply, Thread

START = datetime(2024, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("writers", "marked_after", "solution"),
    [
        ("ada ben", None, "1"),
        ("ada asker", None, "0"),
        ("ada asker ben asker", None, "2"),
        ("ada bot", None, "0"),
        ("ada ben", 0, "0"),
        ("asker bot", None, None),
    ],
)
def test_the_solution_is_the_last_help_before_the_mark(writers, marked_after, solution):
    replies = [
        Reply(id=str(n), author=Person(id=key, bot=key == "bot"), created_at=START + timedelta(n))
        for n, key in enumerate(writers.split())
    ]
    at = None if marked_after is None else START + timedelta(marked_after, hours=1)

    thread = solved(Thread(Question(id="q"), Person(id="asker"), replies), at)

    assert [reply.id for reply in thread.replies if reply.accepted] == [solution] * bool(solution)
    assert (thread.question.closed, thread.question.accepted_at) == (solution is None, at)

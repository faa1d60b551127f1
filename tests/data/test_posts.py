from datetime import UTC, datetime

import pytest

from whoknows.data.posts import Question
from whoknows.errors import WhoknowsError


def test_ids_tags_and_times_take_one_form():
    question = Question(
        id=7,
        author=" ",
        tags=" Git,git, SQL ,",
        category="Git",
        created_at="2024-03-01T02:00+02:00",
    )
    assert (question.id, question.author, question.labels) == ("7", None, ("git", "sql"))
    assert question.created_at == datetime(2024, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"title": "x" * 2_001}, "characters in the title"),
        ({"tags": [str(n) for n in range(101)]}, "Too many tags"),
        ({"id": "a\nb"}, "control character"),
        ({"created_at": "yesterday"}, "is not a time"),
    ],
)
def test_a_bad_field_is_named(fields, message):
    with pytest.raises(WhoknowsError, match=message):
        Question(**fields)

from datetime import UTC, datetime

import pytest

from whoknows.data.history import History
from whoknows.data.posts import Answer, Person, Question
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
        ({"url": float("nan")}, "url must be text"),
        ({"closed": "no"}, "closed must be True or False"),
    ],
)
def test_a_bad_field_is_named(fields, message):
    with pytest.raises(WhoknowsError, match=message):
        Question(**fields)


def test_every_record_fits_the_tables():
    cut = "half an emoji \ud83d"
    history = History.from_records(
        [
            Question(id=1, title=cut, tags=[cut], closed=0, created_at="2024-03-01"),
            Answer(id=2, question_id=1, score=3.0, created_at="2024-03-01"),
            Person(id=3, name=cut),
        ]
    )
    mended = "half an emoji \N{REPLACEMENT CHARACTER}"
    stored = history.questions.select("title", "tags", "closed").collect().row(0)
    assert stored == (mended, [mended], False)
    assert history.answers.collect()["score"].item() == 3
    assert history.people.collect()["name"].item() == mended


@pytest.mark.parametrize("score", [2**40, float("nan"), "many"])
def test_a_score_that_no_table_could_hold_is_refused(score):
    with pytest.raises(WhoknowsError, match="A score must be a number"):
        Answer(id=2, question_id=1, score=score, created_at="2024-03-01")

import pytest

from whoknows.api.operating import posting
from whoknows.api.operating.importing import import_posts
from whoknows.data.history import History
from whoknows.data.posts import Answer, Person, Question
from whoknows.data.times import utc
from whoknows.errors import WhoknowsError
from whoknows.store.workspace import Workspace

NOW = utc("2025-01-02")


@pytest.fixture
def empty(tmp_path):
    return Workspace(tmp_path, create=True)


def test_observed_records_name_people_as_requests_do(empty):
    records = [
        Person(id=5, handle="AnnLee"),
        Question(id=1, author="annlee", created_at=NOW),
        Answer(id=2, question_id=1, author=7.0, created_at=NOW, body="> Why?\n\nAsk @AnnLee"),
    ]
    assert [posting.observe(empty, records, NOW) for _ in "12"] == [3, 0]
    answer = empty.get("answer", "2")
    assert empty.get("question", "1").author == "5"
    assert (answer.author, answer.body, answer.mentions) == ("7", "Ask @AnnLee", ("5",))


def test_one_record_from_the_future_stores_none(empty):
    records = [Person(id=5), Question(id=1, created_at="2100-01-01")]
    with pytest.raises(WhoknowsError, match="in the future"):
        posting.observe(empty, records, NOW)
    assert empty.version().position == 0


def test_an_early_restriction_holds_when_an_import_brings_the_post(empty):
    assert posting.save(empty, "question", "1", {"visibility": "staff"}, NOW) == "early"
    question = Question(id=1, created_at=NOW, title="Salaries")
    import_posts(History.from_records([question]), workspace=empty.path)
    stored = empty.get("question", "1")
    assert (stored.title, stored.visibility) == ("Salaries", "staff")

import polars as pl
import pytest

from tests.store.traces import traces
from whoknows.api.operating import posting
from whoknows.api.operating.importing import import_posts
from whoknows.data.history import History
from whoknows.data.posts import Answer, Deletion, Person, Question
from whoknows.data.times import utc
from whoknows.errors import WhoknowsError
from whoknows.store.importing.merging import merge
from whoknows.store.importing.source import Source
from whoknows.store.service.cases import Cases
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


def export(visibility="public"):
    return History.from_records([Question(id=1, created_at=NOW, body="Pay", visibility=visibility)])


def importing(workspace, history, meanwhile):
    def sources(_):
        yield Source("An export", [history])
        meanwhile()

    merge(Workspace(workspace.path), sources)


def test_an_edit_during_an_import_does_not_lift_its_restriction(empty):
    import_posts(export(), workspace=empty.path)
    importing(
        empty, export("staff"), lambda: posting.save(empty, "question", "1", {"title": "T"}, NOW)
    )
    question = empty.get("question", "1")
    assert (question.title, question.visibility) == ("T", "staff")


def test_an_import_during_an_edit_keeps_its_restriction(empty, monkeypatch):
    import_posts(export(), workspace=empty.path)
    monkeypatch.setattr(
        posting,
        "_refuse_foreign_answer",
        lambda *_: import_posts(export("staff"), workspace=empty.path),
    )
    posting.save(empty, "question", "1", {"title": "T"}, NOW)
    question = empty.get("question", "1")
    assert (question.title, question.visibility) == ("T", "staff")


def test_a_deletion_holds_against_the_import_that_is_bringing_its_post(empty):
    importing(empty, export(), lambda: posting.delete_in_advance(empty, "1", None))
    assert empty.get("question", "1") is None
    assert empty.bulk().counts()["questions"] == 0


def test_a_watched_question_s_tags_go_with_it(empty):
    empty.put([Question(id=1, created_at=NOW, tags=["layoffs"])])
    Cases(empty.database).watch("1", 0, ["layoffs"])
    empty.put([Deletion(kind="question", id=1)])
    assert not traces(empty.path, "layoffs")


@pytest.mark.parametrize(
    ("stated", "expected"),
    [({}, "staff"), ({"visibility": None}, "staff"), ({"visibility": "public"}, "public")],
)
def test_a_later_history_changes_only_what_it_states(empty, stated, expected):
    first = Question(id=1, created_at="2025-01-01", visibility="staff", accepted_id=9, closed=True)
    import_posts(History.from_records([first]), workspace=empty.path)
    rows = pl.DataFrame({"id": ["1", "2"], "created_at": [first.created_at, NOW]} | stated)
    import_posts(History.of(rows), workspace=empty.path)
    stored = empty.get("question", "1")
    assert (stored.visibility, stored.accepted_id, stored.closed) == (expected, "9", True)
    assert empty.get("question", "2").visibility == "public"

import pytest

from whoknows.data.history import History
from whoknows.data.posts import Answer, Person, Question
from whoknows.store.people.directory import AmbiguousPerson, Directory, UnknownPerson
from whoknows.store.people.search import search_people
from whoknows.store.service.contacts import Contacts
from whoknows.store.service.preferences import Preferences
from whoknows.store.workspace import Workspace

RECORDS = [
    Person(id=5, handle="AnnLee", name="Ann Lee"),
    Person(id=6, handle="Zoë", name="Zoë Søren-Müller"),
    Person(id=7, handle="1984", name="Bob Ray"),
    Person(id=8, name="Bob Ray"),
    Person(id="m.k", name="Mike"),
    Question(id="q", author="NoRecord", created_at="2024-01-01"),
    Answer(id="a", question_id="q", author=8, created_at="2024-01-02"),
    Answer(id="b", question_id="q", author=8, created_at="2024-01-03"),
    Answer(id="c", question_id="q", author=58, created_at="2024-01-03"),
    Answer(id="d", question_id="q", author="NoRecord", created_at="2024-01-04"),
]


@pytest.fixture(params=["imported", "live"])
def workspace(request, tmp_path):
    workspace = Workspace(tmp_path, create=True)
    if request.param == "live":
        workspace.put(RECORDS)
    else:
        with workspace.staging():
            workspace.publish(History.from_records(RECORDS))
    return workspace


def test_every_spelling_of_a_person(workspace):
    directory = Directory(workspace)
    for person, spellings in {
        "5": [5, 5.0, "5.0", " annlee ", "@ANNLEE", "ann  lee", "\uff21nnLee", "AnnLee\u200b"],
        "6": ["ZOË", "Zoe\u0308"],
        "NoRecord": ["NoRecord", "norecord", "@NoRecord"],
        "58": [58],
    }.items():
        for spelling in spellings:
            assert directory.identify(spelling) == directory.identify_or_new(spelling) == person


def test_unknown_and_ambiguous_names(workspace):
    directory = Directory(workspace)
    for name in ("Ann", "", 9):
        with pytest.raises(UnknownPerson, match="Nobody here"):
            directory.identify(name)
    for identify in (directory.identify, directory.identify_or_new):
        with pytest.raises(AmbiguousPerson, match=r"name of 2 people.*\(7, 8\)"):
            identify("Bob Ray")


def test_a_newcomer_is_not_taken_for_a_member(workspace):
    identify = Directory(workspace).identify_or_new
    assert [identify(name) for name in ("new", "1984", "mike", " ")] == [
        "new",
        "1984",
        "mike",
        None,
    ]
    assert identify("@1984") == "7"


def test_handles_are_followed_as_they_change(workspace):
    directory = Directory(workspace)
    assert directory.identify("annlee") == "5"
    workspace.put([Person(id=9, handle="annlee")])
    assert directory.match("AnnLee") == (("5", "9"), "handle")
    workspace.put([Person(id=5, handle="ann")])
    assert [directory.identify(name) for name in ("AnnLee", "ann", 5)] == ["9", "5", "5"]


def test_a_change_that_was_rolled_back_leaves_no_handle(workspace):
    directory = Directory(workspace)
    with pytest.raises(UnknownPerson), workspace.database.transaction():
        workspace.put([Person(id=9, handle="ghost")])
        directory.identify("nobody")
    workspace.put([Person(id=10, handle="real")])
    assert [directory.match(name).ids for name in ("ghost", "real")] == [(), ("10",)]


def test_someone_who_has_only_an_address_or_settings(workspace):
    Contacts(workspace.database).put("70", {"email": "Eve@example.org"})
    Preferences(workspace.database).opt_out("71")
    names = ("70", "eve@example.org", "71.0")
    assert [Directory(workspace).identify(name) for name in names] == ["70", "70", "71"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Lee, Ann", [("5", 0)]),
        ("muller soren", [("6", 0)]),
        ("@zoe", [("6", 0)]),
        ("bob", [("8", 1), ("7", 0)]),
        ("58.0", [("58", 1)]),
        ("5", [("5", 0)]),
        ("norec", [("NoRecord", 0)]),
        ("(", []),
    ],
)
def test_search(workspace, text, found):
    assert search_people(workspace, text).select("id", "answers").rows() == found


def test_a_blank_search_lists_everyone_by_their_answers(workspace):
    found = search_people(workspace, " ")["id"].to_list()
    assert found == ["58", "8", "5", "6", "7", "NoRecord", "m.k"]

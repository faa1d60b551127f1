import errno
import signal
import subprocess
import sys

import polars as pl
import pytest

from tests.store.traces import traces
from whoknows.api.operating import posting
from whoknows.api.operating.importing import import_posts
from whoknows.api.routing.community import Community
from whoknows.data.history import History
from whoknows.data.posts import Answer, Comment, Person, Question
from whoknows.data.times import utc
from whoknows.store.people.directory import Directory
from whoknows.store.people.forgotten import Scrubber
from whoknows.store.service.contacts import Contacts
from whoknows.store.service.ledger import Invitation, Ledger
from whoknows.store.service.preferences import Preferences
from whoknows.store.workspace import Workspace

ID, NAME, HANDLE, EMAIL = "ada@id.example", "Ada Lovelace", "countess", "ada@example.org"
HERS = (ID, NAME, HANDLE, EMAIL, "zqanswer", "zqcomment")


def thread(key):
    asked = {"author": "asker", "created_at": "2025-01-01", "tags": ["engines"]}
    reply = {"question_id": key, "author": ID, "created_at": "2025-01-02"}
    return [
        Question(id=key, body=f"Hi @{HANDLE}!", mentions=[ID, "bob"], assignees=[ID], **asked),
        Answer(id=f"re-{key}", body="zqanswer", **reply),
        Comment(id=f"on-{key}", body="zqcomment", **reply),
        Person(id=ID, name=NAME, handle=HANDLE),
    ]


def load(workspace, key):
    import_posts(History.from_records(thread(key)), site=workspace.site, workspace=workspace.path)


@pytest.fixture
def with_ada(workspace, whoknows):
    load(workspace, "imported")
    workspace.put(thread("live"))
    workspace.hold_edit(Question(id="late", assignees=[ID]), ["assignees"])
    database = workspace.database
    Contacts(database).put(ID, {"email": EMAIL})
    Preferences(database).update(ID, per_day=1)
    Ledger(database).add(Invitation(question="live", person=ID, created_at=1, state="queued"))
    assert whoknows("train", "--model", "recent", "-w", workspace.path).status == 0
    return workspace


def test_nothing_is_left_on_disk_or_comes_back_with_an_import(with_ada, whoknows):
    workspace, community = with_ada, Community(with_ada.path)
    assert ID in community.route("Engines", tags=["engines"], k=500)["id"]
    community.checkpoint()
    assert traces(workspace.path, *HERS) == set(HERS)

    assert whoknows("forget", HANDLE, "-w", workspace.path, "--json").json == {"forgotten": ID}
    community.checkpoint()
    assert traces(workspace.path, *HERS) == set()

    load(workspace, "imported"), load(workspace, "again"), workspace.put(thread("later"))
    Contacts(workspace.database).put(ID, {"email": EMAIL})
    assert ID not in community.route("Engines", tags=["engines"], k=500)["id"]
    assert traces(workspace.path, *HERS) == set()
    for key in ("imported", "live", "again", "later"):
        question = workspace.get("question", key)
        assert (question.body, question.mentions) == ("Hi [erased]!", ("bob",))
        assert workspace.get("answer", f"re-{key}").author is None


def test_an_edit_does_not_bring_her_words_back(with_ada, whoknows):
    whoknows("forget", HANDLE, "-w", with_ada.path)
    for key in ("re-live", "re-later"):
        posting.save(with_ada, "answer", key, {"body": "zqanswer"}, utc("2025-01-03"))
    with_ada.put(thread("later"))
    assert traces(with_ada.path, *HERS) == set()


def test_her_handle_stays_erased_until_someone_else_takes_it(with_ada, whoknows):
    for name in (HANDLE, HANDLE, NAME, ID):
        assert whoknows("forget", name, "-w", with_ada.path).status == 0
    assert Directory(with_ada).identify_or_new("@Countess") is None
    with_ada.put([Person(id="new", handle=HANDLE)])
    assert Directory(with_ada).identify(HANDLE) == "new"


@pytest.mark.parametrize(
    ("moment", "left"), [("erasure._scrub_live_records", set(HERS)), ("BulkTables.clear", set())]
)
def test_a_kill_erases_everything_or_nothing(with_ada, whoknows, moment, left):
    script = (
        "import os, sys\n"
        "from whoknows.store.people import erasure\n"
        "from whoknows.store.workspace import BulkTables, Workspace\n"
        "workspace = Workspace(sys.argv[1])\n"
        f"{moment} = lambda *_: os.kill(os.getpid(), 9)\n"
        f"erasure.erase(workspace, {ID!r})"
    )
    killed = subprocess.run([sys.executable, "-c", script, with_ada.path])
    assert killed.returncode == -signal.SIGKILL
    assert bool(Workspace(with_ada.path).get("person", ID)) == bool(left)
    assert traces(with_ada.path, *HERS) == left
    assert whoknows("forget", HANDLE, "-w", with_ada.path).status == 0
    assert traces(with_ada.path, *HERS) == set()


def test_a_full_disk_is_an_error_and_erases_nothing(with_ada, whoknows, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pl.LazyFrame, "sink_parquet", full)
    assert "Nothing was erased" in whoknows("forget", HANDLE, "-w", with_ada.path).err
    assert Directory(with_ada).identify(HANDLE) == ID


def test_only_references_to_the_erased_person_are_blanked():
    scrubber = Scrubber.of(["5"], ["ann", "ann@x.org"], ["Ann Lee"])
    kept = "@anna @ann.lee joe@ann ann@x.org.uk @5 ann"
    text = f"@Ann, @**Ann Lee|5** [~ann] <ann@x.org> @ann. {kept}"
    expected = f"[erased], [erased] [erased] <[erased]> [erased]. {kept}"
    assert scrubber.record(Question(body=text)).body == expected


def test_an_unknown_person_is_an_error(workspace, whoknows):
    assert "Nobody here has" in whoknows("forget", "typo", "-w", workspace.path).err

import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock

from tests.store.traces import traces
from whoknows.api.operating.service import Service
from whoknows.api.routing.community import Community
from whoknows.data.posts import Question
from whoknows.errors import WhoknowsError
from whoknows.store.migrations import format_2
from whoknows.store.migrations.opening import FORMAT
from whoknows.store.people.directory import Directory
from whoknows.store.service.contacts import Contacts
from whoknows.store.service.ledger import Ledger
from whoknows.store.service.preferences import Preferences
from whoknows.store.workspace import Workspace

BACKUP = Path(__file__).with_name("format-1.zip")
DELETED, ITS_TITLE = "1429", "What is a safe way to upgrade postgres without breaking sql? (1429)"


@pytest.fixture
def old(tmp_path):
    with zipfile.ZipFile(BACKUP) as archive:
        archive.extractall(tmp_path / "old")
    return tmp_path / "old"


def dumped(folder):
    with closing(sqlite3.connect(folder / "workspace.db")) as connection:
        return list(connection.iterdump())


def test_everything_that_was_stored_is_there(old):
    workspace = Workspace(old)
    database = workspace.database
    assert database.get("format") == FORMAT
    assert workspace.history().counts() == {"questions": 704, "answers": 1031}
    assert (workspace.site, workspace.get("question", "staff").visibility) == (
        "forum.example",
        "staff",
    )
    assert Contacts(database).of(["5"]) == {"5": {"email": "eve@example.org"}}
    assert Ledger(database).counts() == {"recorded": 11}
    assert Ledger(database).cases.get("live-0").status == "inviting"
    assert Directory(workspace).match("gone@example.org").by == "erased"
    assert (old / "models/live/manifest.json").exists()
    assert old.stat().st_mode & 0o077 == 0


def test_it_routes_serves_and_can_be_tuned_again(old, whoknows):
    for command in (
        ["route", "--title", "Upgrade postgres"],
        ["route", "--title", "Upgrade postgres", "--model", "recent"],
        ["experts", "--tags", "postgres"],
    ):
        assert whoknows(*command, "-w", old, "--json").json["people"]
    assert whoknows("train", "-w", old).status == 0
    (old / "whoknows.toml").write_text('[policy]\nnever = ["eve"]\n')
    Service(old).step()


def test_ids_take_their_one_form_and_no_post_is_lost(old):
    workspace = Community(old).workspace
    question = workspace.get("question", "9001")
    assert (question.author, question.tags) == ("5", ("café",))
    assert {post.id for post in workspace.threads(["9001"])} == {"9001", "9002"}
    assert workspace.put([question]) == 0
    assert workspace.get("question", "1.0*").title == "Not the first question"
    assert workspace.get("question", "1").title != "Not the first question"


def test_an_opt_out_that_was_made_by_handle_now_holds(old):
    preference = Preferences(Workspace(old).database).get("5")
    assert (preference.opted_out, preference.per_day) == (True, 1)


def test_what_was_deleted_or_erased_leaves_the_disk_for_good(old):
    gone = (ITS_TITLE, "gone@example.org")
    assert traces(old, *gone) == set(gone)
    workspace = Workspace(old)
    assert traces(old, *gone) == set()
    assert workspace.put([Question(id=DELETED, created_at="2025-01-01")]) == 0
    quoting = [one for one in Ledger(workspace.database).invitations() if "“" in str(one.reasons)]
    assert quoting and all(one.cited for one in quoting)


def test_the_tables_are_those_of_a_new_workspace(old, tmp_path):
    def schema(workspace):
        Contacts(workspace.database), Preferences(workspace.database)
        return set(workspace.database.execute("SELECT name, sql FROM sqlite_master"))

    assert schema(Workspace(old)) >= schema(Workspace(tmp_path / "new", create=True))


def test_a_failed_upgrade_changes_nothing(old, monkeypatch):
    def full(*arguments):
        raise sqlite3.OperationalError("database or disk is full")

    before = dumped(old), {file: file.read_bytes() for file in old.glob("history/2/*")}
    with monkeypatch.context() as patch:
        patch.setattr(format_2, "_cite_quoted_titles", full)
        with pytest.raises(WhoknowsError, match="it is as it was: database or disk is full"):
            Workspace(old)
    assert before == (dumped(old), {file: file.read_bytes() for file in old.glob("history/2/*")})
    assert Workspace(old).history().counts()["questions"] == 704


def test_no_upgrade_under_a_running_service(old):
    with FileLock(old / "serve.lock"), pytest.raises(WhoknowsError, match="stop it"):
        Workspace(old)


def test_an_old_backup_is_restored(tmp_path, whoknows):
    restored = whoknows("restore", BACKUP, "-w", tmp_path / "new", "--json")
    assert restored.json == {"questions": 704, "answers": 1031}
    assert "send = false" in (tmp_path / "new/whoknows.toml").read_text()


def test_the_earlier_defaults_in_the_settings_stay_and_are_pointed_out(old, caplog):
    before = (old / "whoknows.toml").read_text()
    with caplog.at_level("INFO", "whoknows"):
        Workspace(old)
    assert "defaults for per_question, most_per_question, min_probability, and" in caplog.text
    assert (old / "whoknows.toml").read_text() == before


def test_posts_dated_in_the_future_stay_and_are_pointed_out(old, caplog):
    with closing(sqlite3.connect(old / "workspace.db")) as connection, connection:
        connection.execute(
            """UPDATE journal SET record = json_set(record, '$.created_at', '2100-01-01')
            WHERE id = 'staff'"""
        )
    with caplog.at_level("INFO", "whoknows"):
        assert Workspace(old).get("question", "staff").created_at.year == 2100
    assert "Some questions are dated in the future (staff)" in caplog.text

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.store.traces import traces
from whoknows.api.routing.community import Community
from whoknows.data.history import History
from whoknows.data.posts import Answer, Comment, Deletion, Question
from whoknows.errors import WhoknowsError
from whoknows.store.bulk import tables
from whoknows.store.service.ledger import Invitation, Ledger
from whoknows.store.workspace import Workspace

NEW = Question(id="new", title="Héllo", tags=["a"], created_at="2025-01-02T03:04:05.678901")


def test_live_records_override_imported_ones(workspace):
    before = workspace.history().counts()
    edited = replace(workspace.get("question", "1"), title="Edited")
    assert workspace.put([NEW, edited, Deletion(kind="question", id="2")]) == 3
    reopened = Workspace(workspace.path)
    assert reopened.get_many("question", ["new", "1", "2"]) == {"new": NEW, "1": edited}
    titles = dict(reopened.history().questions.select("id", "title").collect().rows())
    assert (titles["1"], "2" in titles, len(titles)) == ("Edited", False, before["questions"])


def test_a_negative_id_that_arrives_live_is_a_bot(workspace):
    answer = Answer(id="by-system", question_id="1", author=-7, created_at="2025-01-02")
    assert workspace.put([answer, replace(NEW, author="a-7")]) == 2
    assert workspace.get("person", "-7").bot
    assert workspace.get("person", "a-7") is None


def test_a_repeat_changes_nothing(workspace):
    workspace.put([NEW])
    version = workspace.version()
    assert workspace.put([NEW]) == 0
    assert workspace.version() == version


def test_one_bad_record_stores_none(workspace):
    with pytest.raises(WhoknowsError, match="id of its question"):
        workspace.put([NEW, Answer(id="a", question_id="", created_at="2025-01-03")])
    assert workspace.get("question", "new") is None


def test_a_missing_damaged_or_newer_workspace_is_refused(workspace, tmp_path):
    with pytest.raises(WhoknowsError, match="no workspace"):
        Workspace(tmp_path / "absent")
    (tmp_path / "workspace.db").write_text("not a database" * 100)
    with pytest.raises(WhoknowsError, match="Cannot open"):
        Workspace(tmp_path)
    workspace.database.set("format", 3)
    with pytest.raises(WhoknowsError, match="upgrade"):
        Workspace(workspace.path)


@pytest.fixture
def posts(tmp_path):
    file = tmp_path / "posts.csv"
    file.write_text(
        "id,question_id,author,created_at,title\n1,,5,2024-03-01,T\n2,1,7,2024-03-02,\n"
    )
    return file


def test_a_folder_that_holds_other_things_is_refused_and_left_alone(posts, tmp_path, whoknows):
    (tmp_path / "history").mkdir()
    before = sorted(tmp_path.rglob("*")), tmp_path.stat().st_mode
    assert (
        "holds other things (history, posts.csv)" in whoknows("import", posts, "-w", tmp_path).err
    )
    assert (sorted(tmp_path.rglob("*")), tmp_path.stat().st_mode) == before


def test_only_what_whoknows_made_is_ever_deleted(workspace, posts, whoknows):
    names = ("history/old/a.txt", "history/1/a.txt", "staging/a", "cache/a/b", "models/a/b.npy")
    for name in names:
        (workspace.path / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace.path / name).write_text("mine")
    workspace.put([Deletion(kind="question", id="1")])
    assert whoknows("forget", workspace.bulk().authors()[0], "-w", workspace.path).status == 0
    assert [(workspace.path / name).read_text() for name in names] == ["mine"] * 5


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
def test_a_folder_made_beforehand_becomes_private(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "whoknows.toml").touch()
    (tmp_path / "cache/responders").mkdir(parents=True)
    workspace = Workspace(tmp_path, create=True)
    modes = [path.stat().st_mode & 0o777 for path in (tmp_path, workspace.database.path)]
    assert modes == [0o700, 0o600]


@pytest.mark.parametrize("ending", ["pass", "del workspace"])
def test_after_a_clean_exit_the_database_file_holds_everything(tmp_path, ending):
    script = (
        "import gc, sys\n"
        "from whoknows.store.workspace import Question, Workspace\n"
        "workspace = Workspace(sys.argv[1], create=True)\n"
        "workspace.put([Question(id=1, created_at='2024-03-01')])\n"
        f"{ending}\n"
        "gc.freeze()"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert not (tmp_path / "workspace.db-wal").exists()
    assert Workspace(tmp_path).get("question", "1")


@pytest.mark.parametrize("loss", ["missing", "empty", "older"])
def test_a_lost_database_is_named_and_the_history_left_alone(posts, tmp_path, whoknows, loss):
    first, copy = Workspace(tmp_path / "first", create=True), tmp_path / "copy"
    older = first.database.path.read_bytes()
    whoknows("import", posts, "-w", first.path)
    shutil.copytree(first.path, copy, ignore=shutil.ignore_patterns("workspace.db*"))
    if loss != "missing":
        (copy / "workspace.db").write_bytes(older if loss == "older" else b"")
    before = {file: file.read_bytes() for file in copy.rglob("*.parquet")}
    for command in (["status"], ["import", posts]):
        assert "restore a backup" in whoknows(*command, "-w", copy).err
    assert before == {file: file.read_bytes() for file in copy.rglob("*.parquet")} != {}


@pytest.mark.parametrize("damage", ["flipped", "cut", "missing"])
def test_a_damaged_table_is_named(workspace, whoknows, damage):
    file = workspace.tables.folders.file(1, "answers")
    whole = file.read_bytes()
    file.unlink()
    if damage != "missing":
        file.write_bytes(whole[:99] + bytes([whole[99] ^ 1]) + whole[100:] * (damage == "flipped"))
    outcome = whoknows("route", "--title", "Why?", "-w", workspace.path)
    assert (outcome.status, f"{file} is " in outcome.err) == (1, True)


THREAD = [
    Question(id="q", author="a", created_at="2025-01-01", title="zqtitle", body="zqbody"),
    Answer(id="a", question_id="q", author="b", created_at="2025-01-02", body="zqanswer"),
    Comment(id="c", question_id="q", author="b", created_at="2025-01-02", body="zqcomment"),
]
WORDS = ("zqtitle", "zqbody", "zqanswer", "zqcomment")


@pytest.fixture(params=["imported", "live"])
def with_thread(request, tmp_path):
    workspace = Workspace(tmp_path, create=True)
    if request.param == "live":
        workspace.put(THREAD)
    else:
        with workspace.staging():
            workspace.publish(History.from_records(THREAD))
    quoting = Invitation(
        question="x", person="b", created_at=1, state="sent", reasons=("zqtitle",), cited=("q",)
    )
    Ledger(workspace.database).add(quoting)
    return workspace


def test_deleted_text_leaves_the_disk(with_thread):
    Community(with_thread.path).route("Anything")
    assert traces(with_thread.path, *WORDS) == set(WORDS)
    held = with_thread.history()
    with_thread.put([Deletion(kind="comment", id="c")])
    assert traces(with_thread.path, *WORDS) == set(WORDS[:3])
    with_thread.put([Deletion(kind="question", id="q")])
    assert traces(with_thread.path, *WORDS) == set()
    assert held.counts()["questions"] == 1


def test_a_deletion_is_final_unless_the_site_shows_the_post_again(with_thread):
    with_thread.put([Deletion(kind="question", id="q")])
    with_thread.put(THREAD)
    assert {post.body for post in with_thread.threads(["q"])} == {None}
    assert with_thread.get("question", "q") is None
    with_thread.put(THREAD, revive=True)
    assert set(with_thread.threads(["q"])) == set(THREAD)


def test_a_restricted_title_leaves_the_stored_reasons(with_thread):
    with_thread.put([replace(THREAD[0], visibility="staff")])
    assert "zqtitle" not in Ledger(with_thread.database).invitations()[0].reasons


def test_a_service_purges_large_tables_later(workspace, monkeypatch):
    monkeypatch.setattr(tables, "_QUICK_BYTES", 0)
    version = workspace.version()
    with workspace.deferring_purges():
        workspace.put([Deletion(kind="question", id="1")])
        assert "1" in workspace.bulk().questions.collect()["id"]
    assert "1" not in workspace.bulk().questions.collect()["id"]
    assert workspace.version().generation == version.generation


def test_only_questions_that_exist_and_are_unrestricted_are_public(tmp_path):
    def question(key, visibility="public"):
        return Question(id=key, created_at="2024-01-01", visibility=visibility)

    workspace = Workspace(tmp_path / "w", create=True)
    imported = [question("open"), question("hidden", "staff"), question("moved"), question("gone")]
    with workspace.staging():
        workspace.publish(History.from_records(imported))
    workspace.put(
        [question("live"), question("moved", "staff"), Deletion(kind="question", id="gone")]
    )
    asked = ["open", "hidden", "moved", "gone", "live", "unknown"]
    assert workspace.public_questions(asked) == {"open", "live"}

import errno
import signal
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

from tests.sources.dump_files import POSTS, answer, day, question, stored, write_dump
from whoknows.api.operating.importing import import_posts
from whoknows.data.history import History
from whoknows.data.posts import Answer, Comment, Deletion, Question
from whoknows.errors import WhoknowsError
from whoknows.store.importing import spool
from whoknows.store.workspace import Workspace

SOON = f"{datetime.now(UTC) + timedelta(hours=1):%Y-%m-%dT%H:%M:%S}"
NEWER = [question(1, Title="Edited"), answer(2, 1, Score=9), POSTS[2], answer(5, 3, 9)]


@pytest.fixture(params=["one part", "many parts"])
def load(request, tmp_path, tmp_path_factory, monkeypatch):
    """Imports rows into `tmp_path`, as a dump or as a table."""
    if request.param == "many parts":
        monkeypatch.setattr(spool, "PART_ROWS", 1)
        monkeypatch.setattr(spool, "PARTS_IN_MEMORY", 0)
        monkeypatch.setattr(spool, "PART_BYTES", 1)

    def load(rows, table=False, **options):
        source = pl.DataFrame(rows) if table else write_dump(tmp_path_factory.mktemp("dump"), rows)
        return import_posts(source, workspace=tmp_path, **options)

    return load


def test_a_repeat_publishes_nothing(load, tmp_path):
    load(POSTS)
    assert not load(POSTS[::-1]).changed
    assert Workspace(tmp_path).version().generation == 1


@pytest.mark.parametrize("order", [(POSTS, NEWER), (NEWER, POSTS), (POSTS, NEWER, POSTS)])
def test_the_newer_dump_stands_in_any_order(load, tmp_path, order):
    for rows in order:
        load(rows)
    first = stored(tmp_path, "questions")["1"]
    assert (first["title"], first["accepted_id"]) == ("Edited", None)
    assert {id: row["score"] for id, row in stored(tmp_path, "answers").items()} == {"2": 9, "5": 1}


def test_an_older_export_wins_only_on_request(load, tmp_path):
    load(NEWER)
    assert load(POSTS[:2], table=True).skipped == {"older than the stored copy": 2}
    load(POSTS[:2], table=True, overwrite=True)
    assert stored(tmp_path, "questions")["1"]["title"] == "Title 1"


def test_a_piece_of_a_dump_deletes_nothing(load):
    load(POSTS)
    assert load([question(6, 8), answer(7, 6, 9)]).answers == 3


def test_a_small_piece_of_a_dump_deletes_nothing_from_any_table(load):
    load([*POSTS, answer(5, 3, 4), answer(6, 3, 4)])
    assert load([POSTS[0], answer(7, 1, 9)]).questions == 2


def test_a_table_deletes_only_what_it_marks(load, tmp_path):
    load(POSTS)
    load([answer(2, 1, DeletionDate=day(8)), answer(5, 3, 9)], table=True)
    assert stored(tmp_path, "answers").keys() == {"4", "5"}


def test_columns_that_a_table_lacks_are_kept(load, tmp_path):
    load([question(1, visibility="staff", AcceptedAnswerId=2), POSTS[1]], table=True)
    load([{"Id": 1, "CreationDate": day(1), "Title": "Edited"}], table=True)
    row = stored(tmp_path, "questions")["1"]
    kept = [row[name] for name in ("title", "visibility", "author", "accepted_id", "body", "tags")]
    assert kept == ["Edited", "staff", "5", "2", "Why?", ["a", "b"]]


def test_the_last_of_a_repeated_id_stands(load, tmp_path):
    assert load([*POSTS, answer(2, 1, Score=4)]).skipped == {"repeated id": 1}
    assert stored(tmp_path, "answers")["2"]["score"] == 4


def test_another_community_is_refused(load, tmp_path):
    load(POSTS, site="tea.example")
    other = [question(1, 20), answer(2, 1, 21)]
    for rows, site, cause in [
        (POSTS, "coffee.example", "from coffee.example"),
        (other, None, "belong to other posts"),
        (POSTS + other, None, "same id"),
    ]:
        with pytest.raises(WhoknowsError, match=cause):
            load(rows, site=site)
    assert Workspace(tmp_path).version().generation == 1


def test_another_community_with_other_ids_is_known_by_its_tags(workspace, history):
    other = history.questions.with_columns(id="x" + pl.col("id"), tags=pl.lit(["tea"]))
    with pytest.raises(WhoknowsError, match="few tags"):
        import_posts(History.of(other), workspace=workspace.path)


def test_a_shuffled_update_over_many_parts(history, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "PART_ROWS", 800)
    monkeypatch.setattr(spool, "PART_BYTES", 1)
    answers = history.answers.collect()
    import_posts(replace(history, answers=answers.head(2000).lazy()), workspace=tmp_path)
    edited = answers.with_columns(pl.col("score") + 1).sample(fraction=1, shuffle=True, seed=0)
    import_posts(replace(history, answers=edited.lazy()), workspace=tmp_path)
    assert Workspace(tmp_path).history().answers.sort("id").collect().equals(edited.sort("id"))


def test_live_posts_give_way_only_to_an_export_made_after_them(load, tmp_path):
    workspace = Workspace(tmp_path, create=True)
    workspace.put([Answer(id="2", question_id="1", author="7", created_at=day(2), score=50)])
    load(POSTS)
    assert stored(tmp_path, "answers")["2"]["score"] == 50
    load([question(1, LastActivityDate=SOON), *POSTS[1:]])
    assert stored(tmp_path, "answers")["2"]["score"] == 1


def test_a_forgotten_person_stays_out(load, tmp_path):
    Workspace(tmp_path, create=True).forgotten.add("7")
    load(POSTS)
    assert stored(tmp_path, "answers")["2"]["author"] is None
    assert not load(POSTS).changed


def test_a_full_disk_loses_nothing(load, tmp_path, monkeypatch):
    def full(self, path, **options):
        Path(path).write_bytes(b"PAR1")
        raise OSError(errno.ENOSPC, "No space left on device")

    load(POSTS)
    with monkeypatch.context() as patch:
        patch.setattr(pl.LazyFrame, "sink_parquet", full)
        with pytest.raises(WhoknowsError, match=r"changed nothing: .*No space"):
            load(NEWER)
    assert stored(tmp_path, "answers").keys() == {"2", "4"}
    assert load(NEWER).changed


def test_a_kill_inside_the_last_transaction_loses_nothing(tmp_path):
    import_posts(pl.DataFrame(POSTS), workspace=tmp_path)
    pl.DataFrame(NEWER).write_csv(tmp_path / "newer.csv")
    script = (
        "import os, sys\n"
        "from whoknows.data.history import History\n"
        "from whoknows.data.posts import Answer\n"
        "from whoknows.store.importing.merging import Source, Workspace, merge\n"
        "part = History.from_records([Answer(id=9, question_id=1, created_at='2024-04-01')])\n"
        "merge(Workspace(sys.argv[1]), [Source('s', [part])], also=lambda: os.kill(os.getpid(), 9))"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -signal.SIGKILL
    assert stored(tmp_path, "answers").keys() == {"2", "4"}
    assert import_posts(tmp_path / "newer.csv", workspace=tmp_path).answers == 3


def visibility(folder, id="1"):
    return stored(folder, "questions")[id]["visibility"]


@pytest.mark.parametrize("marked_first", [True, False])
def test_no_export_revives_a_post_that_one_marked_deleted(load, tmp_path, marked_first):
    marked = [*POSTS[:3], answer(4, 3, 4, DeletionDate=day(5))]
    for rows in (marked, POSTS) if marked_first else (POSTS, marked, POSTS):
        imported = load(rows, table=True)
    assert (stored(tmp_path, "answers").keys(), imported.changed) == ({"2"}, False)
    assert imported.skipped == {"deleted since": 1}
    load(POSTS, table=True, overwrite=True)
    assert stored(tmp_path, "answers").keys() == {"2", "4"}


def test_no_export_revives_a_post_that_was_deleted_live(load, tmp_path):
    load(POSTS)
    Workspace(tmp_path).put([Deletion(kind="question", id="3")])
    load([question(1, LastActivityDate=SOON), *POSTS[1:]])
    assert stored(tmp_path, "questions").keys() == {"1"}
    assert stored(tmp_path, "answers")["4"]["body"] is None


def test_an_export_of_any_age_deletes_and_restricts_live_posts(load, tmp_path):
    workspace = Workspace(tmp_path, create=True)
    workspace.put(Question(id=id, author=5, created_at=day(1)) for id in "12")
    rows = [question(1, visibility="staff"), question(2, DeletionDate=day(2))]
    assert load(rows, table=True).removed == {"questions": 1}
    assert (stored(tmp_path, "questions").keys(), visibility(tmp_path)) == ({"1"}, "staff")
    workspace.put([replace(workspace.get("question", "1"), visibility="public")])
    assert not load(rows, table=True).changed
    assert visibility(tmp_path) == "public"


def test_only_a_later_export_that_says_so_lifts_a_restriction(load, tmp_path):
    def export(said, *more):
        load([question(1, visibility=said), question(3, 3, visibility="public"), *more], table=True)
        return visibility(tmp_path)

    assert [export(said) for said in ("public", "staff", "public")] == ["public", "staff", "staff"]
    assert Workspace(tmp_path).removals() == 1
    assert export(None, question(5, 5)) == "staff"
    assert export("public", question(6, 6)) == "public"
    assert export("staff") == "public"


def test_a_later_export_that_lacks_columns_keeps_a_live_post_s(load, tmp_path):
    live = Question(
        id=1, created_at=day(1), title="T", body="B", tags=["a"], accepted_id=2, visibility="staff"
    )
    workspace = Workspace(tmp_path, create=True)
    workspace.put([live])
    row = {"Id": 1, "PostTypeId": 1, "CreationDate": day(1), "LastActivityDate": SOON, "closed": 1}
    load([row], table=True)
    assert workspace.journal.get("question", "1") is None
    assert workspace.get("question", "1") == replace(live, closed=True)


def hundred(numbers):
    return [question(n, CreationDate=f"2024-03-01T{n // 60:02}:{n % 60:02}:00") for n in numbers]


@pytest.mark.parametrize(
    "piece",
    [
        range(45, 101),
        range(5, 102),
        range(1, 56),
        range(1, 102, 2),
        [n for n in range(1, 101) if n % 7],
    ],
)
def test_a_piece_or_a_sample_of_a_dump_removes_nothing(load, piece):
    load(hundred(range(1, 101)))
    imported = load(hundred(piece))
    assert (imported.questions, imported.removed) == (max(100, *piece), {})


def test_a_whole_dump_after_its_last_piece_adds_the_rest(load):
    load(hundred(range(5, 102)))
    assert load(hundred(range(1, 101))).questions == 101


def test_a_later_dump_says_how_many_it_removed(load, caplog):
    load(hundred(range(1, 101)))
    with caplog.at_level("INFO"):
        assert load(hundred(n for n in range(1, 102) if n % 7)).removed == {"questions": 14}
    assert "Removed 14 questions" in caplog.text


def test_a_row_from_the_future_is_left_out_and_ages_nothing(load, tmp_path):
    imported = load([*POSTS, answer(9, 1, CreationDate="2100-01-01T00:00:00")], table=True)
    assert (imported.answers, imported.skipped) == (2, {"dated in the future": 1})
    load(NEWER, table=True)
    assert stored(tmp_path, "questions")["1"]["title"] == "Edited"


def test_comments_and_replies_text_are_merged_like_the_rest(tmp_path):
    def load(body, *more):
        posts = [
            Question(id=1, created_at=day(1), paths=["a.c"] * (body is not None)),
            Comment(id=1, question_id=1, author=-1, created_at=day(2), body=body, mentions=[body]),
        ]
        import_posts(History.from_records([*posts, *more]), workspace=tmp_path)

    load("first")
    load(None, Answer(id=1, question_id=1, created_at=day(3)))
    comment = stored(tmp_path, "comments")["1"]
    assert (comment["body"], comment["mentions"]) == ("first", ["first"])
    assert stored(tmp_path, "questions")["1"]["paths"] == ["a.c"]
    assert stored(tmp_path, "people")["-1"]["bot"]

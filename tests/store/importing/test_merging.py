import errno
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

from tests.sources.dump_files import POSTS, answer, day, question, stored, write_dump
from whoknows.api.operating.importing import import_posts
from whoknows.data.history import History
from whoknows.data.posts import Answer
from whoknows.errors import WhoknowsError
from whoknows.store.importing import spool
from whoknows.store.workspace import Workspace

NEWER = [question(1, Title="Edited"), answer(2, 1, Score=9), POSTS[2], answer(5, 3, 9)]


@pytest.fixture(params=["one part", "many parts"])
def load(request, tmp_path, monkeypatch):
    """Imports rows into `tmp_path`, as a dump or as a table."""
    if request.param == "many parts":
        monkeypatch.setattr(spool, "PART_ROWS", 1)
        monkeypatch.setattr(spool, "PART_BYTES", 1)

    def load(rows, table=False, **options):
        source = pl.DataFrame(rows) if table else write_dump(tmp_path / "dump", rows)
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
    load([question(1, LastActivityDate="2199-01-01T00:00:00"), *POSTS[1:]])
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
        "from whoknows.api.operating.importing import Workspace, catalogue, merge\n"
        "sources = catalogue.open_sources([sys.argv[1] + '/newer.csv'], None, None, {})\n"
        "merge(Workspace(sys.argv[1]), sources, also=lambda: os.kill(os.getpid(), 9))"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -signal.SIGKILL
    assert stored(tmp_path, "answers").keys() == {"2", "4"}
    assert import_posts(tmp_path / "newer.csv", workspace=tmp_path).answers == 3

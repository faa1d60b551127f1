import shutil
from datetime import UTC, datetime

import py7zr
import pytest

from tests.sources.dump_files import POSTS, answer, day, question, stored, write_dump
from whoknows.api.operating.importing import import_posts
from whoknows.data.timeline import Timeline
from whoknows.data.times import micros
from whoknows.errors import WhoknowsError
from whoknows.sources.io import streams
from whoknows.store.workspace import Workspace

USERS = [{"Id": 7, "DisplayName": "Ada", "Location": "Nowhere"}]


def vote(post, kind, on):
    return {"PostId": post, "VoteTypeId": kind, "CreationDate": f"2024-03-{on:02}T00:00:00.000"}


def test_the_oddities_of_real_dumps(tmp_path):
    posts = [
        answer(2, 1),
        question(1, Tags="|a|b|", ClosedDate=day(9), AcceptedAnswerId=2),
        question(3, 3, AcceptedAnswerId=2),
        answer(4, 3, 4, OwnerUserId=None, OwnerDisplayName="Gone"),
        answer(5, 3, 4, OwnerUserId=-1),
        answer(6, 3, 1, OwnerUserId=8),
        answer(7, 99, OwnerUserId=9),
        answer(8, 1, DeletionDate=day(5)),
        question(9, PostTypeId=4),
        question(10, PostTypeId=6),
        question(11, CreationDate=None),
        question(1000000001),
        answer(1000000010, 1000000001),
    ]
    dump = write_dump(tmp_path / "tea.stackexchange.com", posts)
    result = import_posts(dump, workspace=tmp_path / "w")
    assert (result.questions, result.answers) == (2, 5)
    once = dict.fromkeys(["deleted", "tag wiki", "other post type", "no date"], 1)
    assert result.skipped == once | {"fabricated": 2}
    assert list(result.unused.values()) == [1, 1, 1]
    first, second = (stored(tmp_path / "w", "questions")[id] for id in "13")
    assert first["tags"] == second["tags"] == ["a", "b"]
    assert (first["closed"], second["closed"], first["body"]) == (True, False, "Why?")
    assert first["url"] == "https://tea.stackexchange.com/q/1"
    timeline = Timeline.of(Workspace(tmp_path / "w").history())
    assert len(timeline.people) == 2
    assert timeline.answerer.tolist() == [1, -1, -1]
    assert timeline.accepted.tolist() == [0, -1]


def test_votes_and_marks_become_visible_at_the_end_of_their_day(tmp_path):
    posts = [*POSTS[:2], question(3, 3, AcceptedAnswerId=4), POSTS[3]]
    votes = [vote(2, 1, 6), vote(2, 2, 2), vote(1, 2, 2), vote(4, 3, 20), vote(4, 5, 8)]
    dump = write_dump(tmp_path / "d", posts, votes=votes, users=USERS)
    import_posts(dump, workspace=tmp_path / "w")
    history = Workspace(tmp_path / "w").history()
    assert history.votes.sort("at").collect().rows() == [
        ("2", datetime(2024, 3, 3, tzinfo=UTC), 1),
        ("4", datetime(2024, 3, 21, tzinfo=UTC), -1),
    ]
    # The second mark has no vote, so it is seen only when the votes end.
    assert Timeline.of(history).accepted_at.tolist() == [micros("2024-03-07"), micros("2024-03-21")]
    assert history.people.collect().rows() == [("7", None, "Ada", False)]
    assert not import_posts(dump, workspace=tmp_path / "w").changed


def pack(tmp_path, codec):
    dump = write_dump(tmp_path / "d", users=USERS, comments=[{"Id": 1}])
    with py7zr.SevenZipFile(tmp_path / "d.7z", "w", filters=[{"id": codec}]) as archive:
        archive.writeall(dump, "site")
    return tmp_path / "d.7z"


@pytest.mark.parametrize("codec", [py7zr.FILTER_BZIP2, py7zr.FILTER_LZMA2, py7zr.FILTER_COPY, None])
def test_an_archive_gives_what_its_folder_gives(codec, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 300)
    monkeypatch.setattr(streams, "SMALL_CHUNK_BYTES", 300)
    archive = pack(tmp_path, py7zr.FILTER_COPY if codec is None else codec)
    if codec is None:
        archive = shutil.make_archive(tmp_path / "d", "zip", tmp_path / "d")
    assert import_posts(archive, workspace=tmp_path / "w").answers == 2
    assert stored(tmp_path / "w", "people")["7"]["name"] == "Ada"
    assert not import_posts(tmp_path / "d", workspace=tmp_path / "w").changed


@pytest.mark.parametrize("codec", [py7zr.FILTER_BZIP2, py7zr.FILTER_LZMA2])
def test_a_damaged_archive_is_named(codec, tmp_path):
    archive = pack(tmp_path, codec)
    whole = archive.read_bytes()
    for damaged in (whole[:-20], whole[:150] + bytes(8) + whole[158:]):
        archive.write_bytes(damaged)
        with pytest.raises(WhoknowsError, match=r"d\.7z.*corrupt"):
            import_posts(archive, workspace=tmp_path / "w")


def test_an_archive_that_expands_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "EXPANSION_ALLOWANCE", 0)
    monkeypatch.setattr(streams, "MAX_EXPANSION", 1)
    with pytest.raises(WhoknowsError, match="expands"):
        import_posts(pack(tmp_path, py7zr.FILTER_BZIP2), workspace=tmp_path / "w")

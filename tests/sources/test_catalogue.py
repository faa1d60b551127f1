import shutil
import tarfile
import zipfile

import py7zr
import pytest

from tests.sources.dump_files import POSTS, day, write_dump
from whoknows.errors import WhoknowsError
from whoknows.sources.formats import dumps
from whoknows.sources.io import streams, unpacking
from whoknows.store.workspace import Workspace


@pytest.fixture
def tables(files):
    files.write("Questions.csv", "Id,OwnerUserId,CreationDate,Title\n1,5,D1,Moss\n")
    files.write("Answers.csv", "Id,OwnerUserId,CreationDate,ParentId,Mood\n2,7,D2,1,glad\n")
    files.write("Tags.csv", "Id,Tag\n1,Lawn\n")
    files.write("README.md", "About")
    files.write("prices.csv", "plant,price\nrose,3\n")
    return files


def pack(folder, kind):
    if kind != "7z":
        return shutil.make_archive(folder.with_name("export"), kind, folder.parent, folder.name)
    with py7zr.SevenZipFile(folder.with_name("export.7z"), "w") as archive:
        archive.writeall(folder, folder.name)
    return folder.with_name("export.7z")


@pytest.mark.parametrize("kind", [None, "zip", "gztar", "tar", "7z"])
def test_an_archive_reads_as_its_folder_and_says_what_it_used(kind, tables, caplog):
    given = pack(tables.folder, kind) if kind else tables.folder
    tables.load(given)
    assert tables.stored("questions", "tags") == {"1": ["lawn"]}
    assert tables.stored("answers", "author") == {"2": "7"}
    inside = f"{given}/in" if kind else given
    for said in (
        f"Read {inside}/Answers.csv as answers, from Id, OwnerUserId, CreationDate, ParentId; "
        "not used: Mood.",
        f"Not read: {inside}/README.md (it is not a table).",
        f"Not read: {inside}/prices.csv (it holds no posts",
    ):
        assert said in caplog.text


@pytest.mark.parametrize("name", ["notes.txt", "prices.csv", "deep/down/state.json"])
def test_a_folder_of_something_else_is_refused(name, files):
    files.write(name, {"a": 1} if "json" in name else "plant,price\nrose,3\n")
    with pytest.raises(WhoknowsError, match="holds no"):
        files.load()
    assert not files.workspace.exists()


def test_a_faulty_table_in_a_folder_is_not_passed_over(tables):
    tables.write("Answers.csv", "Id,OwnerUserId,Written,ParentId\n2,7,D2,1\n")
    with pytest.raises(WhoknowsError, match=r"Answers\.csv has no CreationDate column"):
        tables.load()


@pytest.mark.parametrize("listed", [False, True])
def test_a_dump_split_into_archives(listed, files, tmp_path, caplog):
    votes = [{"PostId": 2, "VoteTypeId": 2, "CreationDate": day(3)}]
    users, tags = [{"Id": 7, "DisplayName": "Ada"}], [{"Id": 1}]
    dump = write_dump(tmp_path / "d", POSTS, users=users, votes=votes, tags=tags, badges=tags)
    for xml in dump.iterdir():
        with py7zr.SevenZipFile(files.folder / f"stackoverflow.com-{xml.stem}.7z", "w") as archive:
            archive.write(xml, xml.name)
    assert files.load(*sorted(files.folder.iterdir()) if listed else ()).answers == 2
    assert files.stored("people", "name") == {"7": "Ada"}
    assert files.stored("questions", "url")["1"] == "https://stackoverflow.com/q/1"
    assert len(Workspace(files.workspace).history().votes.collect()) == 1
    assert "stackoverflow.com-Tags.7z (nothing in it is used)" in caplog.text


def test_a_renamed_site_goes_by_its_present_name(files):
    files.load(write_dump(files.folder / "beer.stackexchange.com"))
    assert Workspace(files.workspace).site == "alcohol.stackexchange.com"
    assert dumps.dump_name("alcohol.meta.stackexchange.com") == "beer.meta.stackexchange.com"
    assert dumps.current_name("beer.example.org") == "beer.example.org"


def test_an_archive_writes_only_inside_its_folder(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        for member in (link, *map(tarfile.TarInfo, ["../up", f"{tmp_path}/top", "link/x"])):
            archive.addfile(member)
    unpacking.unpack(tmp_path / "a.tar", tmp_path / "out")
    assert {path.name for path in tmp_path.iterdir()} == {"a.tar", "out"}
    assert (tmp_path / "out" / "up").is_file()


def test_an_archive_of_tables_may_expand_only_so_far(files, monkeypatch):
    monkeypatch.setattr(streams, "EXPANSION_ALLOWANCE", 1000)
    with zipfile.ZipFile(files.folder / "a.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("t.csv", "a,b\n" * 100_000)
    with pytest.raises(WhoknowsError, match=r"a\.zip expands to more than"):
        files.load()


@pytest.mark.parametrize("kind", ["zip", "gztar", "7z"])
def test_a_cut_archive_is_named(kind, tables, tmp_path):
    path = tmp_path / pack(tables.folder, kind)
    path.write_bytes(path.read_bytes()[:-90])
    with pytest.raises(WhoknowsError, match=r"export\..* is cut short"):
        tables.load(path)

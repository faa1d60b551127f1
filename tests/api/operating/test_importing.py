import polars as pl
import pytest

from tests.sources.dump_files import POSTS
from whoknows.api.operating import importing
from whoknows.errors import WhoknowsError
from whoknows.store.workspace import Workspace


def interrupt(monkeypatch, folder, meanwhile=lambda workspace: None):
    def merge(workspace, sources, overwrite):
        meanwhile(workspace)
        raise KeyboardInterrupt

    monkeypatch.setattr(importing, "merge", merge)
    with pytest.raises(KeyboardInterrupt):
        importing.import_posts(pl.DataFrame(POSTS), workspace=folder)


def test_a_missing_file_leaves_no_workspace(tmp_path):
    with pytest.raises(WhoknowsError, match="no file or folder"):
        importing.import_posts(tmp_path / "posts.csv", workspace=tmp_path / "w")
    assert not list(tmp_path.iterdir())


def test_an_interrupted_first_import_leaves_a_folder_as_it_was(tmp_path, monkeypatch):
    (tmp_path / "whoknows.toml").write_text("mine")
    interrupt(monkeypatch, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["whoknows.toml"]


def test_a_workspace_that_was_there_stays(tmp_path, monkeypatch):
    Workspace(tmp_path, create=True).database.connection.close()
    interrupt(monkeypatch, tmp_path)
    assert Workspace(tmp_path).version() == (0, 0)


def test_what_another_command_stored_meanwhile_stays(tmp_path, monkeypatch):
    interrupt(monkeypatch, tmp_path / "w", lambda workspace: workspace.forgotten.add("7"))
    assert "7" in Workspace(tmp_path / "w").forgotten


def test_a_workspace_that_another_command_has_open_stays(tmp_path, monkeypatch):
    others = []
    interrupt(monkeypatch, tmp_path / "w", lambda ours: others.append(Workspace(ours.path)))
    others[0].forgotten.add("7")
    assert "7" in Workspace(tmp_path / "w").forgotten

import pytest

from whoknows.errors import WhoknowsError
from whoknows.store.layout import check_output
from whoknows.store.workspace import Workspace


@pytest.mark.parametrize(
    "name", ["workspace.db", "workspace.db-wal", "Whoknows.toml", "history/1/x.csv", "a/../token"]
)
def test_no_output_lands_among_a_workspace_s_files(tmp_path, name):
    Workspace(tmp_path / "ws", create=True)
    (tmp_path / "link").symlink_to(tmp_path / "ws")
    for folder in ("ws", "link"):
        with pytest.raises(WhoknowsError, match="among the files of the workspace"):
            check_output(tmp_path / folder / name)
    assert check_output(tmp_path / name) == tmp_path / name


def test_an_output_is_neither_an_input_nor_of_the_wrong_kind(tmp_path):
    (posts := tmp_path / "posts.csv").touch()
    with pytest.raises(WhoknowsError, match="is an input"):
        check_output(posts, None, posts)
    with pytest.raises(WhoknowsError, match="name a file"):
        check_output(tmp_path)
    with pytest.raises(WhoknowsError, match="name a folder"):
        check_output(posts, folder=True)

import zipfile

import pytest

from tests.store.traces import traces
from whoknows.api.operating.backups import backup, restore
from whoknows.data.posts import Question
from whoknows.dispatch.settings.file import read_settings
from whoknows.errors import WhoknowsError
from whoknows.store import backups
from whoknows.store.service.ledger import Invitation, Ledger
from whoknows.store.workspace import Workspace

SENDING = """[delivery]
send = true  # since March
channels = ["webhook"]
[webhook]
url = "https://hooks.example/invite"
"""


def spoiled(content, name):
    """A page of the database overwritten, or one bit of any other file."""
    if name.endswith(".db"):
        return content[:8192] + b"\xff" * 4096 + content[12288:]
    return content[:150] + bytes([content[150] ^ 1]) + content[151:]


@pytest.fixture
def tuned(workspace, whoknows):
    whoknows("train", "--model", "recent", "-w", workspace.path)
    workspace.database.close()
    return workspace


@pytest.mark.parametrize("name", ["workspace.db", "answers.parquet", "answers.npy"])
def test_damage_stops_a_backup_and_a_restore(tuned, tmp_path, name):
    backup(tmp_path / "good.zip", workspace=tuned.path)
    with (
        zipfile.ZipFile(tmp_path / "good.zip") as good,
        zipfile.ZipFile(tmp_path / "bad.zip", "w") as bad,
    ):
        for member in good.namelist():
            content = good.read(member)
            bad.writestr(member, spoiled(content, name) if member.endswith(name) else content)
        bad.close()
    with zipfile.ZipFile(tmp_path / "bad.zip") as bad:
        bad.extractall(tmp_path / "damaged")
    with pytest.raises(WhoknowsError, match=r"damaged|malformed"):
        restore(tmp_path / "bad.zip", workspace=tmp_path / "restored")
    with pytest.raises(WhoknowsError, match=r"is damaged|malformed"):
        backup(tmp_path / "never.zip", workspace=tmp_path / "damaged")
    assert not (tmp_path / "restored").exists() and not (tmp_path / "never.zip").exists()


def test_a_backup_inside_the_workspace_stays_out_of_the_next(workspace):
    for name in ("first.zip", "second.zip"):
        backup(workspace.path / name, workspace=workspace.path)
    with zipfile.ZipFile(workspace.path / "second.zip") as archive:
        assert "first.zip" not in archive.namelist()
    with pytest.raises(WhoknowsError, match="among the files"):
        backup(workspace.path / "history/third.zip", workspace=workspace.path)


@pytest.mark.parametrize("mistake", ["", "[broken\n"])
def test_a_restored_workspace_sends_nothing(workspace, tmp_path, mistake):
    (workspace.path / "whoknows.toml").write_text(SENDING + mistake)
    for person, state in {"a": "queued", "b": "sending"}.items():
        Ledger(workspace.database).add(
            Invitation(question="1", person=person, created_at=1, state=state)
        )
    backup(tmp_path / "b.zip", workspace=workspace.path)
    restore(tmp_path / "b.zip", workspace=tmp_path / "new")
    assert Ledger(Workspace(tmp_path / "new").database).counts() == {
        "cancelled": 1,
        "unconfirmed": 1,
    }
    settings = tmp_path / "new/whoknows.toml"
    if mistake:
        assert settings.read_text().startswith("Restored from a backup")
    else:
        assert not read_settings(tmp_path / "new").delivery.send
        assert settings.read_text() == SENDING.replace("true", "false")


def test_a_restore_unpacks_within_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(backups, "_SMALL_BYTES", 1_000)
    for method in (zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2):
        with zipfile.ZipFile(tmp_path / "bomb.zip", "w", method) as archive:
            archive.writestr("workspace.db", bytes(1_000_000))
        with pytest.raises(WhoknowsError, match="not a whoknows backup"):
            restore(tmp_path / "bomb.zip", workspace=tmp_path / "new")
    assert [path.name for path in tmp_path.iterdir()] == ["bomb.zip"]


def test_a_backup_of_repetitive_text_is_not_taken_for_a_bomb(tmp_path, monkeypatch):
    monkeypatch.setattr(backups, "_SMALL_BYTES", 1_000)
    workspace = Workspace(tmp_path / "ws", create=True)
    workspace.put([Question(id=1, created_at="2024-03-01", body="zq" * 400_000)])
    backup(tmp_path / "b.zip", workspace=workspace.path)
    restore(tmp_path / "b.zip", workspace=tmp_path / "new")
    assert traces(tmp_path / "new", "zqzq")

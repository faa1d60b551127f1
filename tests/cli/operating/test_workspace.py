from whoknows.data.posts import Question
from whoknows.store.workspace import Workspace


def test_a_backup_restores_posts_settings_and_models(whoknows, workspace, tmp_path):
    workspace.put([Question(id="new", title="Kept", created_at="2025-01-02")])
    for command in (["init"], ["train", "--model", "recent"]):
        assert whoknows(*command, "-w", workspace.path).status == 0
    counts = whoknows("backup", tmp_path / "b.zip", "-w", workspace.path, "--json").json
    assert whoknows("restore", tmp_path / "b.zip", "-w", tmp_path / "new", "--json").json == counts
    restored = Workspace(tmp_path / "new")
    assert restored.get("question", "new").title == "Kept"
    assert {"whoknows.toml", "models"} <= {path.name for path in restored.path.iterdir()}
    routes = [whoknows("route", "--tags", "sql", "-w", w.path).out for w in (workspace, restored)]
    assert routes[0] == routes[1] != ""


def test_nothing_is_overwritten_or_half_restored(whoknows, workspace, tmp_path):
    file = tmp_path / "b.zip"
    whoknows("backup", file, "-w", workspace.path)
    assert "exists" in whoknows("backup", file, "-w", workspace.path).err
    assert "not empty" in whoknows("restore", file, "-w", workspace.path).err
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 0xFF
    file.write_bytes(content)
    assert "damaged" in whoknows("restore", file, "-w", tmp_path / "new").err
    assert not (tmp_path / "new").exists()


def test_a_backup_into_a_missing_folder_names_it(whoknows, workspace, tmp_path):
    result = whoknows("backup", tmp_path / "nowhere" / "b.zip", "-w", workspace.path)
    assert (result.status, result.err) == (1, f"Error: There is no folder {tmp_path}/nowhere.\n")

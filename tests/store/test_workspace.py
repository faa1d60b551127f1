import json
from dataclasses import replace

import numpy as np
import pytest

from whoknows.data.posts import Answer, Deletion, Question
from whoknows.errors import WhoknowsError
from whoknows.store.models import MANIFEST, load_model, save_model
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
    workspace.database.set("format", 2)
    with pytest.raises(WhoknowsError, match="upgrade"):
        Workspace(workspace.path)


def test_a_failed_save_leaves_the_old_model(tmp_path):
    save_model(tmp_path, {"age": "old"}, {"x": np.arange(3)})
    with pytest.raises(ValueError, match="allow_pickle"):
        save_model(tmp_path, {"age": "new"}, {"x": np.array([object()])})
    manifest, arrays = load_model(tmp_path)
    arrays["x"][:] = 9
    assert (manifest, load_model(tmp_path)[1]["x"].tolist()) == ({"age": "old"}, [0, 1, 2])


def test_a_damaged_or_newer_model_is_refused(tmp_path):
    save_model(tmp_path, {}, {"x": np.arange(3)})
    next(tmp_path.glob("*/x.npy")).write_bytes(b"")
    with pytest.raises(WhoknowsError, match="damaged"):
        load_model(tmp_path)
    (tmp_path / MANIFEST).write_text(json.dumps({"format": 2}))
    with pytest.raises(WhoknowsError, match="upgrade"):
        load_model(tmp_path)

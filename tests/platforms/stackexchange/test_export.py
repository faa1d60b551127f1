import json

import pytest

pytest_plugins = ["tests.standins.fixtures"]

QUESTION = {
    "question_id": 1,
    "title": "Isn&#39;t it ripe?",
    "tags": ["figs"],
    "owner": {"user_id": 5, "display_name": "Zo&#235;"},
    "creation_date": 1_700_000_000,
    "accepted_answer_id": 2,
    "link": "https://gardening.stackexchange.com/questions/1/ripe",
}
ANSWER = {"answer_id": 2, "question_id": 1, "owner": {"user_id": 7}, "creation_date": 1_700_000_100}
COMMENT = {"comment_id": 2, "post_id": 2, "owner": {"user_id": 5}, "creation_date": 1_700_000_200}


def save(folder, **files):
    folder.mkdir()
    for name, value in files.items():
        (folder / f"{name}.json").write_text(json.dumps(value))
    return folder


@pytest.mark.parametrize(
    "files",
    [
        {"q": {"items": [QUESTION]}, "a": {"items": [ANSWER]}, "c": {"items": [COMMENT]}},
        {"all": [COMMENT, ANSWER, QUESTION, QUESTION]},
        {"pages": [{"items": [QUESTION | {"answers": [ANSWER | {"comments": [COMMENT]}]}]}]},
    ],
)
def test_saved_replies_import_wrapped_bare_or_nested(tmp_path, whoknows, linked, files):
    assert whoknows("import", save(tmp_path / "saved", **files), "-w", linked.path).status == 0

    workspace = linked.workspace
    question = workspace.get("question", "1")
    assert (question.title, question.tags, question.accepted_id) == (
        "Isn't it ripe?",
        ("figs",),
        "2",
    )
    assert (workspace.get("answer", "2").author, workspace.get("person", "5").name) == ("7", "Zoë")
    assert workspace.get("comment", "2").question_id == "1"
    assert workspace.site == "gardening.stackexchange.com"


def test_replies_without_bodies_leave_the_stored_ones(tmp_path, whoknows, linked):
    first = save(tmp_path / "first", q=[QUESTION | {"body": "<p>Green</p>"}])
    for folder in (first, save(tmp_path / "second", q=[QUESTION], a=[ANSWER])):
        assert whoknows("import", folder, "-w", linked.path).status == 0

    assert linked.workspace.get("question", "1").body == "Green"


def test_two_sites_are_not_mixed(tmp_path, whoknows, linked):
    other = QUESTION | {"link": "https://cooking.stackexchange.com/questions/1/ripe"}

    outcome = whoknows("import", save(tmp_path / "saved", q=[QUESTION, other]), "-w", linked.path)

    assert outcome.status == 1 and "cooking.stackexchange.com" in outcome.err

import json

import pytest

pytest_plugins = ["tests.standins.fixtures"]

HOME = "https://github.com/Acme/Engine"
DEE, ADA, BEN = ({"id": n, "login": login} for n, login in enumerate(["dee", "ada", "ben"], 1))


def at(minute):
    return f"2024-03-01T10:{minute:02}:00Z"


def item(number, kind="issues", home=HOME, **details):
    return {
        "number": number,
        "html_url": f"{home}/{kind}/{number}",
        "title": "Shaders are black",
        "body": "<!-- Describe the bug. -->\nAll of them.",
        "user": DEE,
        "created_at": at(0),
        "labels": [{"name": "Bug"}, {"name": "gpu"}],
    } | details


def note(key, user, number=7, **details):
    url = f"{HOME}/pull/{number}#c{key}"
    return {
        "id": key,
        "user": user,
        "body": "Fine.",
        "created_at": at(key),
        "html_url": url,
    } | details


PULL = item(7, "pull", draft=True, requested_reviewers=[BEN], requested_teams=[{"slug": "gpu"}])
EVENTS = [
    {"event": "labeled", "id": 1, "actor": DEE, "created_at": at(0), "label": {"name": "Bug"}},
    {"event": "labeled", "id": 2, "actor": ADA, "created_at": at(9), "label": {"name": "gpu"}},
    {"event": "committed", "id": None, "actor": None, "created_at": None},
    {
        "event": "review_requested",
        "id": 3,
        "actor": ADA,
        "created_at": at(3),
        "requested_reviewer": BEN,
    },
    note(4, ADA, event="commented", body="> Ask @dee\n\nOver to @Ben. `@ada`"),
    note(5, None, event="commented", body=None),
    note(6, BEN, event="reviewed", created_at=None, submitted_at=at(6), state="APPROVED"),
    note(7, ADA, event="reviewed", created_at=None, state="PENDING"),
]
REMARKS = [note(6, BEN, diff_hunk="@@", path="a.c")]


def imported(tmp_path, whoknows, linked, files):
    for name, value in files.items():
        (tmp_path / "saved" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "saved" / name).write_text(json.dumps(value, indent=1))
    return whoknows("import", tmp_path / "saved", "-w", linked.path, "--json")


@pytest.mark.parametrize(
    "files",
    [
        {
            "pulls/7.json": {"type": "pull", "pull": PULL, "events": EVENTS, "comments": REMARKS},
            "state.json": {"version": 1},
        },
        {"pulls/7.json": PULL | {"event_data": EVENTS, "comment_data": REMARKS}},
        {"007-main.json": PULL, "007-timeline.json": EVENTS, "007-remarks.json": REMARKS * 2},
    ],
)
def test_a_pull_request_imports_from_any_layout(tmp_path, whoknows, linked, files):
    result = imported(tmp_path, whoknows, linked, files).json

    history, question = linked.workspace.history(), linked.workspace.get("question", "7")
    assert (result["questions"], linked.workspace.site) == (1, "github.com/acme/engine")
    assert (question.body, question.category) == ("All of them.", "pull requests")
    assert (question.tags, question.later_tags) == (("bug",), ("gpu",))
    assert (question.draft, question.assignees, question.paths) == (True, ("3", "team"), ())
    assert history.answers.sort("id").select("id", "author", "mentions").collect().rows() == [
        ("i4", "2", ["3"]),
        ("i5", None, []),
        ("l6", "3", []),
        ("r6", "3", []),
    ]
    ((author, mentions, time),) = (
        history.comments.select("author", "mentions", "created_at").collect().rows()
    )
    assert (author, mentions, time.minute) == ("2", ["3"], 3)


def test_labels_without_dates_are_not_known_at_the_start(tmp_path, whoknows, linked):
    files = {
        "7-main.json": item(7, "pull", pull_request={}),
        "7-comments.json": [note(4, {"id": 9, "login": "helper[bot]", "type": "Bot"})],
        "7-files.json": [{"filename": "src/a.c", "blob_url": f"{HOME}/blob/1/src/a.c"}],
        "8-comments.json": [note(5, ADA, 8)],
        "9-main.json": {"message": "Not Found"},
    }

    result = imported(tmp_path, whoknows, linked, files).json

    question = linked.workspace.get("question", "7")
    assert (question.tags, question.later_tags) == ((), ("bug", "gpu"))
    assert question.paths == ("src/a.c",) and linked.workspace.get("person", "9").bot
    assert result["skipped"] == {"reply to a missing question": 1}


@pytest.mark.parametrize(("foreign", "status"), [(1, 0), (10, 1)])
def test_a_moved_issue_is_left_out_and_a_second_repository_refused(
    tmp_path, whoknows, linked, foreign, status
):
    others = [
        item(n, home="https://github.com/acme/docs", title="Typo") for n in range(1, foreign + 1)
    ]
    files = {"a.json": [item(n) for n in range(1, 21)], "b.json": {"items": others}}

    assert imported(tmp_path, whoknows, linked, files).status == status
    assert status or linked.workspace.get("question", "1").title == "Shaders are black"


def test_an_odd_record_costs_nothing_else(tmp_path, whoknows, linked):
    ghost = {k: v for k, v in note(8, None, diff_hunk="@@").items() if k != "user"}
    events = [note(4, ADA, event="commented", id=None), {"event": "labeled", "created_at": "?"}]
    files = {
        "7.json": {"pull": PULL, "events": events, "comments": [*REMARKS, ghost]},
        "8.json": item(8, created_at=None),
    }

    result = imported(tmp_path, whoknows, linked, files).json

    assert (result["questions"], result["answers"]) == (1, 2)
    assert result["skipped"] == {"unreadable record": 3}

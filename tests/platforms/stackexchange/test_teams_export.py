import json
import zipfile

import pytest

pytest_plugins = ["tests.standins.fixtures"]


def post(number, kind, owner, **details):
    head = {"id": number, "postType": kind, "creationDate": f"2024-03-0{number}T10:00:00.5Z"}
    return head | ({"ownerUserId": owner} if owner else {}) | details


# A synthetic export.
FILES = {
    "posts.json": [
        post(
            1, "question", 1, title="VPN?", tags="|VPN|mac|", acceptedAnswerId=3, body="<p>Hi</p>"
        ),
        post(2, "answer", None, parentId=1),
        post(3, "answer", 2, parentId=1, score=4),
        post(4, "answer", 3, parentId=1, postState="Deleted"),
        post(5, "article", 2),
        post(6, "question", 2, tags=["dns"], bodyMarkdown="List<Host>", postState="Closed"),
        post(7, "question", 2, postState="Deleted"),
        post(8, "answer", 1, parentId=7),
    ],
    "users.json": [{"id": 1, "realName": "Dee"}, {"id": 2, "displayName": "Ada O&#39;Neil"}],
    "comments.json": [
        {"id": 1, "postId": 3, "userId": 1, "replyToUserId": 2, "text": "Thanks!"}
        | {"creationDate": "2024-03-09T10:00:00Z"}
    ],
    "accounts.json": [{"accountId": 2, "verifiedEmail": "ada@example.org"}],
}


@pytest.mark.parametrize("given", ["export", "export/posts.json", "export.zip"])
def test_an_export_imports_zipped_or_not(tmp_path, whoknows, linked, given):
    (tmp_path / "export").mkdir()
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for name, items in FILES.items():
            (tmp_path / "export" / name).write_text(json.dumps(items), encoding="utf-8-sig")
            archive.write(tmp_path / "export" / name, f"acme/{name}")

    result = whoknows("import", tmp_path / given, "-w", linked.path, "--json").json

    assert (result["questions"], result["answers"], sum(result["skipped"].values())) == (2, 2, 4)
    first, second = (linked.workspace.get("question", key) for key in "16")
    assert (first.tags, first.body, first.accepted_id) == (("vpn", "mac"), "Hi", "3")
    assert (second.tags, second.body, second.closed) == (("dns",), "List<Host>", True)
    assert linked.workspace.get("person", "2").name == "Ada O'Neil"
    comment = linked.workspace.get("comment", "1")
    assert (comment.question_id, comment.body, comment.mentions) == ("1", "Thanks!", ("2",))
    assert not linked.holds("ada@example.org")


def test_a_post_without_a_date_is_refused_with_its_place(tmp_path, whoknows, linked):
    (tmp_path / "posts.json").write_text(json.dumps([{"id": 1, "postType": "question"}]))

    outcome = whoknows("import", tmp_path / "posts.json", "-w", linked.path)

    assert outcome.status == 1 and "item 1" in outcome.err and "creationDate" in outcome.err

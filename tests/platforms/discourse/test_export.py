import gzip
import json

import httpx
import pytest

from tests.standins.board import ADA, User
from tests.standins.server import TOKEN
from tests.standins.sites import Linked
from whoknows.platforms.discourse import export

pytest_plugins = ["tests.standins.fixtures"]


def post(number, user, **details):
    at = f"2024-03-0{number}T10:00:00.000Z"
    return {"id": 10 + number, "post_number": number, "user_id": user, "created_at": at} | details


def topic(number, *posts, **details):
    posts = posts or (post(1, 1, cooked="<p>Größe &lt; 0</p>"), post(2, 2, id=100 * number))
    head = {"id": number, "title": "Hi", "created_at": posts[0]["created_at"], "category_id": 5}
    return {"post_stream": {"posts": posts}} | head | details


TOPICS = [topic(1, tags=["Old", {"name": "new"}]), topic(2)]
LINES = "\r\n\r\n".join(json.dumps(one, ensure_ascii=False) for one in TOPICS)


@pytest.mark.parametrize(
    "files",
    [
        {"a.jsonl": LINES.encode()},
        {"a.json": LINES.encode("utf-16")},
        {"A.JSONL.GZ": gzip.compress(LINES.encode("utf-8-sig"))},
        {"a.json": json.dumps(TOPICS, indent=2).encode()},
        {"a.jsonl": f'{{"errors": ["Not found"]}}\n{LINES}\n{LINES}'.encode()},
        {f"{one['id']}.json": json.dumps(one, indent=1).encode() for one in TOPICS},
    ],
)
def test_topics_import_however_they_were_saved(tmp_path, whoknows, linked, files):
    (folder := tmp_path / "saved").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    path = folder if len(files) > 1 else folder / name

    result = whoknows("import", path, "-w", linked.path, "--json").json

    assert (result["questions"], result["answers"]) == (2, 2)
    question = linked.workspace.get("question", "1")
    assert (question.body, question.labels) == ("Größe < 0", ("old", "new", "category-5"))


def test_private_and_removed_posts_are_left_out(tmp_path, whoknows, linked):
    replies = [post(2, 2, post_type=4), post(3, 3, hidden=True), post(4, 4, post_type=3)]
    topics = [
        topic(1, post(1, 1), *replies, post(5, 5), accepted_answer={"post_number": 5}),
        topic(2, archetype="private_message", category_id=None),
        topic(3, visible=False),
        topic(4, category_id=6),
        topic(5, category_id=99),
    ]
    categories = [{"id": 5, "name": "Help"}, {"id": 6, "name": "Staff", "read_restricted": True}]
    (tmp_path / "topics.json").write_text(json.dumps(topics))
    whoknows("import", tmp_path / "topics.json", "-w", linked.path)
    assert linked.workspace.get("question", "4").visibility == "category:6"
    (tmp_path / "site.json").write_text(json.dumps({"categories": categories}))

    again = ("import", tmp_path / "topics.json", "--overwrite", "-w", linked.path, "--json")
    result = whoknows(*again).json

    assert (result["questions"], result["answers"], result["skipped"]["whisper"]) == (1, 1, 1)
    question = linked.workspace.get("question", "1")
    assert (question.category, question.accepted_id) == ("help", "p15")
    assert question.visibility == "public"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LINES[:-20], "line 3: this is not valid JSON"),
        (json.dumps(topic(1, created_at="yesterday")), "created_at"),
    ],
)
def test_a_damaged_file_is_refused_with_the_place(tmp_path, whoknows, linked, text, cause):
    (tmp_path / "a.jsonl").write_text(text, encoding="utf-8")

    outcome = whoknows("import", tmp_path / "a.jsonl", "-w", linked.path)

    assert outcome.status == 1 and cause in outcome.err


def loose(number, user, **details):
    place = {"topic_id": 40, "topic_slug": "roses", "topic_title": "Roses", "category_id": 3}
    return post(number, user, username=f"u{user}", cooked="<p>Cut \ud83d</p>") | place | details


@pytest.mark.parametrize("layout", ["folders", "lines", "feed"])
def test_single_posts_become_their_topics(tmp_path, whoknows, linked, layout):
    edited = {"updated_at": "2024-04-01T00:00:00Z", "topic_title": "Pruning roses"}
    long = {"cooked": f"<p>@U5 {'snip ' * 20_000}</p>"}
    posts = [
        loose(1, 5),
        long | loose(2, 7, **long, **edited),
        loose(2, 7),
        loose(3, 8, id=99, topic_id=41),
    ]
    files = {
        "folders": {f"2024-0{n}/{n}.json": json.dumps(one) for n, one in enumerate(posts, 1)},
        "lines": {"posts.jsonl": "\n".join(map(json.dumps, posts))},
        "feed": {"posts.json": json.dumps({"latest_posts": posts})},
    }[layout]
    for name, text in files.items():
        (tmp_path / "saved" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "saved" / name).write_text(text)

    result = whoknows("import", tmp_path / "saved", "-w", linked.path, "--json").json

    assert (result["questions"], result["answers"]) == (1, 1)
    assert result["skipped"] == {"earlier copy of a post": 1, "reply to a missing question": 1}
    question, answer = linked.workspace.get("question", "40"), linked.workspace.get("answer", "p12")
    assert (question.title, question.author, question.body[:3]) == ("Pruning roses", "5", "Cut")
    assert (answer.author, answer.mentions) == ("7", ("5",))


def test_a_later_months_posts_join_the_stored_topic(tmp_path, whoknows, linked):
    for month, one in enumerate([loose(1, 5), loose(2, 7, accepted_answer=True)]):
        (tmp_path / f"{month}.json").write_text(json.dumps(one))
        result = whoknows("import", tmp_path / f"{month}.json", "-w", linked.path, "--json").json

    question = linked.workspace.get("question", "40")
    assert (result["answers"], question.author, question.accepted_id) == (1, "5", "p12")


def test_other_json_is_not_taken_for_topics(tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps({"id": 1, "body": 'Is "post_stream": {} ok?'}))

    assert not export.recognises(tmp_path) and not export.recognises(tmp_path / "none.json")


def test_an_import_and_a_sync_agree_and_can_follow_each_other(stand_in, tmp_path, whoknows, linked):
    forum, imported = stand_in("discourse"), Linked(tmp_path / "imported", whoknows)
    last = forum.board.ask()
    for author in (ADA, User(9, "eve"), ADA):
        last.accepted = forum.board.reply(last, author)
    (folder := tmp_path / "saved").mkdir()
    with httpx.Client(headers={"Api-Key": TOKEN, "Api-Username": "system"}) as http:
        for path in ["site.json", *(f"t/{number}.json" for number in forum.board.topics)]:
            (folder / path.removeprefix("t/")).write_text(http.get(f"{forum.url}/{path}").text)
    whoknows("import", folder, "-w", imported.path)
    linked.connect(forum)

    for table in ("questions", "answers", "people"):
        ours, theirs = (
            one.workspace.history().tables()[table].drop("url", strict=False).sort("id").collect()
            for one in (linked, imported)
        )
        assert ours.equals(theirs)
    last.replies[1].deleted = True
    assert imported.connect(forum).json["answers"] == linked.sync().json["answers"]
    assert imported.tables()["questions"] == linked.tables()["questions"]


def test_an_odd_post_costs_nothing_else(tmp_path, whoknows, linked):
    posts = [loose(1, 5), loose(2, 7, actions_summary=None), loose(3, 8, created_at="soon")]
    (tmp_path / "posts.json").write_text(json.dumps(posts))

    result = whoknows("import", tmp_path / "posts.json", "-w", linked.path, "--json").json

    assert (result["answers"], result["skipped"]) == (1, {"unreadable record": 1})

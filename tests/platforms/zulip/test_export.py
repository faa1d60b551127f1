import json
import shutil
from urllib.parse import quote

import pytest

from whoknows.store.workspace import Workspace

RESOLVED = "<p>Dee has marked this topic as resolved.</p>"
SILENT = '<span class="user-mention silent" data-user-id="4">Dee</span>'
FORMULA = (
    '<span class="katex"><span class="katex-mathml"><math><semantics><mrow><mi>ξ</mi></mrow>'
    '<annotation encoding="application/x-tex">\\xi</annotation></semantics></math></span>'
    '<span class="katex-html">ξ</span></span>'
)


def said(number, name, content="<p>Try simp.</p>"):
    return {
        "id": number,
        "content": content,
        "sender_full_name": name,
        "timestamp": 1_700_000_000 + number,
    }


@pytest.fixture
def archive(tmp_path):
    def write(topics, channel="7-new-members"):
        folder = tmp_path / "archive" / "zulip_json" / channel
        folder.mkdir(parents=True, exist_ok=True)
        for topic, messages in topics.items():
            name = quote(topic, safe="~()*!'").replace(".", "%2E").replace("%", ".")
            (folder / f"{name}.json").write_text(json.dumps(messages))
        return tmp_path / "archive"

    return write


@pytest.fixture
def read(tmp_path, whoknows):
    def read(*arguments):
        result = whoknows("import", *arguments, "-w", tmp_path / "workspace", "--json").json
        workspace = Workspace(tmp_path / "workspace")
        answers = workspace.history().answers.sort("id").collect()
        return result, workspace, answers.select("id", "question_id").rows()

    return read


@pytest.mark.parametrize("zipped", [False, True])
def test_a_topic_is_a_thread_of_its_writers_own_words(archive, read, zipped):
    reply = (
        f'<p>{SILENT} <a href="#narrow/stream/7/topic/x/near/1">said</a>:</p>\n'
        f"<blockquote>\n<p>It fails</p>\n</blockquote>\n<p>For {FORMULA}, ask "
        '<span class="user-mention" data-user-id="2">@Ben &amp; Co</span> or '
        f'<span class="user-mention" data-user-id="*">@all</span>, not {SILENT}</p>'
    )
    messages = [
        said(1, "Dee", "<p>It fails:</p>\n<blockquote>\n<p>a &lt; b</p>\n</blockquote>"),
        said(2, "Ada \N{WOMAN}\u200d\N{ROCKET}", reply),
        said(3, "triagebot"),
        said(4, "Notification Bot", RESOLVED),
    ]
    folder = archive({"✔ Is 0.5 ≠ 1/2?": messages, "channel events": [said(9, "Notification Bot")]})
    index = {"streams": {"new members": {"id": 7, "topic_data": {}}}, "time": 1.5}
    (folder / "zulip_json" / "stream_index.json").write_text(json.dumps(index))
    path = shutil.make_archive(folder, "zip", folder) if zipped else folder

    result, workspace, _ = read(path, "--site", "chat.example.org")

    assert (result["questions"], result["answers"], result["skipped"]) == (1, 2, {"notice": 2})
    question, answer = workspace.get("question", "1"), workspace.get("answer", "2")
    assert (question.title, question.category) == ("Is 0.5 ≠ 1/2?", "new members")
    assert (question.author, question.body.split()) == ("Dee", ["It", "fails:", "a", "<", "b"])
    assert question.url.startswith("https://chat.example.org/#narrow/stream/7/topic/.E2.9C.94.20Is")
    assert (question.accepted_id, question.accepted_at.timestamp()) == ("2", 1_700_000_004)
    assert answer.body == "For \\xi, ask @Ben & Co or @all, not Dee"
    assert answer.mentions == ("Ben & Co",)
    assert workspace.get("person", "triagebot").bot


FIRST, HELP, THANKS = said(1, "Dee"), said(2, "Ada"), said(3, "Dee")


@pytest.mark.parametrize(
    ("topics", "title", "solution"),
    [
        ({"hum": [FIRST, HELP], "✔ hum": [FIRST, HELP, THANKS]}, "hum", "2"),
        ({"hum": [FIRST, HELP], "✔ hum": [THANKS]}, "hum", "2"),
        ({"hum": [FIRST, HELP, THANKS], "✔ hum": [FIRST, HELP, THANKS]}, "hum", "2"),
        ({"hum": [THANKS], "✔ Hum": [FIRST, HELP]}, "hum", "2"),
        ({"hum": [FIRST, HELP], "buzz": [FIRST, HELP, THANKS]}, "buzz", None),
        (
            {
                "✔ hum": [FIRST, HELP],
                "hum": [THANKS, said(4, "Notification Bot", RESOLVED.replace("res", "unres"))],
            },
            "hum",
            None,
        ),
    ],
)
def test_renaming_neither_splits_nor_repeats_a_thread(archive, read, topics, title, solution):
    result, workspace, answers = read(archive(topics))

    question = workspace.get("question", "1")
    assert (result["questions"], answers) == (1, [("2", "1"), ("3", "1")])
    assert (question.title, question.accepted_id) == (title, solution)


def test_moves_between_topics_and_channels(archive, read):
    split, same_name = [said(4, "Cy"), said(5, "Ben")], [said(6, "Cy"), said(7, "Ben")]
    archive({"hum": [FIRST, HELP, *split], "clicks": split})
    folder = archive({"noise": [FIRST, HELP, THANKS], "clicks": same_name}, "8-general")

    _, workspace, answers = read(folder)

    assert answers == [("2", "1"), ("3", "1"), ("5", "4"), ("7", "6")]
    assert workspace.get("question", "4").category == "new-members"


def test_odd_messages_and_empty_topics_cost_nothing_else(archive, read):
    odd = [said(1, "Dee"), said(2, "Ada") | {"timestamp": None}, said(3, "Ada"), "stray"]
    folder = archive({"a": [], "b": [], "c": [], "d": odd})
    (folder / "zulip_json" / "stream_index.json").write_text("{}")

    result, _, answers = read(folder)

    assert (answers, result["skipped"]) == ([("3", "1")], {"unreadable record": 2})

import json
import shutil

import pytest

from whoknows.store.service.contacts import Contacts
from whoknows.store.workspace import Workspace

ASKED, LATER = "1700000000.000100", "1700090000.000000"
QUESTION = "C1p1700000000000100"


def said(ts, user, text="Try the other way round.", **more):
    return {"type": "message", "ts": ts, "user": user, "text": text, **more}


def checked(*users):
    return [{"name": "white_check_mark", "users": list(users), "count": len(users)}]


def write(folder, files):
    for name, value in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(value), encoding="utf-8")
    return folder


@pytest.fixture
def export(tmp_path):
    text = "Hi all!\nMy <https://x.example|shader> is black. Why is a &lt; b here? <@U2> <!here>"
    reply = "&gt; Why is <@U3> here?\nAsk <@U2|ben> in <#C9|gpu>\n```\n&gt; make\n```"
    ada = {"name": "ada", "real_name": "Ada Byron", "display_name": ""}
    return write(
        tmp_path / "Acme Slack export",
        {
            "channels.json": [{"id": "C1", "name": "help"}, {"id": "C2", "name": "empty"}],
            "groups.json": [{"id": "G1", "name": "staff"}],
            "dms.json": [{"id": "D1", "members": ["U1", "U2"]}],
            "users.json": [
                {"id": "U2", "name": "ben", "profile": {"real_name": "Ben Ng"}, "deleted": True},
                {"id": "U4", "name": "dee", "profile": {"real_name": "Dee", "email": "d@x.org"}},
            ],
            "canvases.json": [{"id": "F1"}],
            "integration_logs.json": [{"user_id": "U1", "date": "1"}],
            "help/canvas_in_the_conversation.json": [{"id": "F1"}],
            "help/2023-11-14.json": [
                said("1699999000.000000", "U4", "joined", subtype="channel_join"),
                said("1699999001.000000", "U1", thread_ts="1600000000.000000"),
                said(ASKED, "U4", text, thread_ts=ASKED, reply_count=3),
                said("1700000001.000000", "U4", "thanks all!"),
                said("1700000002.000000", "USLACKBOT", subtype="tombstone", reply_count=1),
                said("1700000003.000000", "U1", thread_ts="1700000002.000000"),
            ],
            "help/2023-11-15.json": [
                said(
                    LATER, "U1", reply, thread_ts=ASKED, user_profile=ada, reactions=checked("U4")
                ),
                said(
                    "1700090001.000000", None, thread_ts=ASKED, subtype="bot_message", bot_id="B1"
                ),
                said("1700090002.000000", "U4", thread_ts=ASKED, subtype="thread_broadcast"),
            ],
            "staff/2023-11-14.json": [
                said("1700000005.000000", "U1", "Who gets the secret raise?")
            ],
            "D1/2023-11-14.json": [said("1700000006.000000", "U1", "Is this our secret plan?")],
            "unlisted/2023-11-14.json": [said("1700000007.000000", "U1", "Another secret here?")],
        },
    )


@pytest.fixture
def read(tmp_path, whoknows):
    def read(*arguments):
        result = whoknows("import", *arguments, "-w", tmp_path / "workspace", "--json").json
        return result, Workspace(tmp_path / "workspace")

    return read


@pytest.mark.parametrize("form", ["folder", "zip", "parent", "channel"])
def test_public_threads_arrive_whole(export, read, form):
    path = {"folder": export, "parent": export.parent, "channel": export / "help"}.get(form)
    result, workspace = read(path or shutil.make_archive(export, "zip", export))

    assert (result["questions"], result["answers"]) == (2, 4)
    assert result["skipped"] == {"notice": 1, "message in a deleted thread": 2}
    question = workspace.get("question", QUESTION)
    assert question.body == "Hi all!\nMy shader is black. Why is a < b here? @Ben Ng @here"
    assert (question.title, question.category) == ("My shader is black.", "help")
    assert (question.author, question.mentions, question.closed) == ("U4", ("U2",), False)
    assert question.url == "https://slack.com/archives/C1/p1700000000000100"
    answer = workspace.get("answer", question.accepted_id)
    assert (answer.author, answer.mentions) == ("U1", ("U2",))
    assert answer.body == "Ask @Ben Ng in #gpu\n```\n> make\n```"
    assert workspace.get("question", "C1p1700000001000000").closed
    assert (workspace.get("person", "U1").name, workspace.get("person", "B1").bot) == (
        "Ada Byron",
        1,
    )
    contacts = Contacts(workspace.database).of(["U1", "U2", "U4", "B1"])
    assert contacts == {"U1": {"slack": "U1"}, "U4": {"slack": "U4"}}


def test_private_conversations_are_read_only_if_named(export, read, whoknows, tmp_path):
    _, workspace = read(export, "--private", "#Staff", "--private", "D1")

    secret = workspace.history().questions.collect().filter(visibility="public")
    private = workspace.history().questions.collect().join(secret, on="id", how="anti")
    assert sorted(private["visibility"]) == ["category:D1", "category:G1"]
    assert "secret" not in repr(secret.rows())
    assert "'stuff'" in whoknows("import", export, "--private", "stuff", "-w", tmp_path / "w").err


def test_an_earlier_export_completes_a_thread(export, read, tmp_path):
    read(export)
    earlier = {
        "channels.json": [{"id": "C1", "name": "help"}],
        "help/2020-09-13.json": [said("1600000000.000000", "U4", "Is it always so?")],
    }

    _, workspace = read(write(tmp_path / "earlier", earlier))

    stray = workspace.get("answer", "C1p1699999001000000")
    assert workspace.get("question", stray.question_id).title == "Is it always so?"


def test_a_channel_that_has_become_private_is_taken_out(export, read):
    read(export)
    later = {
        "channels.json": [{"id": "C3", "name": "open"}],
        "groups.json": [{"id": "C1", "name": "help"}],
        "open/2023-12-01.json": [said("1701400000.000000", "U4", "Where did it go?")],
    }

    _, workspace = read(write(export, later))

    assert workspace.history().questions.collect()["category"].to_list() == ["open"]


@pytest.mark.parametrize(
    ("on_question", "on_first", "on_second", "solver"),
    [
        ([], [], [], None),
        ([], ["U1"], [], None),
        ([], ["U3"], [], "U1"),
        ([], ["U3"], ["U4"], "U2"),
        (["U3"], [], [], "U2"),
        (["U3"], ["U4"], [], "U1"),
    ],
)
def test_check_marks_are_solutions(tmp_path, read, on_question, on_first, on_second, solver):
    files = {
        "channels.json": [{"id": "C1", "name": "help"}],
        "help/2023-11-14.json": [
            said(ASKED, "U4", reactions=checked(*on_question)),
            said("1700000001.000000", "U1", thread_ts=ASKED, reactions=checked(*on_first)),
            said("1700000002.000000", "U2", thread_ts=ASKED, reactions=checked(*on_second)),
        ],
    }
    _, workspace = read(write(tmp_path / "export", files))

    accepted = workspace.get("question", QUESTION).accepted_id
    assert (accepted and workspace.get("answer", accepted).author) == solver


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("*Kafka lag*\nIt grows every night at two.", "Kafka lag"),
        ("Hey folks :wave: the lag grows at night. Any ideas?", "the lag grows at night."),
        ("Good morning all\nQuick question:\nwhy does the lag grow?", "why does the lag grow?"),
        ("Lag?", "Lag?"),
    ],
)
def test_a_title_says_what_a_message_is_about(export, read, text, title):
    _, workspace = read(write(export, {"help/2023-11-14.json": [said(ASKED, "U4", text)]}))

    assert workspace.get("question", QUESTION).title == title


def test_a_damaged_day_is_named(export, whoknows, tmp_path):
    (export / "help/2023-11-16.json").write_text('[{"ts": "17')

    outcome = whoknows("import", export, "-w", tmp_path / "workspace")

    assert outcome.status == 1 and "2023-11-16.json" in outcome.err


def test_a_shell_glob_names_no_private_conversation(export, read):
    _, workspace = read(*(path for path in export.iterdir() if path.is_dir()))

    assert set(workspace.history().questions.collect()["category"]) == {"help"}


def test_odd_messages_and_attachments_do_not_stop_an_import(export, whoknows, tmp_path):
    day = [
        said("1700200000.000000", "U1", "Are nulls fine here?", reactions=None, reply_count=None),
        said("yesterday", "U1"),
        said("1700200001.000000", "U9", "The build is green again.", bot_id="B2"),
    ]
    write(export, {"help/2023-11-17.json": day})
    (export / "help/attached.eml").write_text("From: ada@example.org\n\nHello")

    outcome = whoknows("import", export, "-w", tmp_path / "workspace", "--json")

    assert (outcome.json["questions"], outcome.json["skipped"]["unreadable record"]) == (4, 1)
    assert "item 2 of" in outcome.err and "2023-11-17.json" in outcome.err
    workspace = Workspace(tmp_path / "workspace")
    assert workspace.get("person", "U9").bot and not Contacts(workspace.database).of(["U9"])


def test_a_channel_is_found_under_the_name_that_a_zip_garbles(tmp_path, read):
    files = {
        "channels.json": [{"id": "C1", "name": "質問"}],
        f"{'質問'.encode().decode('cp437')}/2023-11-14.json": [said(ASKED, "U4")],
    }
    _, workspace = read(shutil.make_archive(tmp_path / "all", "zip", write(tmp_path / "e", files)))

    assert workspace.get("question", QUESTION).category == "質問"

import pytest

from tests.standins.board import ADA, BEN, CY
from tests.standins.zulip import Zulip, id_of
from whoknows.platforms.addresses import locate

pytest_plugins = ["tests.standins.fixtures"]


@pytest.fixture
def zulip(stand_in):
    return stand_in(Zulip, 2)


def threads(linked):
    history = linked.workspace.history()
    found = {key: set() for key in history.questions.collect()["id"]}
    for answer, question in history.answers.select("id", "question_id").collect().iter_rows():
        found[question].add(int(answer))
    return found


def test_an_organisation_is_known_by_its_address_or_its_answer(zulip):
    hosted = locate("https://acme.zulipchat.com/#narrow/channel/5-help/topic/hum")

    assert hosted == {"kind": "zulip", "url": "https://acme.zulipchat.com"}
    assert locate(f"{zulip.url}/login/") == {"kind": "zulip", "url": zulip.url}


def test_the_bots_address_is_asked_for(zulip, whoknows, tmp_path):
    assert "--username" in whoknows("connect", zulip.url, "-w", tmp_path / "w").err


def test_a_named_public_channel_needs_no_subscription(zulip, linked):
    zulip.joined.clear()

    assert linked.connect(zulip, "--channels", "support").json["questions"] == 2


@pytest.mark.parametrize("options", [(), ("--quick",)])
def test_resolving_renaming_and_moving_keep_the_thread(zulip, linked, options):
    topic = zulip.board.ask()
    reply = zulip.board.reply(topic, ADA)
    linked.connect(zulip)
    before = threads(linked)
    topic.accepted, topic.title, topic.category = reply, "Black shader", "Announcements"

    linked.sync(*options)

    question = linked.workspace.get("question", zulip.key(topic))
    assert threads(linked) == before
    assert (question.title, question.category) == ("Black shader", "announcements")
    assert (question.accepted_id, question.accepted_at) == (str(id_of(reply)), reply.at)


def test_a_late_reply_under_the_old_name_joins_the_resolved_topic(zulip, linked):
    solved = zulip.board.latest()[0]
    linked.connect(zulip)
    late = zulip.board.ask(CY, solved.title.upper())

    linked.sync("--quick")

    assert id_of(late) in threads(linked)[zulip.key(solved)] and len(threads(linked)) == 3


def test_messages_follow_a_split_and_a_merge(zulip, linked):
    board = zulip.board
    topic = board.ask(days_ago=0.02)
    moved, reply = board.reply(topic, BEN), board.reply(topic, ADA)
    linked.connect(zulip)
    before = threads(linked)
    split = board.ask(BEN, "Split off")
    split.id, split.at, split.replies, topic.replies = moved.id, moved.at, [reply], []

    linked.sync()
    assert threads(linked) == before | {zulip.key(topic): set(), zulip.key(split): {id_of(reply)}}

    split.title = topic.title
    linked.sync()
    assert threads(linked) == before

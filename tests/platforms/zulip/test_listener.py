import pytest

from tests.standins.board import ADA, BEN, BOT, CY
from tests.standins.slack import WAIT
from tests.standins.zulip import Zulip, id_of
from whoknows.data.posts import Question
from whoknows.platforms.channels.base import Invitee, Message

pytest_plugins = ["tests.standins.fixtures", "tests.standins.chat"]


@pytest.fixture
def zulip(stand_in):
    return stand_in(Zulip, 2)


def test_events_name_their_threads_also_on_a_new_queue(zulip, listening):
    host, board = listening(zulip), zulip.board
    older, topic = board.ask(title="Older", days_ago=1), board.ask()
    reply, key = board.reply(topic, ADA), zulip.key(topic)
    zulip.push(type="message", message=zulip.message(board.ask(category="Staff")))
    zulip.push(type="message", message=zulip.message(topic, reply))
    assert host.next_fetches() == {(key, False)}

    zulip.forget_queues()
    host.caught_up.get(timeout=WAIT)
    reply.deleted = True
    zulip.push(type="delete_message", message_ids=[id_of(reply)], stream_id=5, topic=topic.title)
    assert host.next_fetches(2) == {(str(id_of(reply)), True), (key, False)}

    older.title = topic.title
    zulip.push(type="update_message", message_ids=[id_of(older)], stream_id=5, orig_subject="Older")
    merged = zulip.key(older)
    assert host.next_fetches(3) == {(merged, True), (merged, False), (key, True)}


def test_messages_to_the_bot_are_answered_privately_and_once(zulip, listening, opened):
    question, ada = Question(id=zulip.key(zulip.board.ask())), Invitee(id="1", address="1")
    opened(zulip).channel().send(Message(key="k", question=question, people=(ada,)))
    zulip.responses.get()
    zulip.board.reply(zulip.board.latest()[0], BOT)
    zulip.write_to_bot(BEN, "Stop!")
    host = listening(zulip)

    def response():
        found = zulip.responses.get(timeout=WAIT)
        return found["display_recipient"][1]["id"], found["raw"]

    assert response() == (BEN.id, "Done: stop.")
    zulip.write_to_bot(CY, "trouble")
    assert "cannot search" in response()[1]
    zulip.write_to_bot(BOT, "hello")
    zulip.write_to_bot(BEN, "between us", also=[CY])
    for text in ("pass", "pass 77"):
        zulip.write_to_bot(ADA, text)
        assert response() == (ADA.id, "Done: pass.")
    zulip.write_to_bot(CY, "stop the build")
    person, text = response()
    assert (person, zulip.live_markup(text)) == (CY.id, ["[Open the thread](https://chat.test/1)"])
    topic = zulip.board.ask(ADA, "Another")
    zulip.push(
        type="message",
        message=zulip.message(topic, zulip.board.reply(topic, BEN, text="@whoknows shaders")),
    )
    assert response()[0] == BEN.id

    assert host.asked == [("stop the build", "3"), ("shaders", "2")]
    assert host.obeyed == [("2", "stop", None), ("1", "pass", question.id), ("1", "pass", "77")]

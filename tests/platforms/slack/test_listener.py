import json

import pytest

from tests.standins.board import ADA, BEN
from tests.standins.slack import WAIT, Slack, ts_of

pytest_plugins = ["tests.standins.fixtures", "tests.standins.chat"]


@pytest.fixture
def slack(stand_in):
    return stand_in(Slack, 2)


def test_events_name_their_threads_also_after_a_reconnection(slack, listening):
    host, topic = listening(slack), slack.board.ask()
    reply = slack.board.reply(topic, ADA)
    first, second = slack.message(topic), slack.message(topic, reply)
    item = {"type": "message", "channel": "C5", "ts": ts_of(reply)}
    here = {"type": "message", "channel": "C5", "ts": "1800000000.000000"}
    slack.push_event(channel="C7", **first)
    slack.push_event(type="reaction_added", reaction="tada", item=item)
    assert host.fetched.empty()

    for event in (
        first | {"channel": "C5"},
        second | {"channel": "C5"},
        here | {"subtype": "message_changed", "message": second},
        here | {"subtype": "message_deleted", "previous_message": second},
        {"type": "reaction_added", "reaction": "white_check_mark", "item": item},
    ):
        slack.push_event(**event)
        assert host.fetched.get_nowait() == (slack.key(topic), False)

    slack.sockets.get(timeout=WAIT).send(json.dumps({"type": "disconnect", "reason": "warning"}))
    host.caught_up.get(timeout=WAIT)
    slack.sockets.get(timeout=WAIT).close()
    host.caught_up.get(timeout=WAIT)
    slack.push_event(channel="C5", **first)
    assert host.fetched.get_nowait() == (slack.key(topic), False)


def test_the_command_and_the_buttons_answer_privately(slack, listening):
    host, url = listening(slack), f"{slack.url}/respond/1"
    slack.guests.add(BEN)

    def response(kind, **payload):
        slack.push(kind, {"response_url": url, **payload})
        found = slack.responses.get(timeout=WAIT)
        assert (found["response_type"], found["replace_original"]) == ("ephemeral", False)
        return json.dumps(found)

    def typed(text, user="U1"):
        return response("slash_commands", command="/whoknows", text=text, user_id=user)

    def pressed(action):
        actions = [{"action_id": action, "value": "C5p1"}]
        return response("interactive", type="block_actions", user={"id": "U3"}, actions=actions)

    assert slack.live_markup(typed("stop the  R&amp;D build")) == [
        "<https://chat.test/1|Open the thread>"
    ]
    assert "Guests" in typed("salaries", "U2") and "a few words" in typed("")
    assert host.asked == [("stop the R&D build", "U1")]
    assert "Done: snooze" in typed("Pause") and "cannot tell" in typed("pass")
    assert "resume" not in pressed("pass") and "resume" in pressed("stop")
    assert host.obeyed == [("U1", "snooze", None), ("U3", "pass", "C5p1"), ("U3", "stop", "C5p1")]
    assert not slack.posted

"""From a new question in a chat to an invitation and its answer, through the running service."""

import pytest

from tests.dispatch.forum import EAGER
from tests.receivers import eventually
from tests.standins.board import ADA, BEN
from tests.standins.slack import WAIT, Slack
from tests.standins.zulip import Zulip
from whoknows.api.operating.service import Service
from whoknows.dispatch.settings.file import update_settings
from whoknows.store.service.preferences import Preferences

pytest_plugins = ["tests.standins.fixtures", "tests.standins.chat"]

AT_ONCE = EAGER | {"per_question": 1, "most_per_question": 1}


@pytest.mark.usefixtures("opened")
@pytest.mark.parametrize("kind", [Slack, Zulip])
def test_the_expert_is_invited_can_be_looked_up_and_can_stop(kind, stand_in, linked):
    chat = stand_in(kind, 24)
    linked.connect(chat)
    update_settings(linked.path, {"policy": AT_ONCE, "delivery": {"send": True}})

    def write(user, text):
        if kind is Zulip:
            chat.write_to_bot(user, text)
        else:
            typed = {"user_id": chat.person(user), "text": text}
            chat.push("slash_commands", typed | {"response_url": f"{chat.url}/respond/1"})
        return str(chat.responses.get(timeout=WAIT)).lower()

    with Service(linked.path).running():
        (chat.registered if kind is Zulip else chat.sockets).get(timeout=WAIT)
        assert "ada" in write(BEN, "shaders")
        topic = chat.board.ask(title="More trouble with shaders?")
        if kind is Zulip:
            chat.push(type="message", message=chat.message(topic))
            chat.responses.get(timeout=WAIT)
        else:
            chat.push_event(channel="C5", **chat.message(topic))
        eventually(lambda: any(topic.title in text for _, text in chat.sent()), WAIT)
        assert chat.sent()[-1][0] == ["ada"]
        assert "stopped" in write(ADA, "stop")

    assert Preferences(linked.workspace.database).get(chat.person(ADA)).opted_out

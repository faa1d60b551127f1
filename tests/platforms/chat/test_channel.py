"""Invitations and digests, alike in Slack and Zulip."""

from dataclasses import replace

import pytest

from tests.standins.board import ADA, BEN
from tests.standins.slack import HOSTILE, Slack
from tests.standins.zulip import Zulip
from whoknows.data.posts import Question
from whoknows.platforms.channels.base import (
    Contact,
    Digest,
    DigestEntry,
    Invitee,
    Message,
    Misconfigured,
    NotDelivered,
    Refused,
)
from whoknows.platforms.client import InDoubt

pytest_plugins = ["tests.standins.fixtures", "tests.standins.chat"]


@pytest.fixture(params=[Slack, Zulip])
def chat(request, stand_in):
    server = stand_in(request.param, 2)
    server.topic = server.board.ask()
    return server


def invitation(chat, *users, text="Plain words"):
    question = Question(id=chat.key(chat.topic), title=text, url="https://chat.test/1")
    people = (Invitee(id=key, address=key, reasons=(text,)) for key in map(chat.person, users))
    return Message(key="k" * 32, question=question, people=tuple(people))


def is_post(request):
    return request.method == "POST" and request.path.endswith(("postMessage", "/messages"))


@pytest.mark.parametrize(("invite", "users"), [("direct", [ADA]), ("thread", [ADA, BEN])])
def test_users_text_adds_no_mention_and_no_markup(chat, opened, invite, users):
    channel = opened(chat, invite=invite).channel()

    channel.send(invitation(chat, *users))
    channel.send(invitation(chat, *users, text=HOSTILE))

    (_, plain), (notified, hostile) = chat.sent()
    assert sorted(notified) == [user.handle for user in users] and "evil.test" in hostile
    assert chat.live_markup(hostile) == chat.live_markup(plain) != []
    assert all(word in plain for word in ("pass", "pause", "stop")) and not channel.needs_links


@pytest.mark.parametrize("invite", ["direct", "thread"])
@pytest.mark.parametrize("fault", ["lose", "drop"])
def test_a_message_that_was_cut_off_arrives_once(chat, opened, invite, fault):
    channel, message = opened(chat, invite=invite).channel(), invitation(chat, ADA)
    chat.fault = lambda request: fault if is_post(request) else None
    with pytest.raises(InDoubt):
        channel.send(message)
    chat.fault = lambda request: None

    channel.send(replace(invitation(chat, ADA, text="An edited title"), repeat=True))

    assert len(chat.sent()) == 1


def test_the_bots_own_mention_is_no_answer(chat, opened, linked):
    opened(chat, invite="thread").channel().send(invitation(chat, ADA))

    linked.connect(chat)

    assert linked.workspace.get("question", chat.key(chat.topic))
    assert chat.key(chat.topic) not in linked.workspace.history().answers.collect()["question_id"]


def test_refusals_throttles_and_a_wrong_token_are_told_apart(chat, opened, monkeypatch):
    chat.deactivated.add(BEN)
    with pytest.raises(Refused):
        opened(chat).channel().send(invitation(chat, BEN))
    del chat.board.topics[chat.topic.id]
    with pytest.raises(Refused):
        opened(chat, invite="thread").channel().send(invitation(chat, ADA))
    monkeypatch.setenv("WHOKNOWS_SITE_TOKEN", "revoked")
    with pytest.raises(Misconfigured):
        opened(chat).channel().send(invitation(chat, ADA))
    chat.fault = lambda request: "throttle"
    with pytest.raises(NotDelivered) as caught:
        opened(chat).channel().send(invitation(chat, ADA))
    assert caught.value.retry_after == 7 and not chat.sent()


@pytest.mark.parametrize("entries", [2, 60])
def test_a_digest_is_one_direct_message_within_the_chats_limits(chat, opened, entries):
    message = invitation(chat, ADA, text=HOSTILE)
    listed = (DigestEntry(message.question, (HOSTILE,)),) * entries
    digest = Digest(key="d" * 32, person=message.people[0], entries=listed)

    opened(chat).channel().send_digest(digest)

    ((notified, text),) = chat.sent()
    assert notified == ["ada"] and "stop" in text and "pass" not in text
    assert all("https://chat.test/1" in markup for markup in chat.live_markup(text))


def test_people_are_addressed_by_their_own_ids(chat, opened):
    channel = opened(chat).channel()

    assert channel.address(Contact(id=chat.person(ADA))) == chat.person(ADA)
    assert channel.address(Contact(id="Ada Byron", handle="ada")) is None


@pytest.mark.parametrize("invite", ["direct", "thread"])
def test_an_earlier_invitation_is_not_taken_for_the_next(chat, opened, invite):
    channel = opened(chat, invite=invite).channel()
    channel.send(invitation(chat, ADA))

    channel.send(replace(invitation(chat, BEN), key="n" * 32, repeat=True))

    assert [notified for notified, _ in chat.sent()] == [["ada"], ["ben"]]

import re
import threading
from dataclasses import replace

import pytest

from tests.receivers import eventually
from whoknows.data.posts import Deletion
from whoknows.data.times import DAY, SECOND, from_micros
from whoknows.dispatch.delivery.faults import channel_faults
from whoknows.errors import WhoknowsError
from whoknows.platforms.channels.base import Misconfigured, NotDelivered, Refused
from whoknows.store.service.ledger import Invitation


def failing(error, people="abcdefghijkl"):
    def fail(message):
        if message.people[0].id in people:
            raise error

    return fail


def test_private_messages_need_a_public_url(forum):
    with pytest.raises(WhoknowsError, match="public_url"):
        forum.configure({"server": {}})


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda forum: forum.preferences.opt_out("a"), "opted out"),
        (lambda forum: forum.preferences.update("a", away_from=from_micros(0)), "away"),
        (lambda forum: forum.configure(never=["a"]), "never invited"),
        (lambda forum: forum.ask(closed=True), "the question is closed"),
        (lambda forum: forum.ask(visibility="staff"), "not allowed"),
        (lambda forum: forum.reply("l"), "the question is answered"),
        (lambda forum: (forum.answers.update(a=1), forum.reply("a")), "replied"),
        (
            lambda forum: forum.workspace.put([Deletion(kind="question", id="q")]),
            "the question is deleted",
        ),
    ],
)
def test_a_queued_message_is_checked_again_as_it_leaves(forum, change, note):
    forum.ask(), forum.plan()
    change(forum)
    forum.dispatcher.courier.deliver_due(wait=True)
    assert "a" not in forum.told()
    assert (forum.invitation("a").state, forum.invitation("a").note) == ("cancelled", note)


def test_turning_sending_off_holds_what_is_queued(forum):
    forum.ask(), forum.plan()
    forum.configure({"delivery": {"channels": ["site"]}})
    forum.step()
    assert forum.ledger.counts() == {"queued": 3}


def test_failures_back_off_and_are_given_up_after_a_day(forum):
    forum.outbox.fail = failing(NotDelivered("down"), "a")
    forum.configure(patience_hours=48)
    forum.ask(), forum.step()
    waits = []
    while (invitation := forum.invitation("a")).state == "queued":
        waits.append((invitation.due_at - forum.now) // SECOND)
        forum.now = invitation.due_at
        forum.step()
    assert waits[:9] == [30, 60, 120, 240, 480, 960, 1920, 3600, 3600]
    assert (invitation.state, invitation.note) == ("failed", "gave up: down")
    forum.step()
    assert forum.told() == "bcd"


def test_a_refusal_brings_the_next_person(forum):
    forum.outbox.fail = failing(Refused("no such user"), "b")
    forum.ask(), forum.step(), forum.step()
    assert forum.told() == "acd"
    assert forum.invitation("b").outcome(forum.now + 9 * DAY) is None


def test_retry_after_pauses_the_whole_channel(forum):
    forum.outbox.fail = failing(NotDelivered("slow down", retry_after=3600), "a")
    forum.ask(), forum.step(), forum.step(hours=0.9)
    assert forum.told() == ""
    forum.outbox.fail = lambda message: None
    forum.step(hours=0.2)
    assert sorted(forum.told()) == list("abc")


def test_a_backlog_cannot_break_a_cap_when_it_clears(forum):
    forum.configure(
        {"delivery": {"send": True, "channels": ["site"], "give_up_hours": 99}}, per_day=1
    )
    forum.outbox.fail = failing(NotDelivered("down"))
    forum.ask("1"), forum.step(), forum.step(hours=30), forum.ask("2"), forum.step()
    forum.outbox.fail = lambda message: None
    forum.step(hours=1), forum.step(hours=1), forum.ask("3"), forum.step()
    assert [sorted(forum.told(q)) for q in "123"] == [list("abc"), list("def"), list("ghi")]


def test_a_message_that_may_have_arrived_is_repeated_once_under_its_key(forum):
    attempts = []

    def hang_up(message):
        attempts.append((message.key, message.repeat))
        raise TimeoutError("https://example.org/?secret=1")

    forum.configure(per_question=1, per_day=1)
    forum.outbox.fail = hang_up
    forum.ask()
    for _ in range(5):
        forum.step(hours=0.1)
    invitation = forum.invitation("a")
    assert attempts == [(invitation.message, False), (invitation.message, True)]
    assert (invitation.state, invitation.outcome(forum.now + 9 * DAY)) == ("unconfirmed", None)
    assert "secret" not in invitation.note
    assert forum.ledger.loads("a", forum.now, recorded=False)["a"].day == 1


def test_a_message_cut_off_by_a_crash_is_sent_after_the_restart(forum):
    forum.outbox.fail = failing(KeyboardInterrupt(), "b")
    forum.ask()
    with pytest.raises(KeyboardInterrupt):
        forum.step()
    assert forum.ledger.counts() == {"sent": 1, "sending": 1, "queued": 1}
    forum.outbox.fail = lambda message: None
    forum.restart(), forum.step()
    assert forum.told() == "ac"
    forum.step(hours=0.01)
    assert {m.people[0].id: m.repeat for m in forum.outbox.messages} == {
        "a": False,
        "b": True,
        "c": False,
    }


def test_a_hanging_receiver_delays_only_its_own_messages(forum, mailbox, receiver, monkeypatch):
    monkeypatch.setenv("WHOKNOWS_WEBHOOK_SECRET", "secret")
    tables = {
        "delivery": {"send": True, "channels": ["email", "webhook"]},
        "email": {"host": "127.0.0.1", "port": mailbox.port, "security": "none", "sender": "s@x.y"},
        "webhook": {"url": receiver.url},
    }
    forum.configure(tables, per_day=99, per_week=99)
    released = threading.Event()
    receiver.respond = lambda payload: released.wait(60) and (200, {}, {})
    mailbox.delays["a@example.org"] = 60
    for person in "ac":
        forum.context.contacts.put(person, {"email": f"{person}@example.org"})
    for number in range(12):
        forum.ask(str(number))
    forum.plan()

    def sent(person):
        forum.dispatcher.courier.deliver_due(wait=False)
        return len(forum.ledger.invitations(person=person, state="sent"))

    eventually(lambda: sent("c") == 12)
    assert (sent("a"), sent("b")) == (0, 0)
    released.set()
    eventually(lambda: sent("b") == 12)
    assert len(receiver.requests) == 12
    forum.dispatcher.courier.stop(0)


def test_a_fault_in_the_set_up_pauses_the_channel_and_uses_nobody_up(forum, caplog):
    attempts = []

    def relay_denied(message):
        attempts.append(message)
        raise Misconfigured("554 Relay access denied")

    forum.outbox.fail = relay_denied
    forum.ask(), forum.step(), forum.step(hours=0.1), forum.step(hours=0.1)
    database = forum.workspace.database
    assert (len(attempts), forum.ledger.counts()) == (2, {"queued": 3})
    assert channel_faults(database)["site"].reason == "554 Relay access denied"
    assert caplog.messages.count("Delivery by site is paused: 554 Relay access denied") == 1
    forum.outbox.fail = lambda message: None
    forum.configure(per_day=4), forum.step(hours=0.02)
    assert (sorted(forum.told()), channel_faults(database)) == (list("abc"), {})


def queue(forum, question, person="a", **fields):
    fields = {"state": "queued", "channel": "site", "message": question} | fields
    forum.ledger.add(Invitation(question=question, person=person, created_at=forum.now, **fields))


def test_a_digest_leaves_as_one_message_without_what_was_settled_meanwhile(forum):
    digests = []
    forum.outbox.send_digest = digests.append
    for question, chance in {"1": 0.1, "2": 0.3, "3": 0.2}.items():
        forum.ask(question, closed=question == "3")
        queue(forum, question, digest=True, message="m", probability=chance, reasons=(question,))
    forum.dispatcher.courier.deliver_due(wait=True)
    (digest,) = digests
    assert [(one.question.id, one.reasons) for one in digest.entries] == [
        ("2", ("2",)),
        ("1", ("1",)),
    ]
    assert forum.ledger.counts(digest=True) == {"sent": 2, "cancelled": 1}


@pytest.mark.parametrize(
    ("visibility", "quoted"), [("public", True), ("staff", False), (None, False)]
)
def test_a_reason_is_sent_only_while_the_thread_that_it_cites_is_public(forum, visibility, quoted):
    forum.ask()
    if visibility:
        forum.ask("earlier", visibility=visibility)
    queue(forum, "q", reasons=("answered “Layoffs”",), cited=("earlier",))
    forum.dispatcher.courier.deliver_due(wait=True)
    assert ("Layoffs" in forum.outbox.messages[0].people[0].reasons[0]) == quoted


def test_a_question_with_no_address_gets_the_operators_pattern_or_a_page_of_ours(forum):
    def address(question):
        forum.ask(question), queue(forum, question)
        forum.dispatcher.courier.deliver_due(wait=True)
        return forum.outbox.messages[-1].question.url

    assert re.fullmatch(r"https://whoknows.test/links/[\w.-]+/question", address("1"))
    delivery = {"send": True, "channels": ["site"], "question_url": "https://x.test/t/{id}"}
    forum.configure({"delivery": delivery})
    assert address("a/b") == "https://x.test/t/a%2Fb"


def test_someone_who_has_left_a_members_only_site_is_told_nothing(forum):
    config = forum.dispatcher.config
    config.link = replace(config.link, is_member=lambda contact: contact.id != "a")
    forum.ask(), queue(forum, "q"), queue(forum, "q", "b", message="m")
    forum.dispatcher.courier.deliver_due(wait=True)
    assert (forum.told(), forum.invitation("a").note) == ("b", "no longer a member of the site")

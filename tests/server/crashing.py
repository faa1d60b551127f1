"""Kills the service again and again under concurrent writes, then checks what it promised."""

import itertools
import random
import threading
import time
from collections import Counter
from dataclasses import dataclass

import httpx

from tests.dispatch.forum import EAGER
from tests.receivers import eventually, http_receiver, smtp_server
from tests.server.process import serving
from whoknows.data.posts import Person
from whoknows.data.times import NEVER
from whoknows.dispatch.settings.file import update_settings
from whoknows.store.service.contacts import Contacts
from whoknows.store.service.ledger import Ledger, wall_clock
from whoknows.store.service.preferences import Preferences
from whoknows.store.workspace import Workspace

CAP = 6
SEATS = 2
EXPERTS = [f"expert{number}" for number in range(400)]
#: They have chosen digests. The first has opted out, and the second has a cap of none.
READERS = [f"reader{number}" for number in range(300)]


@dataclass
class Survived:
    posts: int
    settings: int
    invitations: int
    digests: int
    repeated: int
    unconfirmed: int
    never_arrived: int


def crash_and_check(folder, kills, seed=0):
    workspace, rng = Workspace(folder), random.Random(seed)
    ledger, posts, settings = Ledger(workspace.database), {}, {}
    with smtp_server() as mailbox, http_receiver() as receiver:
        _configure(workspace, mailbox, receiver)
        with serving(folder) as served:
            done = threading.Event()
            writers = [
                threading.Thread(target=_write, args=(served.client, name, posts, settings, done))
                for name in "abc"
            ]
            for writer in writers:
                writer.start()
            try:
                for _ in range(kills):
                    _await_delivery(mailbox, receiver)
                    time.sleep(rng.uniform(0, 0.15))
                    served.kill()
                    _bring_digests_forward(workspace)
                    served.start()
            finally:
                done.set()
                for writer in writers:
                    writer.join()
            questions = [post["id"] for post in posts.values() if post["kind"] == "question"]
            eventually(lambda: _is_drained(ledger, questions), 120)
            for key, post in posts.items():
                assert served.client.get(f"/v1/posts/{key}").json().items() >= post.items()
            for url, change in settings.items():
                assert served.client.get(url).json().items() >= change.items()
        arrived = Counter(payload["id"] for payload in receiver.payloads)
        arrived.update(mail["Message-ID"][1:33] for mail in mailbox.mails)

    invitations = ledger.invitations()
    entries = [one for one in ledger.invitations(digest=True) if one.state != "collected"]
    digests = {(one.person, one.message) for one in entries}
    assert len(digests) == len(dict(digests)) > 0
    assert not dict(digests).keys() & READERS[:2]
    assert not {one.person for one in invitations}.intersection(READERS)
    assert workspace.database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    assert max(Counter(one.person for one in invitations).values()) == CAP
    assert {one.channel for one in invitations} == {"email", "webhook"}
    messages = {one.message: one for one in invitations + entries}
    assert arrived.keys() <= messages.keys()
    for one in invitations + entries:
        assert one.state == ("unconfirmed" if one.cut_offs == 2 else "sent")
        assert (one.state == "sent") <= arrived[one.message] <= min(1 + one.cut_offs, 2)
    return Survived(
        len(posts),
        len(settings),
        len(invitations),
        len(digests),
        repeated=sum(count > 1 for count in arrived.values()),
        unconfirmed=sum(one.state == "unconfirmed" for one in messages.values()),
        never_arrived=sum(not arrived[key] for key in messages),
    )


def _bring_digests_forward(workspace):
    """As if each reader's morning had come. Those who have had today's must get no second."""
    workspace.database.execute("UPDATE invitations SET due_at = 0 WHERE state = 'collected'")


def _configure(workspace, mailbox, receiver):
    """Three people are wanted for everything, so their caps bind; the rest fill the seats left."""
    with workspace.database.transaction():
        for person in EXPERTS[::2] + READERS[::2]:
            Contacts(workspace.database).put(person, {"email": f"{person}@example.org"})
        preferences = Preferences(workspace.database)
        for person in READERS:
            preferences.update(person, delivery="digest")
        preferences.opt_out(READERS[0]), preferences.update(READERS[1], per_day=0)
        workspace.put(Person(id=person) for person in EXPERTS)
    # Slow receivers, so that most kills land in the middle of a delivery.
    mailbox.delays = {f"{person}@example.org": 0.1 for person in EXPERTS + READERS}
    receiver.respond = lambda payload: time.sleep(0.1) or (200, {}, {})
    experts = {"scarce": EXPERTS[:3], "plenty": EXPERTS[3:]}
    experts |= {person: [person] for person in READERS}
    policy = EAGER | {"per_question": SEATS, "experts": experts}
    update_settings(
        workspace.path,
        {
            "policy": policy | {"per_day": CAP},
            "delivery": {"send": True, "channels": ["email", "webhook"], "retry_seconds": 2},
            "server": {"public_url": "https://whoknows.test"},
            "email": {
                "host": "127.0.0.1",
                "port": mailbox.port,
                "security": "none",
                "sender": "a@b",
            },
            "webhook": {"url": receiver.url},
        },
    )


def _write(client, name, posts, settings, done):
    for number in itertools.count():
        key, url = f"{name}{number}", f"/v1/people/{name}{number}/settings"
        question = {
            "id": key,
            "kind": "question",
            "author": key,
            "tags": ["plenty" if number % 4 == 3 else "scarce", READERS[number % len(READERS)]],
        }
        answer = {"id": f"re-{key}", "kind": "answer", "question_id": key, "author": f"me-{key}"}
        change = {"opted_out": True, "per_day": number}
        for post in (question, answer):
            if _acknowledged(client, "POST", "/v1/posts", post, done):
                posts[post["id"]] = post
        if _acknowledged(client, "PATCH", url, change, done):
            settings[url] = change
        if done.wait(0.05):
            return


def _acknowledged(client, method, url, body, done):
    """Send a request until it is answered, as a careful client would."""
    while not done.is_set():
        try:
            return client.request(method, url, json=body).raise_for_status()
        except httpx.TransportError:
            done.wait(0.05)
    return None


def _await_delivery(mailbox, receiver):
    before = len(mailbox.envelopes) + len(receiver.requests)
    eventually(lambda: len(mailbox.envelopes) + len(receiver.requests) > before + 8)


def _is_drained(ledger, questions):
    """Every question is decided, with all its seats filled where there are people to spare."""
    for question in questions:
        case = ledger.cases.get(question)
        if case is None or case.status == "waiting":
            return False
        if "plenty" in case.labels:
            assert len(ledger.invitations(question=question)) == SEATS
    digest_due = (ledger.next_digest_at() or NEVER) <= wall_clock()
    return not digest_due and not {"queued", "sending"} & {
        *ledger.counts(),
        *ledger.counts(digest=True),
    }

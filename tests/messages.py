"""Fixtures for channels: a message, and servers that receive it."""

import pytest

from tests.receivers import http_receiver, smtp_server
from whoknows.data.posts import Question
from whoknows.platforms.channels.base import Digest, DigestEntry, Invitee, Links, Message
from whoknows.platforms.client import certificates


@pytest.fixture
def message():
    def make(address, title="Why is the sky blue?", name="Ada", url="https://forum.test/t/1"):
        links = Links(*(f"https://w.test/links/{'t' * 90}/{a}" for a in ("pass", "snooze", "stop")))
        person = Invitee(id="7", address=address, name=name, reasons=(title,), links=links)
        question = Question(id="1", title=title, url=url, body="The body stays on the site.")
        return Message(key="k" * 32, question=question, people=(person,), site="forum.test")

    return make


@pytest.fixture
def mailbox():
    with smtp_server() as mailbox:
        yield mailbox


@pytest.fixture
def receiver():
    with http_receiver() as receiver:
        yield receiver


@pytest.fixture
def digest(message):
    def make(address):
        entries = tuple(
            DigestEntry(
                Question(id=n, title=f"Why {n}?", url=f"https://forum.test/t/{n}"), (f"knows {n}",)
            )
            for n in (1, 2)
        )
        return Digest(key="d" * 32, person=message(address).people[0], entries=entries)

    return make


@pytest.fixture
def trust(monkeypatch):
    """Makes TLS trust the authority in a file."""

    def trust(path):
        monkeypatch.setenv("SSL_CERT_FILE", str(path))
        certificates.cache_clear()

    yield trust
    certificates.cache_clear()

from contextlib import closing
from email.utils import formatdate

import pytest

from tests.standins.server import TOKEN, StandIn
from whoknows.errors import WhoknowsError
from whoknows.platforms import client as module
from whoknows.platforms.client import Client, InDoubt, SiteError, Stopped, Throttled
from whoknows.platforms.settings import secret

pytest_plugins = ["tests.standins.fixtures"]


class Scripted(StandIn):
    def answer(self, request):
        return 200, {"path": request.path}

    def first(self, *replies):
        script = iter(replies)
        self.fault = lambda _: next(script, None)


@pytest.fixture
def server(stand_in):
    return stand_in(Scripted, 0)


@pytest.fixture
def client(server):
    with closing(Client(server.url, {"Api-Key": TOKEN}, token=TOKEN)) as client:
        yield client


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_obeyed_as_seconds_or_as_a_date(server, client, waits, status):
    date = formatdate(module.now() + 100, usegmt=True)
    server.first((status, "", {"Retry-After": 40}), (status, "", {"Retry-After": date}))

    assert client.read("/a") == {"path": "/a"}
    assert waits[0] == pytest.approx(40, abs=1) and sum(waits) == pytest.approx(100, abs=3)


@pytest.mark.parametrize("value", ["soon", "nan", ""])
def test_a_throttle_with_no_usable_time_backs_off(server, client, waits, value):
    server.first(*[(429, "", {"Retry-After": value})] * 3)

    client.read("/a")

    assert waits == pytest.approx([10, 20, 40], abs=1)


def test_a_pause_of_many_hours_is_reported_and_kept(server, client, waits):
    server.first((429, "", {"Retry-After": 20 * 3600}))

    for _ in range(2):
        with pytest.raises(Throttled, match="20 hours"):
            client.read("/a")
    assert len(server.requests) == 1 and not waits


def test_failures_are_retried_a_few_times_and_refusals_never(server, client):
    server.first(*["error"] * 7, (403, {"errors": [f"The key {TOKEN} is wrong"]}))

    with pytest.raises(SiteError, match="502"):
        client.read("/a")
    with pytest.raises(SiteError, match=r"403: The key \[token\] is wrong"):
        client.read("/a")
    assert len(server.requests) == 8


def test_a_write_is_never_repeated(server, client):
    server.first("lose")

    with pytest.raises(InDoubt):
        client.write("POST", "/a", {})
    assert len(server.requests) == 1


def test_a_redirect_is_followed_on_the_same_origin_only(server, client, stand_in):
    elsewhere = stand_in(Scripted, 0)
    server.first((301, "", {"Location": "/b"}), None, (302, "", {"Location": elsewhere.url}))

    assert client.read("/a") == {"path": "/b"}
    with pytest.raises(SiteError, match=f"redirects to {elsewhere.url}"):
        client.read("/a")
    assert not elsewhere.requests


def test_a_redirect_loop_ends(server, client):
    server.fault = lambda _: (302, "", {"Location": "/a"})

    with pytest.raises(SiteError, match="302"):
        client.read("/a")


def test_a_reply_is_limited_after_it_is_unpacked(server, client, monkeypatch):
    monkeypatch.setattr(module, "MAX_REPLY_BYTES", 1 << 20)
    server.first((200, " " * (2 << 20)))

    with pytest.raises(SiteError, match="more than 1 MB"):
        client.read("/a")


def test_stopping_ends_the_retries(server, client):
    server.fault = lambda _: client.stop.set() or "error"

    with pytest.raises(Stopped):
        client.read("/a")
    assert len(server.requests) == 1


def test_a_malformed_token_is_refused_without_being_shown(monkeypatch):
    monkeypatch.setenv("WHOKNOWS_SITE_TOKEN", "first\nsecond")

    with pytest.raises(WhoknowsError) as refusal:
        secret("WHOKNOWS_SITE_TOKEN")
    assert "second" not in str(refusal.value)

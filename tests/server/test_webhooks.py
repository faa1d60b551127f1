import threading
from urllib.parse import urlencode

import pytest
from fastapi.testclient import TestClient

from tests.standins.board import ADA
from tests.standins.discourse import signature, signed
from tests.standins.sites import SECRET
from whoknows.api.operating.service import Service
from whoknows.platforms.repository.items import MARKER
from whoknows.platforms.webhooks import verify
from whoknows.server.app import create_app

pytest_plugins = ["tests.standins.fixtures"]


@pytest.fixture
def serve(stand_in, linked):
    """A connected stand-in, a way to post its events, and the service's tick."""

    def start(kind):
        site = stand_in(kind, 2)
        linked.connect(site)
        service = Service(linked.path)
        http = TestClient(create_app(service, "the service's own token"))

        def tick():
            service.link.sync(threading.Event())

        tick()
        return site, lambda event, to=kind: http.post(f"/webhooks/{to}", **event), tick

    return start


def test_githubs_published_example(monkeypatch):
    monkeypatch.setenv("WHOKNOWS_SITE_WEBHOOK_SECRET", "It's a Secret to Everybody")
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"

    assert verify(f"sha256={digest}", b"Hello, World!") is None


@pytest.mark.parametrize("kind", ["discourse", "github"])
def test_events_are_harmless_when_repeated_or_late(serve, linked, kind):
    site, post, tick = serve(kind)
    topic = site.board.ask()
    site.board.reply(topic, ADA)
    event = site.event(topic, SECRET)

    assert post(event).json() == {"queued": True}
    tick()
    position = linked.workspace.journal.position()
    post(event)
    tick()
    assert linked.workspace.journal.position() == position and len(linked.answers(topic)) == 1

    del site.board.topics[topic.id]
    post(event)
    tick()
    assert linked.question(topic) is None


@pytest.mark.parametrize("kind", ["discourse", "github"])
def test_an_event_without_the_right_signature_is_refused(serve, linked, monkeypatch, kind):
    site, post, tick = serve(kind)
    topic = site.board.ask()
    event = site.event(topic, SECRET)
    wrong = [
        event | {"headers": {}},
        event | {"headers": dict.fromkeys(event["headers"], "sha256=é".encode())},
        event | {"content": event["content"] + b" "},
        site.event(topic, "another secret"),
    ]

    assert [post(one).status_code for one in wrong] == [403] * 4
    assert post(event, to="github" if kind == "discourse" else "discourse").status_code == 404
    monkeypatch.setenv("WHOKNOWS_SITE_WEBHOOK_SECRET", "")
    assert post(site.event(topic, "")).status_code == 403
    tick()
    assert linked.question(topic) is None


def test_discourse_events_that_concern_no_stored_topic_fetch_nothing(serve):
    site, post, _ = serve("discourse")
    known = site.board.latest()[0].id
    events = [
        ({"ping": "OK"}, False),
        ([], False),
        ({"post": {"topic_id": "../admin"}}, False),
        ({"post": {"topic_id": 999, "topic_archetype": "private_message"}}, False),
        ({"topic": {"id": 999, "archetype": "private_message"}}, False),
        ({"topic": {"id": known, "archetype": "private_message"}}, True),
        ({"solved": {"topic_id": 999}}, True),
    ]

    for event, queued in events:
        assert post(signed(event, SECRET)).json() == {"queued": queued}, event
    form = {"X-Discourse-Event-Signature": signature(b"a=b", SECRET)}
    assert post({"content": b"a=b", "headers": form}).status_code == 400


def test_github_events_count_only_for_our_repository_and_others_comments(serve):
    site, post, _ = serve("github")
    topic = site.board.ask()
    form = urlencode({"payload": site.event(topic, SECRET)["content"]}).encode()

    assert not post(site.event(topic, SECRET, text=f"{MARKER}1f -->")).json()["queued"]
    assert not post(site.event(topic, SECRET, repository="acme/other")).json()["queued"]
    headers = {"X-Hub-Signature-256": signature(form, SECRET)}
    assert post({"content": form, "headers": headers}).json()["queued"]

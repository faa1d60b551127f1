import httpx
import pytest
import standardwebhooks

from tests.receivers import free_port
from whoknows.platforms.channels.base import NotDelivered, Refused
from whoknows.platforms.receiver.channel import WebhookChannel
from whoknows.platforms.receiver.settings import Webhook

SECRET = "whsec_c2l4dGVlbiBieXRlIGtleSBhbmQgbW9yZQ=="


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("WHOKNOWS_WEBHOOK_SECRET", SECRET)


def channel(url):
    return WebhookChannel(Webhook(url=url), 10)


def test_the_standards_own_library_accepts_the_signature(receiver, message):
    channel(receiver.url).send(sent := message("7", title='"}\n<b>', url="javascript:alert(1)"))
    ((_, headers, body),) = receiver.requests
    payload = standardwebhooks.Webhook(SECRET).verify(body, dict(headers))
    assert payload["id"] == headers["webhook-id"] == sent.key
    assert (payload["question"]["title"], payload["question"]["url"]) == ('"}\n<b>', None)
    assert payload["links"]["stop"] == sent.people[0].links.opt_out


@pytest.mark.parametrize(
    ("status", "error"),
    [(410, Refused), (404, NotDelivered), (503, NotDelivered), (307, NotDelivered)],
)
def test_statuses_and_that_redirects_are_not_followed(receiver, message, status, error):
    receiver.respond = lambda payload: (status, {"location": f"{receiver.url}/elsewhere"}, {})
    with pytest.raises(error, match=str(status)):
        channel(receiver.url).send(message("7"))
    assert len(receiver.requests) == 1


def test_a_dead_receiver_is_not_delivered_but_a_hang_up_is_unknown(receiver, message):
    with pytest.raises(NotDelivered) as caught:
        channel(f"http://127.0.0.1:{free_port()}/?key=hidden").send(message("7"))
    assert "hidden" not in str(caught.value)
    receiver.respond = lambda payload: None
    with pytest.raises(httpx.RemoteProtocolError):
        channel(receiver.url).send(message("7"))


def test_a_digest_also_reads_as_an_invitation_to_its_first_question(receiver, digest, monkeypatch):
    monkeypatch.setenv("WHOKNOWS_WEBHOOK_SECRET", "secret")
    WebhookChannel(Webhook(url=receiver.url), 10).send_digest(digest("7"))
    (payload,) = receiver.payloads
    assert (payload["type"], payload["question"]["id"], payload["person"]["id"]) == (
        "digest",
        "1",
        "7",
    )
    assert [entry["reasons"] for entry in payload["entries"]] == [["knows 1"], ["knows 2"]]

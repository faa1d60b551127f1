import pytest

from whoknows.platforms.channels.base import (
    Digest,
    DigestEntry,
    Misconfigured,
    NotDelivered,
    Refused,
)
from whoknows.platforms.client import InDoubt
from whoknows.platforms.slack.channel import SlackChannel
from whoknows.platforms.slack.settings import Slack


@pytest.fixture
def slack(receiver, monkeypatch):
    monkeypatch.setenv("WHOKNOWS_SLACK_TOKEN", "xoxb-test")
    return SlackChannel(Slack(api_url=receiver.url), 10)


def test_mentions_and_markup_stay_text(slack, receiver, message):
    title = "<!channel> *now* <https://evil.test|here> & @everyone"
    slack.send(message("U01AB", title=title, url="https://forum.test/t?a=1&b=|<!here>"))
    ((path, headers, _),), (call,) = receiver.requests, receiver.payloads
    assert (path, headers["authorization"]) == ("/chat.postMessage", "Bearer xoxb-test")
    assert (call["channel"], call["mrkdwn"], call["unfurl_links"]) == ("U01AB", False, False)
    assert "<" not in call["text"] and "&lt;!channel&gt;" in call["text"]
    *sections, links = call["blocks"]
    assert {section["text"]["type"] for section in sections} == {"plain_text"}
    assert sections[1]["text"]["text"] == title
    assert [link["text"].count("<") for link in links["elements"]] == [1, 1, 1, 1]
    assert links["elements"][0]["text"].startswith(
        "<https://forum.test/t?a=1&amp;b=%7C%3C!here%3E|"
    )


@pytest.mark.parametrize(
    ("name", "error"),
    [("channel_not_found", Refused), ("invalid_auth", Misconfigured), ("fatal_error", InDoubt)],
)
def test_errors_come_under_status_200(slack, receiver, message, name, error):
    receiver.respond = lambda payload: (200, {}, {"ok": False, "error": name})
    with pytest.raises(error, match=name):
        slack.send(message("U01AB"))


def test_a_rate_limit_says_how_long_to_wait(slack, receiver, message):
    receiver.respond = lambda payload: (429, {"Retry-After": "17"}, {})
    with pytest.raises(NotDelivered) as caught:
        slack.send(message("U01AB"))
    assert caught.value.retry_after == 17


def test_a_digest_too_long_for_slack_keeps_its_links(slack, receiver, message):
    one = message("U01AB")
    entries = (DigestEntry(one.question, ("a reason",)),) * 50

    slack.send_digest(Digest(key=one.key, person=one.people[0], entries=entries))

    blocks = receiver.payloads[0]["blocks"]
    assert len(blocks) == 50 and "Stop all invitations" in str(blocks[-1])

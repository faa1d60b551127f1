"""Invitations as Slack direct messages, through `chat.postMessage`."""

import html
import json

from whoknows.platforms.channels import wording
from whoknows.platforms.channels.base import Channel, Contact, Message, NotDelivered, Refused
from whoknows.platforms.channels.posting import post, require_success
from whoknows.platforms.settings import required_secret
from whoknows.platforms.slack.settings import Slack

#: Errors about this person or this message. The rest are about the app, and can be mended.
_REFUSALS = {"channel_not_found", "user_not_found", "user_disabled", "cannot_dm_bot", "is_archived"}
#: Slack says that after these, some of the operation may have succeeded.
_UNCERTAIN = {"internal_error", "fatal_error"}
_LONGEST_TEXT = 3000


class SlackChannel(Channel):
    """The app needs the `chat:write` scope."""

    parallel = 4

    def __init__(self, settings: Slack, timeout: float) -> None:
        self._url, self._timeout = f"{settings.api_url.rstrip('/')}/chat.postMessage", timeout

    def address(self, contact: Contact) -> str | None:
        return contact.slack

    def check(self) -> None:
        _token()

    def send(self, message: Message) -> None:
        body, headers = (
            json.dumps(payload(message)).encode(),
            {"authorization": f"Bearer {_token()}"},
        )
        with post(self._url, body, headers, self._timeout, "Slack") as response:
            require_success(response, "Slack")
            reply = json.loads(response.read())
        if not reply["ok"]:
            error = reply.get("error")
            failure = OSError if error in _UNCERTAIN else NotDelivered
            raise (Refused if error in _REFUSALS else failure)(f"Slack answered {error}")


def payload(message: Message) -> dict[str, object]:
    """The call's arguments. Users' text goes only where Slack reads no markup."""
    person, title = message.people[0], wording.title_of(message.question)
    reasons = "\n• ".join(["Why you:", *wording.reasons_of(person)])
    blocks: list[object] = [
        {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}
        for text in (wording.opening(message), title, reasons[:_LONGEST_TEXT])
    ]
    targets = {"Open the question": wording.safe_url(message.question.url)}
    if person.links:
        targets |= wording.choices(person.links)
    links = [f"<{_escaped(url)}|{label}>" for label, url in targets.items() if url]
    elements = [
        {"type": "mrkdwn", "text": link, "verbatim": True}
        for link in links
        if len(link) <= _LONGEST_TEXT
    ]
    if elements:
        blocks.append({"type": "context", "elements": elements})
    return {
        "channel": person.address,
        "text": _escaped(f"Can you help? {title}"),
        "blocks": blocks,
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _token() -> str:
    return required_secret("WHOKNOWS_SLACK_TOKEN", "the Slack app's bot token")

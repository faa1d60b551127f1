"""Invitations as JSON to a receiver of the operator's own, signed as Standard Webhooks are."""

import base64
import binascii
import hmac
import json
import time

from whoknows.errors import WhoknowsError
from whoknows.platforms.channels import wording
from whoknows.platforms.channels.base import Channel, Contact, Message, Refused
from whoknows.platforms.channels.posting import post, require_success
from whoknows.platforms.receiver.settings import Webhook
from whoknows.platforms.settings import required_secret

_VARIABLE = "WHOKNOWS_WEBHOOK_SECRET"
#: With these, the receiver says that it cannot reach this person.
_REFUSALS = (410, 422)


class WebhookChannel(Channel):
    """Reaches everyone, since the receiver looks people up by their ids."""

    parallel = 8

    def __init__(self, settings: Webhook, timeout: float) -> None:
        self._url, self._timeout = settings.url or "", timeout

    def address(self, contact: Contact) -> str | None:
        return contact.id

    def check(self) -> None:
        _key()

    def send(self, message: Message) -> None:
        body, timestamp = json.dumps(payload(message)).encode(), str(int(time.time()))
        headers = {
            "webhook-id": message.key,
            "webhook-timestamp": timestamp,
            "webhook-signature": signature(_key(), message.key, timestamp, body),
        }
        with post(self._url, body, headers, self._timeout, "the webhook") as response:
            if response.status_code in _REFUSALS:
                raise Refused(f"the webhook answered {response.status_code}")
            require_success(response, "the webhook")


def payload(message: Message) -> dict[str, object]:
    """What the receiver is told."""
    question, person = message.question, message.people[0]
    links = person.links
    return {
        "type": "invitation",
        "id": message.key,
        "site": message.site,
        "question": {
            "id": question.id,
            "title": question.title,
            "url": wording.safe_url(question.url),
            "tags": question.tags,
            "category": question.category,
            "visibility": question.visibility,
        },
        "person": {"id": person.id, "name": person.name},
        "reasons": person.reasons,
        "links": links and {"pass": links.decline, "snooze": links.snooze, "stop": links.opt_out},
    }


def signature(key: bytes, message_id: str, timestamp: str, body: bytes) -> str:
    """The value of the `webhook-signature` header."""
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def _key() -> bytes:
    text = required_secret(_VARIABLE, "the secret with which invitations to the webhook are signed")
    if not text.startswith("whsec_"):
        return text.encode()
    try:
        return base64.b64decode(text.removeprefix("whsec_") + "==")
    except (binascii.Error, ValueError):
        raise WhoknowsError(
            f"{_VARIABLE} begins with whsec_, but Base64 does not follow."
        ) from None

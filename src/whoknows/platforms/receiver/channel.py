"""Invitations as JSON to a receiver of the operator's own, signed as Standard Webhooks are."""

import base64
import binascii
import hmac
import json
import time

from whoknows.errors import WhoknowsError
from whoknows.platforms.channels import wording
from whoknows.platforms.channels.base import (
    Channel,
    Contact,
    Digest,
    DigestEntry,
    Invitee,
    Message,
    Misconfigured,
    Refused,
)
from whoknows.platforms.channels.posting import post, require_success
from whoknows.platforms.receiver.settings import Webhook
from whoknows.platforms.settings import required_secret

_VARIABLE = "WHOKNOWS_WEBHOOK_SECRET"
#: With these, the receiver says that it cannot reach this person.
_REFUSALS = (410, 422)
#: These, like a redirect, say that the address is wrong.
_WRONG_ADDRESS = (404, 405)


class WebhookChannel(Channel):
    """Reaches everyone, since the receiver looks people up by their ids."""

    parallel = 8
    digests = True

    def __init__(self, settings: Webhook, timeout: float) -> None:
        self._url, self._timeout = settings.url or "", timeout

    def address(self, contact: Contact) -> str | None:
        return contact.id

    def check(self) -> None:
        _key()

    def send(self, message: Message) -> None:
        entry = DigestEntry(message.question, message.people[0].reasons)
        self._post(message.key, _payload("invitation", message, message.people[0], entry))

    def send_digest(self, digest: Digest) -> None:
        # To a receiver that knows only invitations, it reads as one to the first question.
        payload = _payload("digest", digest, digest.person, digest.entries[0])
        self._post(digest.key, payload | {"entries": list(map(_entry, digest.entries))})

    def _post(self, key: str, payload: dict[str, object]) -> None:
        body, timestamp = json.dumps(payload).encode(), str(int(time.time()))
        headers = {
            "webhook-id": key,
            "webhook-timestamp": timestamp,
            "webhook-signature": signature(_key(), key, timestamp, body),
        }
        with post(self._url, body, headers, self._timeout, "the webhook") as response:
            if response.status_code in _REFUSALS:
                raise Refused(f"the webhook answered {response.status_code}")
            if response.is_redirect or response.status_code in _WRONG_ADDRESS:
                raise Misconfigured(f"the webhook answered {response.status_code}")
            require_success(response, "the webhook")


def _payload(
    kind: str, message: Message | Digest, person: Invitee, entry: DigestEntry
) -> dict[str, object]:
    links = person.links and {
        "pass": person.links.decline,
        "snooze": person.links.snooze,
        "stop": person.links.opt_out,
        "settings": person.links.settings,
    }
    return {
        "type": kind,
        "id": message.key,
        "site": message.site,
        **_entry(entry),
        "person": {"id": person.id, "name": person.name},
        "links": links,
    }


def _entry(entry: DigestEntry) -> dict[str, object]:
    question = entry.question
    return {
        "question": {
            "id": question.id,
            "title": question.title,
            "url": wording.safe_url(question.url),
            "tags": question.tags,
            "category": question.category,
            "visibility": question.visibility,
        },
        "reasons": entry.reasons,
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

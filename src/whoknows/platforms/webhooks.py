"""Signed webhooks. An event only says which thread to fetch, so order and repeats do not matter."""

import hashlib
import hmac
import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs, urlsplit

from whoknows.errors import WhoknowsError
from whoknows.platforms.discourse.topics import INBOX
from whoknows.platforms.github.discussions import MARKER
from whoknows.platforms.settings import SECRET_VARIABLE, SiteSettings, secret
from whoknows.platforms.sync.cursor import Cursor

SIGNATURE_HEADERS = {"discourse": "x-discourse-event-signature", "github": "x-hub-signature-256"}


class Unsigned(WhoknowsError):
    """An event that cannot be shown to come from the site."""


def receive(cursor: Cursor, site: SiteSettings, headers: Mapping[str, str], body: bytes) -> bool:
    """Check an event's signature, and durably note its thread. Returns whether one is now due.

    The names in `headers` are in lower case.
    """
    verify(headers.get(SIGNATURE_HEADERS[site.kind], ""), body)
    try:
        # GitHub's default content type is a form with the JSON in one field.
        text = parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body
        event = json.loads(text)
    except (ValueError, KeyError, RecursionError):
        raise WhoknowsError("Set the webhook's content type to application/json.") from None
    thread, only_known = (_discourse if site.kind == "discourse" else _github)(event, site)
    if type(thread) is not int or not 0 < thread < 2**31:
        return False
    return cursor.announce(str(thread), only_known=only_known)


def verify(signature: str, body: bytes) -> None:
    """Raise `Unsigned` unless the signature is `sha256=` and the body's HMAC under the secret."""
    if (key := secret(SECRET_VARIABLE)) is None:
        raise Unsigned(f"Webhooks are refused until {SECRET_VARIABLE} is set.")
    expected = "sha256=" + hmac.new(key.encode(), body, hashlib.sha256).hexdigest()
    if not hmac.compare_digest(signature.encode(errors="replace"), expected.encode()):
        raise Unsigned("The webhook's signature is missing or wrong.")


def _discourse(event: Any, site: SiteSettings) -> tuple[object, bool]:
    post = _at(event, "post") or _at(event, "solved") or _at(event, "like", "post")
    archetype = _at(event, "topic", "archetype") or _at(post, "topic_archetype")
    inboxes = any(name.lower().startswith(INBOX) for name in site.private)
    # With no inbox named, a personal message matters only if it used to be a topic.
    only_known = archetype == "private_message" and not inboxes
    return _at(event, "topic", "id") or _at(post, "topic_id"), only_known


def _github(event: Any, site: SiteSettings) -> tuple[object, bool]:
    # An organisation's or an app's webhook also reports other repositories.
    here = f"/{_at(event, 'repository', 'full_name')}".lower() == urlsplit(site.url).path.lower()
    ours = str(_at(event, "comment", "body")).startswith(MARKER)
    return _at(event, "discussion", "number") if here and not ours else None, False


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value

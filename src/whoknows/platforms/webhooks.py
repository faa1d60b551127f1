"""Signed webhooks. An event only says which thread to fetch, so order and repeats do not matter."""

import hashlib
import hmac
import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs

from whoknows.errors import WhoknowsError
from whoknows.platforms.registry import platforms, site_type
from whoknows.platforms.settings import SECRET_VARIABLE, SiteSettings, secret
from whoknows.platforms.sync.cursor import Cursor


class Unsigned(WhoknowsError):
    """An event that cannot be shown to come from the site."""


def takes_webhooks(site: SiteSettings, kind: str) -> bool:
    """Whether a site's events may be posted under this name. Two names can share one platform."""
    same = platforms().get(kind) is platforms()[site.kind]
    return same and site_type(site.kind).signature_header is not None


def receive(cursor: Cursor, site: SiteSettings, headers: Mapping[str, str], body: bytes) -> bool:
    """Check an event's signature, and durably note its thread. Returns whether one is now due.

    The names in `headers` are in lower case.
    """
    reader = site_type(site.kind)
    verify(headers.get(reader.signature_header or "", ""), body)
    news = reader.news_in(_event(body), site)
    return news is not None and cursor.announce(news.thread, only_known=news.only_known)


def verify(signature: str, body: bytes) -> None:
    """Raise `Unsigned` unless the signature is `sha256=` and the body's HMAC under the secret."""
    if (key := secret(SECRET_VARIABLE)) is None:
        raise Unsigned(f"Webhooks are refused until {SECRET_VARIABLE} is set.")
    expected = "sha256=" + hmac.new(key.encode(), body, hashlib.sha256).hexdigest()
    if not hmac.compare_digest(signature.encode(errors="replace"), expected.encode()):
        raise Unsigned("The webhook's signature is missing or wrong.")


def _event(body: bytes) -> Any:
    try:
        # GitHub's default content type is a form with the JSON in one field.
        text = parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body
        return json.loads(text)
    except (ValueError, KeyError, RecursionError):
        raise WhoknowsError("Set the webhook's content type to application/json.") from None

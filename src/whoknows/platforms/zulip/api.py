"""Zulip's REST API: a bot's key, forms for bodies, and JSON inside parameters."""

import base64
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from whoknows.platforms.client import Client, Form, Response, SiteError
from whoknows.platforms.payloads import Payload, parse
from whoknows.platforms.settings import TOKEN_VARIABLE, SiteSettings, secret
from whoknows.platforms.zulip.topics import RESOLVED, ZulipMessage, unresolved

#: The most messages a request that Zulip recommends.
PAGE_SIZE = 1000

#: A search, as operators with their operands. Their old names work in every version.
Narrow = Sequence[tuple[str, object]]


class ZulipAccount(Payload):
    """An item of `/users`."""

    user_id: str
    full_name: str
    is_bot: bool = False
    is_active: bool = True
    is_guest: bool = False


class _Messages(Payload):
    messages: list[ZulipMessage]
    found_oldest: bool = False


class ZulipApi(Client):
    """Calls an organisation as the bot whose address is the settings' `username`."""

    def __init__(self, settings: SiteSettings) -> None:
        key = secret(TOKEN_VARIABLE)
        pair = base64.b64encode(f"{settings.username}:{key}".encode()).decode()
        headers = {"Authorization": f"Basic {pair}"} if key else {}
        super().__init__(f"{settings.api_url or settings.url}/api/v1", headers, token=key)

    def complaint(self, response: Response) -> object:
        return response.field("msg")

    @cached_property
    def me(self) -> ZulipAccount:
        """The bot's own account."""
        return parse(ZulipAccount, self.read("/users/me"), "the bot's account")

    def post(self, path: str, **fields: Any) -> Any:
        """Make a request that changes something, once."""
        return self.write("POST", path, form(**fields))

    def messages(
        self, narrow: Narrow, *, html: bool = True, page_size: int = PAGE_SIZE
    ) -> Iterator[ZulipMessage]:
        """The messages that match a search, the latest first."""
        terms = [{"operator": name, "operand": value} for name, value in narrow]
        anchor: int | str = "newest"
        while True:
            asked = form(
                anchor=anchor, num_before=page_size, num_after=0, narrow=terms, apply_markdown=html
            )
            page = parse(_Messages, self.read("/messages", asked), "Zulip's messages")
            # The anchor itself is included.
            older = [one for one in page.messages if anchor == "newest" or one.id < int(anchor)]
            yield from reversed(older)
            if page.found_oldest or not older:
                return
            anchor, page_size = older[0].id, PAGE_SIZE

    def topic(self, channel: str, name: str) -> list[ZulipMessage]:
        """A topic's messages in order. Late replies to a resolved one arrive under its old name."""
        found = {
            message.id: message
            for topic in (unresolved(name), RESOLVED + unresolved(name))
            for message in self.messages([("stream", int(channel)), ("topic", topic)])
        }
        return [found[key] for key in sorted(found)]

    def message(self, key: object) -> ZulipMessage | None:
        """One message, or None if it is gone or hidden from the bot."""
        with refusal_ignored():
            return parse(ZulipMessage, self.read(f"/messages/{key}").get("message"), "a message")
        return None


def form(**fields: Any) -> Form:
    """Fields as Zulip takes them: text as it is, and anything else as JSON."""
    return Form({k: v if isinstance(v, str) else json.dumps(v) for k, v in fields.items()})


@contextmanager
def refusal_ignored() -> Iterator[None]:
    """Zulip answers 400, not 404, about a message, person or queue that is not there."""
    try:
        yield
    except SiteError as error:
        if error.status != 400:
            raise

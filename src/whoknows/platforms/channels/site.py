"""What the sites' channels share: addressing by handle, and what a site's errors mean."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from whoknows.platforms.channels.base import (
    Channel,
    Contact,
    Message,
    Misconfigured,
    NotDelivered,
    Refused,
)
from whoknows.platforms.client import SiteError, Throttled

_HANDLE = re.compile(r"\w[\w.-]*")
_MARKUP = re.compile(r"[\\`*_\[\]<>&#@~|$]|[.:](?=\S)")
# Sites look for mentions, references (#1, !1, GH-1, a commit's hash), emoji and addresses after
# they have undone the escapes, so each of these is also split by a character that does not show.
_LINKED = re.compile(r"[@#]|[.:!](?=\S)|\bGH-|[0-9a-f]{6}(?=[0-9a-f])", re.I)
_WORD_JOINER = "\u2060"


def markdown(text: str) -> str:
    """One line of users' text as Markdown that shows it, and links to or mentions nothing."""
    split = _LINKED.sub(rf"\g<0>{_WORD_JOINER}", text)
    return _MARKUP.sub(r"\\\g<0>", split)


@contextmanager
def as_delivery_errors() -> Iterator[None]:
    """Say in the dispatcher's terms why a call to a site failed."""
    try:
        yield
    except Throttled as error:
        raise NotDelivered(str(error), error.seconds) from None
    except SiteError as error:
        if error.status in (400, 404, 410, 422):
            raise Refused(str(error)) from None
        # A token or a permission can be mended, and the message then still goes out.
        raise (Misconfigured if error.status in (401, 403) else NotDelivered)(str(error)) from None


class SiteChannel(Channel):
    """Reaches people by their handle on the site."""

    def address(self, contact: Contact) -> str | None:
        """The handle, unless it could be read as more than one name."""
        return contact.handle if contact.handle and _HANDLE.fullmatch(contact.handle) else None

    def send(self, message: Message) -> None:
        """Deliver a message about one of the site's own questions."""
        if not (message.question.id or "").isalnum():
            raise Refused("The question did not come from the site.")
        with as_delivery_errors():
            self.deliver(message)

    @abstractmethod
    def deliver(self, message: Message) -> None:
        """Make the site's own calls. Doing so twice for one message must invite nobody twice."""

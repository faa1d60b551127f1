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
# Dots and colons make links and emoji only inside a word. Left alone elsewhere, they keep the
# plain-text copies that sites send by e-mail readable.
_MARKUP = re.compile(r"[\\`*_\[\]<>&#@~|$]|[.:](?=\S)")
_WORD_JOINER = "\u2060"


def markdown(text: str) -> str:
    """One line of users' text as Markdown that shows it, and links to or mentions nothing."""
    # Both sites look for mentions and references after they have undone the escapes.
    return _MARKUP.sub(lambda m: f"\\{m[0]}{_WORD_JOINER * (m[0] in '@#')}", text)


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

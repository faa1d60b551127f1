"""One e-mail, reduced to what threading and routing need."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy
from email.message import Message
from email.utils import getaddresses, parsedate_to_datetime
from typing import NamedTuple

from whoknows.data import limits
from whoknows.data.times import utc
from whoknows.errors import WhoknowsError
from whoknows.platforms.mail.bodies import ADDRESS, own_words, without_addresses
from whoknows.sources.io.markup import own_text

_BRACKETED = re.compile(r"<([^<>\s]+)>")
_DISGUISED = re.compile(r"^(\S+) at (\S+\.\S+)(?= \(|$)")
#: What some programs write for an id that they lack. It must not join unrelated messages.
_NO_ID = ("<>", "null", "(null)", "none")
#: A date before this comes from a clock that was never set.
_EARLIEST = datetime(1980, 1, 2, tzinfo=UTC)
_LONGEST_HEADER = 20_000


class UnusableMail(Exception):
    """A message that is left out. The text is the reason, under which it is counted."""


class Mailbox(NamedTuple):
    """A name and an address in lower case. Either may be empty."""

    name: str
    address: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Mail:
    """`id` and `ancestors` are hashes of Message-IDs, which often hold an address."""

    id: str
    ancestors: tuple[str, ...]
    sent_at: datetime
    sender: Mailbox
    #: Where a list that rewrites `From` may have put the real sender.
    originals: tuple[Mailbox, ...]
    recipients: tuple[Mailbox, ...]
    #: It has the headers that say where it was sent, which some archives take out.
    addressed: bool
    subject: str
    body: str
    list_name: str | None
    list_address: str | None
    url: str | None
    automatic: bool  #: a program wrote it


def opaque(text: str) -> str:
    """A short id that stands for a text and does not show it."""
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def parse_mail(raw: bytes) -> Mail:
    """Read a message, without whatever is malformed in it, or raise `UnusableMail`."""
    try:
        return _reduced(message_from_bytes(raw))
    except RecursionError:
        raise UnusableMail("nested too deeply") from None
    except (TypeError, ValueError):
        # The standard library notes most defects, but raises these for a few in MIME parameters.
        raise UnusableMail("malformed message") from None


def _reduced(message: Message) -> Mail:
    text = _text(message)[: limits.MAX_BODY_LENGTH]
    # Reversed, so that the first of a repeated header stands.
    headers = {
        name.lower(): " ".join(value[:_LONGEST_HEADER].split())
        for name, value in reversed(list(message.raw_items()))
    }

    def get(name: str) -> str:
        return headers.get(name, "")

    automatic = get("auto-submitted").lower()  # RFC 3834
    if automatic.startswith("auto-replied") or "x-autoreply" in headers:
        raise UnusableMail("automatic reply")
    own = _ids(get("message-id")) or [f"{get('from')} {get('date')} {get('subject')}"]
    # Old programs put the address of the person whom they answer before the id.
    ancestors = _ids(get("references")) + _ids(get("in-reply-to"))[-1:]
    sender = _sender(get("from"))
    posting = ADDRESS.search(get("list-post"))
    return Mail(
        id=opaque(own[0]),
        ancestors=tuple(opaque(key) for key in dict.fromkeys(ancestors) if key != own[0]),
        sent_at=_time(get("date"), get("received").rpartition(";")[2], _envelope_date(message)),
        sender=sender,
        originals=_mailboxes(get("x-original-from"), get("x-original-sender"), get("reply-to")),
        recipients=_mailboxes(get("to"), get("cc")),
        addressed=not headers.keys().isdisjoint(("to", "cc", "received")),
        subject=without_addresses(_decoded(get("subject")))[: limits.MAX_TITLE_LENGTH],
        body=own_words(text, sender.name)[: limits.MAX_BODY_LENGTH],
        list_name=next((key.partition(".")[0].lower() for key in _ids(get("list-id"))), None),
        list_address=posting[0].lower() if posting else None,
        url=next(iter(_ids(get("archived-at"))), None),
        automatic=automatic.startswith("auto"),
    )


def _ids(header: str) -> list[str]:
    """The values in angle brackets, or bare. Archivers also encode long ones, or fold them."""
    text = _decoded(header)
    bracketed = _BRACKETED.findall(text.replace(" ", ""))
    found = bracketed or [word for word in text.split() if "@" in word or word == text]
    return [key for key in found if key.lower() not in _NO_ID]


def _decoded(header: str) -> str:
    if header.isascii() and "=?" not in header:
        return header
    return " ".join(str(policy.default.header_factory("subject", header)).split())


def _sender(header: str) -> Mailbox:
    """Archivers encode, disguise and unquote this header in ways that a strict parser refuses."""
    text = _DISGUISED.sub(r"\1@\2", _decoded(header))
    found = _BRACKETED.findall(text) or ADDRESS.findall(text)
    address = found[-1] if found else ""
    name = text.replace(f"<{address}>", "").strip()
    if address and (commented := re.fullmatch(rf"{re.escape(address)} ?\((.*)\)", name)):
        name = commented[1]
    return Mailbox(re.sub(r'["\\]', "", name).strip(), address.lower())


def _mailboxes(*headers: str) -> tuple[Mailbox, ...]:
    pairs = (pair for header in headers if header for pair in getaddresses([header]))
    return tuple(Mailbox(_decoded(name), to.lower()) for name, to in pairs if "@" in to)


def _envelope_date(message: Message) -> str:
    return " ".join((message.get_unixfrom() or "").split()[-5:])


def _time(*dates: str) -> datetime:
    """The first of these dates that can be true."""
    for date in dates:
        try:
            time = utc(parsedate_to_datetime(date.strip()))
        except (ValueError, OverflowError, WhoknowsError):
            continue
        if _EARLIEST < time < datetime.now(UTC) + timedelta(days=1):
            return time
    raise UnusableMail("no date")


def _text(message: Message) -> str:
    """The first plain part that holds any text, or else the first in HTML."""
    parts = sorted(_inline_parts(message), key=lambda part: part.get_content_subtype() != "plain")
    for part in parts:
        content = part.get_payload(decode=True)
        assert isinstance(content, bytes)
        try:
            text = content.decode(part.get_content_charset("utf-8"), "replace")
        except (LookupError, ValueError):  # such as "unknown-8bit"
            text = content.decode(errors="replace")
        if part.get_content_subtype() == "html":
            text = own_text(text, html=True) or ""
        # Beside an HTML message, the only plain part is often the list's footer.
        if len(parts) == 1 or own_words(text):
            return text
    return ""


def _inline_parts(part: Message) -> Iterator[Message]:
    if part.get_content_disposition() == "attachment":
        return
    if part.get_content_type() in ("text/plain", "text/html"):
        yield part
    elif part.get_content_maintype() == "multipart" and part.is_multipart():
        for inner in part.get_payload():
            assert isinstance(inner, Message)
            yield from _inline_parts(inner)

"""An invitation or a digest as a plain-text e-mail, ready for the wire."""

from email import charset, policy
from email.header import Header
from email.message import Message as Mail
from email.utils import formataddr, formatdate

from whoknows.data.posts import Question
from whoknows.platforms.channels import wording
from whoknows.platforms.channels.base import Digest, Invitee, Message

#: A name and an address.
Sender = tuple[str, str]

_UTF8 = charset.Charset("utf-8")
_UTF8.body_encoding = charset.QP
# The newer policies decode "=?utf-8?...?=" inside a title, and re-encode a long link.
_POLICY = policy.compat32.clone(linesep="\r\n")
_SUBJECT_TITLE = 120


def invitation_mail(message: Message, sender: Sender) -> bytes:
    """The e-mail that asks one person about one question."""
    person, title = message.people[0], wording.title_of(message.question)
    paragraphs = [
        wording.opening(message),
        _question(message.question),
        "\n  - ".join(["Why you:", *wording.reasons_of(person)]) if person.reasons else "",
        *_choices(person, digest=False),
    ]
    subject = f"Can you help? {wording.one_line(title, _SUBJECT_TITLE)}"
    return _mail(message.key, sender, person, subject, paragraphs)


def digest_mail(digest: Digest, sender: Sender) -> bytes:
    """The e-mail that lists a person's open questions, each with its best reason."""
    entries = [
        "\n  Why you: ".join([_question(entry.question), *wording.reasons_of(entry)[:1]])
        for entry in digest.entries
    ]
    first = wording.one_line(wording.title_of(digest.entries[0].question), _SUBJECT_TITLE)
    more = f" (and {len(entries) - 1} more)" if len(entries) > 1 else ""
    paragraphs = [wording.digest_opening(digest), *entries, *_choices(digest.person, digest=True)]
    return _mail(digest.key, sender, digest.person, f"Still open: {first}{more}", paragraphs)


def _question(question: Question) -> str:
    place = wording.safe_url(question.url) or wording.whereabouts(question)
    return f"  {wording.title_of(question)}\n  {place}"


def _choices(person: Invitee, *, digest: bool) -> list[str]:
    links = wording.choices(person.links, digest=digest) if person.links else {}
    return [f"{label}:\n{url}" for label, url in links.items()]


def _mail(key: str, sender: Sender, person: Invitee, subject: str, paragraphs: list[str]) -> bytes:
    mail = Mail(_POLICY)
    mail["From"] = formataddr(sender)
    mail["To"] = person.address
    plain = subject.isascii() and "=?" not in subject
    mail["Subject"] = subject if plain else Header(subject, _UTF8, header_name="Subject").encode()
    mail["Date"] = formatdate(usegmt=True)
    mail["Message-ID"] = f"<{key}@{sender[1].rpartition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"
    unfolded = b""
    if person.links:
        # RFC 8058: a mail program's own unsubscribe button posts to the link. The header is written
        # here because folding would put a line break before the link, which some programs reject.
        unfolded = f"List-Unsubscribe: <{wording.safe_url(person.links.opt_out)}>\r\n".encode()
        mail["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    greeting = f"Hello {wording.one_line(person.name, 80)}," if person.name else "Hello,"
    mail.set_payload("\n\n".join(filter(None, [greeting, *paragraphs])) + "\n", _UTF8)
    return unfolded + mail.as_bytes()

"""Invitations by e-mail, as plain text over SMTP."""

import smtplib
import ssl
from contextlib import closing, suppress
from email import charset, policy
from email.header import Header
from email.message import Message as Mail
from email.utils import formataddr, formatdate, parseaddr

from whoknows.platforms.channels import wording
from whoknows.platforms.channels.base import Channel, Contact, Message, NotDelivered, Refused
from whoknows.platforms.mail.settings import Email
from whoknows.platforms.settings import required_secret

_UTF8 = charset.Charset("utf-8")
_UTF8.body_encoding = charset.QP
# The newer policies decode "=?utf-8?...?=" inside a title, and re-encode a long link.
_POLICY = policy.compat32.clone(linesep="\r\n")


class EmailChannel(Channel):
    """One connection for each message, so that a recipient who hangs holds up nobody else."""

    parallel = 8

    def __init__(self, settings: Email, timeout: float) -> None:
        self._settings, self._timeout = settings, timeout
        self._sender = parseaddr(settings.sender or "")

    def address(self, contact: Contact) -> str | None:
        return contact.email

    def check(self) -> None:
        if self._settings.username:
            _password()

    def send(self, message: Message) -> None:
        try:
            smtp = self._connect()
        except OSError as error:
            raise NotDelivered(f"the mail server cannot be reached: {error}") from None
        with closing(smtp):
            self._introduce(smtp, message.people[0].address)
            try:
                reply = smtp.data(compose(message, *self._sender))
            except smtplib.SMTPDataError as error:
                reply = error.smtp_code, b""
            _accepted(reply[0], "the message")
            with suppress(OSError):
                smtp.quit()

    def _connect(self) -> smtplib.SMTP:
        host, port = self._settings.host or "", self._settings.port
        name = self._sender[1].rpartition("@")[2]
        if self._settings.security == "tls":
            context = ssl.create_default_context()
            return smtplib.SMTP_SSL(host, port, name, timeout=self._timeout, context=context)
        return smtplib.SMTP(host, port, name, timeout=self._timeout)

    def _introduce(self, smtp: smtplib.SMTP, recipient: str) -> None:
        """Every step before the message itself, in which a failure means that nothing arrived."""
        try:
            if self._settings.security == "starttls":
                smtp.starttls(context=ssl.create_default_context())
            smtp.ehlo_or_helo_if_needed()
            if self._settings.username:
                smtp.login(self._settings.username, _password())
            if (code := smtp.mail(self._sender[1])[0]) >= 400:
                raise NotDelivered(f"the mail server answered {code} to the sender")
            _accepted(smtp.rcpt(recipient)[0], "the recipient")
        except (OSError, UnicodeError) as error:
            why = error if isinstance(error, OSError) else "an address or password is not ASCII"
            raise NotDelivered(f"the mail server cannot be used: {why}") from None


def compose(message: Message, sender_name: str, sender_address: str) -> bytes:
    """The e-mail for a private message, ready for the wire."""
    person, title = message.people[0], wording.title_of(message.question)
    subject = f"Can you help? {wording.one_line(title, 120)}"
    mail = Mail(_POLICY)
    mail["From"] = formataddr((sender_name, sender_address))
    mail["To"] = person.address
    plain = subject.isascii() and "=?" not in subject
    mail["Subject"] = subject if plain else Header(subject, _UTF8, header_name="Subject").encode()
    mail["Date"] = formatdate(usegmt=True)
    mail["Message-ID"] = f"<{message.key}@{sender_address.rpartition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"
    paragraphs = [
        f"Hello {wording.one_line(person.name, 80)}," if person.name else "Hello,",
        wording.opening(message),
        "\n".join(f"  {line}" for line in (title, wording.safe_url(message.question.url)) if line),
        "\n  - ".join(["Why you:", *wording.reasons_of(person)]),
    ]
    unfolded = b""
    if person.links:
        paragraphs += [f"{text}:\n{url}" for text, url in wording.choices(person.links).items()]
        # RFC 8058: a mail program's own unsubscribe button posts to the link. The header is written
        # here because folding would put a line break before the link, which some programs reject.
        unfolded = f"List-Unsubscribe: <{wording.safe_url(person.links.opt_out)}>\r\n".encode()
        mail["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    mail.set_payload("\n\n".join(paragraphs) + "\n", _UTF8)
    return unfolded + mail.as_bytes()


def _password() -> str:
    return required_secret("WHOKNOWS_SMTP_PASSWORD", "the password of email.username")


def _accepted(code: int, what: str) -> None:
    why = f"the mail server answered {code} to {what}"
    # 530 asks for a login or for TLS, which is the operator's to mend and no fault of the address.
    if code >= 500 and code != 530:
        raise Refused(why)
    if not 200 <= code < 300:
        raise NotDelivered(why)

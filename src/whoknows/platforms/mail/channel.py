"""Invitations and digests by e-mail, over SMTP."""

import re
import smtplib
import ssl
from contextlib import ExitStack, closing, suppress
from email.utils import parseaddr

from whoknows.platforms.channels import wording
from whoknows.platforms.channels.base import (
    Channel,
    Contact,
    Digest,
    Message,
    Misconfigured,
    NotDelivered,
    Refused,
)
from whoknows.platforms.client import certificates
from whoknows.platforms.mail.letters import digest_mail, invitation_mail
from whoknows.platforms.mail.settings import Email
from whoknows.platforms.settings import required_secret

#: RFC 3463's status codes, and those among them that blame the recipient's address or mailbox.
_STATUS = re.compile(r"5\.\d+\.\d+")
_BAD_RECIPIENT = re.compile(r"5\.(1\.(1|2|3|4|6|10)|2\.[0-2])\b")
#: Without such a code: RFC 5321's replies for a bad mailbox, which servers also use for policy.
_BAD_MAILBOX = range(550, 554)
_MAILBOX = re.compile(r"user|mailbox|recipient|address|account|no such", re.IGNORECASE)
_POLICY = re.compile(r"relay|auth|sender|polic|block|spam|denied|permit|allow|tls", re.IGNORECASE)


class EmailChannel(Channel):
    """One connection for each message, so that a recipient who hangs holds up nobody else."""

    parallel = 8
    digests = True

    def __init__(self, settings: Email, timeout: float) -> None:
        self._settings, self._timeout = settings, timeout
        self._sender = parseaddr(settings.sender or "")

    def address(self, contact: Contact) -> str | None:
        return contact.email

    def check(self) -> None:
        if self._settings.username:
            _password()

    def send(self, message: Message) -> None:
        self._submit(message.people[0].address, invitation_mail(message, self._sender))

    def send_digest(self, digest: Digest) -> None:
        self._submit(digest.person.address, digest_mail(digest, self._sender))

    def _submit(self, recipient: str, mail: bytes) -> None:
        with closing(self._open(recipient)) as smtp:
            try:
                reply: tuple[int, bytes | str] = smtp.data(mail)
            except smtplib.SMTPDataError as error:
                reply = error.smtp_code, error.smtp_error
            _require_success(*reply, recipient, "the message")
            with suppress(OSError):
                smtp.quit()

    def _open(self, recipient: str) -> smtplib.SMTP:
        """Every step before the message itself, in which a failure means that nothing arrived."""
        with ExitStack() as on_failure:
            try:
                smtp = on_failure.enter_context(closing(self._connect()))
                if self._settings.security == "starttls":
                    smtp.starttls(context=certificates())
                smtp.ehlo_or_helo_if_needed()
                if self._settings.username:
                    smtp.login(self._settings.username, _password())
                _require_success(*smtp.mail(self._sender[1]), recipient, "the sender")
                _require_success(*smtp.rcpt(recipient), recipient, "the recipient")
            except smtplib.SMTPResponseException as error:
                raise _failure(error.smtp_code, error.smtp_error, recipient, "the login") from None
            except (smtplib.SMTPNotSupportedError, ssl.SSLError) as error:
                raise Misconfigured(f"the mail server cannot be used: {error}") from None
            except UnicodeError:
                raise Misconfigured("the sender's address or the password is not ASCII") from None
            except OSError as error:
                raise NotDelivered(f"the mail server cannot be reached: {error}") from None
            on_failure.pop_all()
        return smtp

    def _connect(self) -> smtplib.SMTP:
        host, port = self._settings.host or "", self._settings.port
        name = self._sender[1].rpartition("@")[2]
        if self._settings.security == "tls":
            return smtplib.SMTP_SSL(host, port, name, timeout=self._timeout, context=certificates())
        return smtplib.SMTP(host, port, name, timeout=self._timeout)


def _password() -> str:
    return required_secret("WHOKNOWS_SMTP_PASSWORD", "the password of email.username")


def _require_success(code: int, reply: bytes | str, recipient: str, step: str) -> None:
    if not 200 <= code < 300:
        raise _failure(code, reply, recipient, step)


def _failure(code: int, reply: bytes | str, recipient: str, step: str) -> Exception:
    """Whose fault a reply is. A permanent one is the set-up's unless it blames the recipient."""
    words = reply if isinstance(reply, str) else reply.decode(errors="replace")
    # The reason is stored and shown, and an address must not outlive its owner's erasure there.
    words = wording.one_line(re.sub(re.escape(recipient), "…", words, flags=re.IGNORECASE), 200)
    reason = f"the mail server answered {step} with: {code} {words}".strip()
    if code < 500:
        return NotDelivered(reason)
    if _STATUS.match(words):
        recipients_fault = step != "the sender" and bool(_BAD_RECIPIENT.match(words))
    else:
        plain = code in _BAD_MAILBOX and bool(_MAILBOX.search(words)) and not _POLICY.search(words)
        recipients_fault = step == "the recipient" and plain
    return Refused(reason) if recipients_fault else Misconfigured(reason)

"""The `[email]` section of the settings file."""

from email.utils import parseaddr
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from whoknows.platforms.settings import Section


def _mailbox(sender: str) -> str:
    if "@" not in parseaddr(sender)[1] or not sender.isprintable():
        raise ValueError("write an address, such as Our Forum <invitations@example.org>")
    return sender


class Email(Section):
    """The mail server. The password is read from WHOKNOWS_SMTP_PASSWORD."""

    host: str | None = Field(default=None, examples=["smtp.example.org"])
    """The SMTP server."""
    port: int = Field(default=587, ge=1, le=65535)
    """Usually 587 with "starttls", or 465 with "tls"."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    """One of "starttls", "tls" and "none"."""
    username: str | None = Field(default=None, examples=["invitations@example.org"])
    """The account, if the server asks for one."""
    sender: Annotated[str, AfterValidator(_mailbox)] | None = Field(
        default=None, examples=["Our Forum <invitations@example.org>"]
    )
    """Whom the invitations come from."""

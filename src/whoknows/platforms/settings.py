"""The `[site]` section of the settings file, and the site's secrets in the environment."""

import os
import re
from datetime import date
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from whoknows.errors import WhoknowsError

TOKEN_VARIABLE = "WHOKNOWS_SITE_TOKEN"
PASSWORD_VARIABLE = "WHOKNOWS_SITE_PASSWORD"
SECRET_VARIABLE = "WHOKNOWS_SITE_WEBHOOK_SECRET"

_HOST = re.compile(r"([\w-]{1,63}(\.[\w-]{1,63})*\.?|\[[\da-fA-F:.]+\])(:\d+)?")


def _site_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or not url.isprintable():
        raise ValueError("write a whole address, beginning with https://")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError(f"leave out any password, ? and # (tokens go in {TOKEN_VARIABLE})")
    if not _HOST.fullmatch(parts.netloc) or parts.port == 0:
        raise ValueError("its host or port is malformed")
    return url.rstrip("/")


Address = Annotated[str, AfterValidator(_site_address)]


class Section(BaseModel):
    """One table of the settings file. A misspelt key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
    )


class SiteSettings(Section):
    """The connected site. Its token is read from WHOKNOWS_SITE_TOKEN."""

    kind: str
    """The software that the site runs."""
    url: Address
    """Where people read the site."""
    api_url: Address | None = None
    """Where its API is, if not in the usual place for its kind."""
    since: date | None = None
    """Leave out threads that have been idle since before this day."""
    private: tuple[str, ...] = ()
    """The restricted categories or channels to read as well."""
    bots: tuple[str, ...] = ()
    """The handles of accounts that are programs. They are never credited or invited."""
    username: str = Field("system", pattern=r"^[\w.@+\-]+$")
    """The account to act as: its username on Discourse, its e-mail address on Apache Answer."""
    tag: str | None = Field(None, pattern=r"^[^\s;]+$")
    """On Stack Exchange, read only the questions with this tag."""
    poll_minutes: float = Field(5, gt=0, le=24 * 60)
    """How often the service asks the site what is new."""


def secret(variable: str) -> str | None:
    """A token or a secret from the environment, or None if it is not set."""
    value = os.environ.get(variable, "").strip()
    # An HTTP library that refuses a header quotes it, which would put the token in a log.
    if not value.isprintable():
        raise WhoknowsError(f"{variable} holds a line break or another control character.")
    return value or None


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or not url.isprintable():
        raise ValueError("write a whole address, beginning with https:// or http://")
    return url


WebAddress = Annotated[str, AfterValidator(_web_address)]


def required_secret(variable: str, purpose: str) -> str:
    """A secret that must be set. `purpose` ends the sentence "Set VARIABLE to ..."."""
    if not (value := secret(variable)):
        raise WhoknowsError(f"Set {variable} to {purpose}.")
    return value

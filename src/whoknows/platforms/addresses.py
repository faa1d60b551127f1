"""From the address of any of a site's pages to the kind of site that is there, and its settings."""

from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from pydantic import TypeAdapter, ValidationError

from whoknows.errors import WhoknowsError
from whoknows.platforms.client import Client, Response, SiteError
from whoknows.platforms.registry import site_kinds, site_type
from whoknows.platforms.settings import Address


def locate(url: str, kind: str | None = None, api_url: str | None = None) -> dict[str, Any]:
    """The `[site]` settings for an address.

    An unfamiliar host is asked what it runs, without the token.
    """
    try:
        page = urlsplit(url.strip() if "://" in url else f"https://{url.strip()}")
    except ValueError:
        raise WhoknowsError("That is not a web address.") from None
    page = page._replace(netloc=page.netloc.lower(), path=page.path.rstrip("/"))
    _check(f"{page.scheme}://{page.netloc}")
    given = {"api_url": _check(api_url)} if api_url else {}
    kind = kind or next((name for name in site_kinds() if site_type(name).hosts(page)), None)
    if kind is not None:
        return {"kind": kind} | site_type(kind).locate(page) | given
    for kind in site_kinds():
        found = site_type(kind).locate(page) | given
        if site_type(kind).runs_at(_check(found.get("api_url") or found["url"]), _ask):
            return {"kind": kind} | found
    raise WhoknowsError(
        f"{page.netloc} does not answer as a site that whoknows can read. Check the address, or "
        f"name its software with --kind: {', '.join(site_kinds())}."
    )


def _check(url: str) -> str:
    try:
        return TypeAdapter(Address).validate_python(url)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise WhoknowsError(f"That address cannot be used: {cause}.") from None


class _Probe(Client):
    """To this client a refusal is an answer, and a web page means that the path is unknown."""

    def judge(self, response: Response, throttles: int) -> None:
        if response.status == 429 or response.status >= 500:
            super().judge(response, throttles)
        if not isinstance(response.body, dict) or response.status == 404:
            raise SiteError("Not this kind of site.", 404)


def _ask(url: str) -> dict[str, Any]:
    with closing(_Probe(url)) as probe:
        try:
            return probe.read("")
        except SiteError as error:
            if error.status != 404:
                raise
            return {}

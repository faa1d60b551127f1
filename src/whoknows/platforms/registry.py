"""From an address to the kind of site that is there, and from settings to the site."""

import re
from collections.abc import Callable
from contextlib import closing
from urllib.parse import unquote, urlsplit

from pydantic import ValidationError

from whoknows.errors import WhoknowsError
from whoknows.platforms.apache_answer.reader import API_PATH, ApacheAnswer
from whoknows.platforms.base import Site
from whoknows.platforms.client import Client, Response, SiteError
from whoknows.platforms.discourse.reader import Forum
from whoknows.platforms.github.discussions import Discussions
from whoknows.platforms.settings import SiteSettings
from whoknows.platforms.stackexchange.reader import StackExchange

KINDS: dict[str, Callable[[SiteSettings], Site]] = {
    "discourse": Forum,
    "github": Discussions,
    "stackexchange": StackExchange,
    "teams": StackExchange,
    "apache-answer": ApacheAnswer,
}

_NETWORK = re.compile(
    r"(.+\.)?(stackexchange\.com|stackoverflow\.com|serverfault\.com|superuser\.com"
    r"|askubuntu\.com|stackapps\.com|mathoverflow\.net)"
)
#: Where the address of a page leaves that of its forum, which may itself be in a folder.
_PAGE = re.compile(r"/(t|c|u|tag|tags|latest|top|new|categories|questions|users)(\.json)?(/.*)?$")


def open_site(settings: SiteSettings) -> Site:
    """The site that the settings describe."""
    return KINDS[settings.kind](settings)


def locate(url: str, kind: str | None = None, api_url: str | None = None) -> dict[str, str]:
    """The `[site]` settings for the address of any of a site's pages.

    An unfamiliar host is asked what it runs, without the token.
    """
    if kind is not None and kind not in KINDS:
        raise WhoknowsError(f"There is no kind of site called {kind!r}: use {', '.join(KINDS)}.")
    try:
        parts = urlsplit(url.strip() if "://" in url else f"https://{url.strip()}")
    except ValueError:
        raise WhoknowsError("That is not a web address.") from None
    host, path = (parts.hostname or "").removeprefix("www."), parts.path.rstrip("/")
    kind = kind or _kind_by_name(host, path)
    netloc = parts.netloc.lower()
    if kind in ("github", "stackexchange", "teams"):
        netloc = netloc.removeprefix("www.")
    found = {"url": f"{parts.scheme}://{netloc}{_root(path, kind)}"}
    if api_url:
        found["api_url"] = api_url
    if kind == "stackexchange" and (tagged := re.fullmatch(r"/questions/tagged/([^/]+)", path)):
        found["tag"] = unquote(tagged[1])
    try:
        checked = SiteSettings.model_validate(found | {"kind": kind or "discourse"})
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise WhoknowsError(f"That address cannot be used: {cause}.") from None
    return {"kind": kind or _kind_by_asking(checked.api_url or checked.url)} | found


def _kind_by_name(host: str, path: str) -> str | None:
    if host == "github.com":
        return "github"
    if host == "stackoverflowteams.com" or host.endswith(".stackenterprise.co"):
        return "teams"
    if host == "stackoverflow.com" and path.startswith("/c/"):
        return "teams"
    return "stackexchange" if _NETWORK.fullmatch(host) else None


def _root(path: str, kind: str | None) -> str:
    first_two = "/".join(path.split("/")[:3])
    match kind:
        case "github":
            return first_two.removesuffix(".git")
        case "teams":
            return first_two if path.startswith("/c/") else ""
        case "stackexchange":
            return ""
    return _PAGE.sub("", path)


class _Probe(Client):
    """To this client a refusal is an answer, and a web page means that the path is unknown."""

    def judge(self, response: Response, throttles: int) -> None:
        if response.status == 429 or response.status >= 500:
            super().judge(response, throttles)
        if not isinstance(response.body, dict) or response.status == 404:
            raise SiteError("Not this kind of site.", 404)


def _kind_by_asking(url: str) -> str:
    signs = [
        # A forum that is only for members answers with `errors` and an `error_type`.
        ("discourse", "/latest.json", {"topic_list", "errors", "error_type"}),
        ("apache-answer", f"{API_PATH}/siteinfo", {"data", "reason"}),
    ]
    with closing(_Probe(url)) as probe:
        for kind, path, keys in signs:
            try:
                if not keys.isdisjoint(probe.read(path)):
                    return kind
            except SiteError as error:
                if error.status != 404:
                    raise
    raise WhoknowsError(
        f"{url} does not answer as Discourse or Apache Answer does. Check the address, or name "
        f"its software with --kind: {', '.join(KINDS)}."
    )

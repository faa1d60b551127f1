"""A Stack Exchange site, a Team or an Enterprise instance, through API 2.3."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import count
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import httpx

from whoknows.errors import WhoknowsError
from whoknows.platforms.base import Entry, Page, Site
from whoknows.platforms.channels.base import Contact
from whoknows.platforms.client import Client, Response, SiteError, Throttled, Unavailable
from whoknows.platforms.payloads import Payload, Shape, field_at, parse, parse_list
from whoknows.platforms.settings import TOKEN_VARIABLE, SiteSettings, secret
from whoknows.platforms.stackexchange.items import (
    AnswerItem,
    CommentItem,
    Owner,
    QuestionItem,
    threads_of,
)
from whoknows.platforms.threads import Thread
from whoknows.sources.formats.dumps import current_name

NETWORK_API = "https://api.stackexchange.com/2.3"
TEAMS_API = "https://api.stackoverflowteams.com/2.3"
#: For a private Team on Enterprise, the API key that its access token was issued to.
KEY_VARIABLE = "WHOKNOWS_SITE_KEY"
_NETWORK = re.compile(
    r"(.+\.)?(stackexchange\.com|stackoverflow\.com|serverfault\.com|superuser\.com"
    r"|askubuntu\.com|stackapps\.com|mathoverflow\.net)"
)
_HOSTED = ("stackoverflowteams.com", "stackoverflow.com")
_TEAM = re.compile(r"/c/([^/]+)")
_PAGE_SIZE = 100
_NO_METHOD, _THROTTLE_VIOLATION = 404, 502


class _Wrapper(Payload):
    items: list[Any]
    has_more: bool = False


class _ExchangeClient(Client):
    # An address that makes over 30 requests a second is cut off.
    interval = 0.05

    def judge(self, response: Response, throttles: int) -> None:
        if isinstance(backoff := response.field("backoff"), int | float):
            self.pause(backoff + 1)
        error = response.field("error_id")
        if error == _THROTTLE_VIOLATION:
            stated = re.search(r"available in (\d+) seconds", str(self.complaint(response)))
            raise Throttled(self.host, int(stated[1]) + 1 if stated else 30 * 2**throttles)
        # Every error comes under HTTP 400, with the real status as its id.
        if isinstance(error, int):
            kind = Unavailable if error >= 500 else SiteError
            raise kind(self.describe(response), error)
        super().judge(response, throttles)

    def complaint(self, response: Response) -> object:
        return response.field("error_message")


class StackExchange(Site):
    """A site of the public network."""

    batch = _PAGE_SIZE
    # Each page of the list spends some of the day's quota.
    lookback = timedelta(days=1)

    def __init__(self, settings: SiteSettings) -> None:
        super().__init__(settings, self._client(settings, secret(TOKEN_VARIABLE)))

    @staticmethod
    def _client(settings: SiteSettings, token: str | None) -> Client:
        params = {"site": str(urlsplit(settings.url).hostname)} | ({"key": token} if token else {})
        return _ExchangeClient(settings.api_url or NETWORK_API, {}, params, token)

    @classmethod
    def hosts(cls, page: SplitResult) -> bool:
        return bool(_NETWORK.fullmatch(page.hostname or "")) and not Team.hosts(page)

    @classmethod
    def locate(cls, page: SplitResult) -> dict[str, Any]:
        tagged = re.fullmatch(r"/questions/tagged/([^/]+)", page.path)
        url = f"{page.scheme}://{page.netloc.removeprefix('www.')}"
        return {"url": url} | ({"tag": unquote(tagged[1])} if tagged else {})

    def listing(self, page: Any, since: datetime | None = None) -> Page:
        """Questions by last activity.

        A page is named by the time where it starts. Unlike a page number, that does not shift
        as questions come and go, and is not limited to 25 pages for a caller without a key.
        """
        start = page or {"page": 1}
        tagged = {"tagged": self.settings.tag} if self.settings.tag else {}
        order = {"sort": "activity", "order": "desc"}
        questions, more = self._page("/questions", QuestionItem, order | tagged | start)
        entries = [
            Entry(
                q.question_id,
                q.last_activity_date or q.creation_date,
                q.model_dump(exclude={"owner"}),
            )
            for q in questions
        ]
        if not (more and entries):
            return Page(entries)
        last = int(entries[-1].at.timestamp())
        if last < start.get("max", last + 1):
            return Page(entries, {"max": last, "page": 1})
        return Page(entries, start | {"page": start["page"] + 1})

    def threads(self, ids: Sequence[str], skipped: Counter[str]) -> dict[str, Thread]:
        """Questions with their answers and comments. The API leaves deleted ones out."""
        questions = list(self._under("/questions/{}", ids, QuestionItem))
        answered = [q.question_id for q in questions if q.answer_count != 0]
        answers = list(self._under("/questions/{}/answers", answered, AnswerItem))
        posts = [q.question_id for q in questions] + [answer.answer_id for answer in answers]
        return threads_of(questions, answers, self._comments(posts))[0]

    def goes_by(self, name: str) -> bool:
        """A renamed site's dumps keep its old name."""
        return current_name(name) == current_name(self.name)

    def _comments(self, posts: Sequence[str]) -> list[CommentItem]:
        try:
            return list(self._under("/posts/{}/comments", posts, CommentItem))
        except SiteError as error:
            if error.status != _NO_METHOD:
                raise
            return []

    def _under(self, path: str, ids: Sequence[str], shape: type[Shape]) -> Iterator[Shape]:
        for start in range(0, len(ids), _PAGE_SIZE):
            named = ";".join(ids[start : start + _PAGE_SIZE])
            yield from self._all(path.format(named), shape, filter="withbody")

    def _all(self, path: str, shape: type[Shape], **params: str) -> Iterator[Shape]:
        # In order of creation, so that a post that arrives between two pages shifts nothing.
        for number in count(1):
            order = {"sort": "creation", "order": "asc", "page": number}
            items, more = self._page(path, shape, order | params)
            yield from items
            if not (more and items):
                return

    def _page(
        self, path: str, shape: type[Shape], params: dict[str, Any]
    ) -> tuple[list[Shape], bool]:
        where = f"the reply of {self.client.host}"
        wrapper = parse(_Wrapper, self.client.read(path, params | {"pagesize": _PAGE_SIZE}), where)
        return [parse(shape, item, where) for item in wrapper.items], wrapper.has_more


class Team(StackExchange):
    """A hosted Team, or an Enterprise instance."""

    @staticmethod
    def _client(settings: SiteSettings, token: str | None) -> Client:
        address, own = urlsplit(settings.url), f"{settings.url.partition('/c/')[0]}/api/2.3"
        if not (team := _TEAM.fullmatch(address.path)):
            return _ExchangeClient(settings.api_url or own, {"X-API-Key": token or ""}, {}, token)
        # An Enterprise instance has private Teams too, and only its own API may get their token.
        hosted = address.hostname in _HOSTED
        headers = {"X-API-Access-Token": token or ""}
        if not hosted and (key := secret(KEY_VARIABLE)):
            headers["X-API-Key"] = key
        base = settings.api_url or (TEAMS_API if hosted else own)
        return _ExchangeClient(base, headers, {"team": team[1]}, token)

    @classmethod
    def hosts(cls, page: SplitResult) -> bool:
        host = (page.hostname or "").removeprefix("www.")
        if host == "stackoverflow.com":
            return _TEAM.match(page.path) is not None
        return host == "stackoverflowteams.com" or host.endswith(".stackenterprise.co")

    @classmethod
    def locate(cls, page: SplitResult) -> dict[str, Any]:
        team = _TEAM.match(page.path)
        return {"url": super().locate(page)["url"] + (team[0] if team else "")}

    def check(self) -> None:
        """A Team cannot be read without a token."""
        if not self.client.token:
            raise WhoknowsError(
                f"Set {TOKEN_VARIABLE} to a personal access token, or on Enterprise an API key."
            )

    def is_member(self, person: Contact) -> bool:
        """Whether the account is still there, and on Enterprise is not deactivated."""
        if not person.id.isdecimal():
            return False
        reply = self.client.read(f"/users/{person.id}", self._with_deactivation, patient=False)
        users = parse_list(Owner, field_at(reply, "items"), "a user")
        return any(not user.is_deactivated and user.user_type != "does_not_exist" for user in users)

    @cached_property
    def _with_deactivation(self) -> dict[str, str]:
        """Only Enterprise has that field, and only under a filter that is made for it."""
        if urlsplit(self.settings.url).hostname in _HOSTED:
            return {}
        wanted = {"base": "default", "include": "user.is_deactivated"}
        made = field_at(self.client.find("/filters/create", wanted, patient=False), "items")
        return {"filter": field_at(made[0], "filter")} if made else {}


def _hide_key(record: logging.LogRecord) -> bool:
    """HTTPX logs each address, and this API takes its key in the address."""
    if isinstance(record.args, tuple):
        record.args = tuple(
            part.copy_remove_param("key") if isinstance(part, httpx.URL) else part
            for part in record.args
        )
    return True


logging.getLogger("httpx").addFilter(_hide_key)

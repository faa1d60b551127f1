"""A Stack Exchange site, a Team or an Enterprise instance, through API 2.3."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from html import unescape
from itertools import count
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from whoknows.data.posts import Person, Question
from whoknows.errors import WhoknowsError
from whoknows.platforms.base import Entry, Page, Site
from whoknows.platforms.client import Client, Response, SiteError, Throttled, Unavailable
from whoknows.platforms.payloads import Payload, Shape, Time, parse
from whoknows.platforms.settings import TOKEN_VARIABLE, SiteSettings, secret
from whoknows.platforms.threads import Reply, Thread

NETWORK_API = "https://api.stackexchange.com/2.3"
TEAMS_API = "https://api.stackoverflowteams.com/2.3"
_NETWORK = re.compile(
    r"(.+\.)?(stackexchange\.com|stackoverflow\.com|serverfault\.com|superuser\.com"
    r"|askubuntu\.com|stackapps\.com|mathoverflow\.net)"
)
_TEAM = re.compile(r"/c/([^/]+)")
_PAGE_SIZE = 100
_THROTTLE_VIOLATION = 502


class _Owner(Payload):
    user_id: int | None = None
    display_name: str | None = None

    def person(self) -> Person | None:
        # A deleted account has a name but no id, and the Community bot has the id -1.
        if self.user_id is None:
            return None
        name = unescape(self.display_name or "") or None
        return Person(id=str(self.user_id), name=name, bot=self.user_id < 0)


class _Question(Payload):
    question_id: str
    title: str
    creation_date: Time
    last_activity_date: Time
    owner: _Owner | None = None
    body: str | None = None
    link: str | None = None
    tags: tuple[str, ...] = ()
    answer_count: int | None = None
    is_answered: bool | None = None
    accepted_answer_id: str | None = None
    closed_date: Time | None = None
    locked_date: Time | None = None


class _Answer(Payload):
    answer_id: str
    question_id: str
    creation_date: Time
    owner: _Owner | None = None
    score: int | None = None
    is_accepted: bool = False


class _Wrapper(Payload):
    items: list[Any]
    has_more: bool = False


class _Client(Client):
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
        return _Client(settings.api_url or NETWORK_API, {}, params, token)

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
        questions, more = self._page("/questions", _Question, order | tagged | start)
        entries = [
            Entry(q.question_id, q.last_activity_date, q.model_dump(exclude={"owner"}))
            for q in questions
        ]
        if not (more and entries):
            return Page(entries)
        last = int(entries[-1].at.timestamp())
        if last < start.get("max", last + 1):
            return Page(entries, {"max": last, "page": 1})
        return Page(entries, start | {"page": start["page"] + 1})

    def threads(self, ids: Sequence[str], skipped: Counter[str]) -> dict[str, Thread]:
        """Questions with their answers. The API leaves deleted ones out."""
        questions = list(self._all(f"/questions/{';'.join(ids)}", _Question, filter="withbody"))
        answered = ";".join(q.question_id for q in questions if q.answer_count != 0)
        replies = defaultdict(list)
        for answer in self._all(f"/questions/{answered}/answers", _Answer) if answered else ():
            replies[answer.question_id].append(
                Reply(
                    id=answer.answer_id,
                    author=answer.owner.person() if answer.owner else None,
                    created_at=answer.creation_date,
                    score=answer.score,
                    accepted=answer.is_accepted,
                )
            )
        return {q.question_id: _thread(q, replies[q.question_id]) for q in questions}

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
        if team := _TEAM.fullmatch(urlsplit(settings.url).path):
            base, params, header = TEAMS_API, {"team": team[1]}, "X-API-Access-Token"
        else:
            base, params, header = f"{settings.url}/api/2.3", {}, "X-API-Key"
        return _Client(settings.api_url or base, {header: token or ""}, params, token)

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


def _thread(listed: _Question, replies: list[Reply]) -> Thread:
    question = Question(
        id=listed.question_id,
        created_at=listed.creation_date,
        title=unescape(listed.title),
        tags=listed.tags,
        url=listed.link,
        closed=bool(listed.closed_date or listed.locked_date),
    )
    return Thread(
        question, listed.owner.person() if listed.owner else None, replies, listed.body, "html"
    )

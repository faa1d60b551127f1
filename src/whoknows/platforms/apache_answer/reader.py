"""An Apache Answer site, through its REST API."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import count
from typing import Any
from urllib.parse import SplitResult

from whoknows.data.posts import Person, Question
from whoknows.platforms.apache_answer.channel import ApacheAnswerChannel
from whoknows.platforms.base import Entry, Page, Site
from whoknows.platforms.channels.base import Contact
from whoknows.platforms.client import Client, Response, SiteError
from whoknows.platforms.payloads import Payload, Shape, Time, field_at, parse, parse_list
from whoknows.platforms.settings import PASSWORD_VARIABLE, TOKEN_VARIABLE, SiteSettings, secret
from whoknows.platforms.threads import Reply, Thread

API_PATH = "/answer/api/v1"
#: Where the address of a page leaves that of its site, which may itself be in a folder.
_PAGE = re.compile(r"/(questions|tags|users|search|badges|posts|review|admin)(/.*)?$")
_PAGE_SIZE = 100
_AVAILABLE, _CLOSED = 1, 2
_UNLISTED = 2
_ACCEPTED = 2


class _User(Payload):
    id: str | None = None
    username: str | None = None
    display_name: str | None = None
    status: str | None = None

    def person(self) -> Person | None:
        if self.status == "deleted" or not self.id:
            return None
        return Person(id=self.id, handle=self.username, name=self.display_name or self.username)


class _Tag(Payload):
    slug_name: str
    main_tag_slug_name: str | None = None


class _Summary(Payload):
    id: str
    title: str
    tags: list[_Tag] | None = None
    status: int = _AVAILABLE
    show: int | None = None
    answer_count: int | None = None


class _ListedQuestion(_Summary):
    created_at: Time
    operated_at: int | None = None
    accepted_answer_id: str | None = None
    last_answer_id: str | None = None


class _Question(_Summary):
    create_time: Time
    html: str | None = None
    content: str | None = None
    user_info: _User | None = None


class _Answer(Payload):
    id: str
    create_time: Time
    user_info: _User | None = None
    html: str | None = None
    vote_count: int | None = None
    accepted: int | None = None
    status: int = _AVAILABLE


class _Comment(Payload):
    comment_id: str
    created_at: Time
    parsed_text: str | None = None
    user_id: str | None = None
    username: str | None = None
    user_display_name: str | None = None
    user_status: str | None = None
    reply_user_id: str | None = None

    def reply(self) -> Reply:
        author = _User(
            id=self.user_id,
            username=self.username,
            display_name=self.user_display_name,
            status=self.user_status,
        )
        return Reply(
            id=self.comment_id,
            author=author.person(),
            created_at=self.created_at,
            text=self.parsed_text,
            mentions=(self.reply_user_id,) if self.reply_user_id not in (None, "", "0") else (),
            comment=True,
        )


class _Paged(Payload):
    count: int
    list: Sequence[Any] | None = None


class _Envelope(Payload):
    data: Any = None


class _Session(Payload):
    access_token: str


class _Login(Payload):
    data: _Session


class _AnswerClient(Client):
    def complaint(self, response: Response) -> object:
        return response.field("msg") or response.field("reason")


class ApacheAnswer(Site):
    """A site. A public one can be read without an account."""

    # The list is in order of creation, so this is how long new answers are noticed quickly.
    lookback = timedelta(days=14)

    def __init__(self, settings: SiteSettings) -> None:
        super().__init__(settings, _AnswerClient((settings.api_url or settings.url) + API_PATH))
        self._use(secret(TOKEN_VARIABLE))
        self._password = os.environ.get(PASSWORD_VARIABLE)

    @classmethod
    def locate(cls, page: SplitResult) -> dict[str, Any]:
        return {"url": f"{page.scheme}://{page.netloc}{_PAGE.sub('', page.path)}"}

    @classmethod
    def runs_at(cls, url: str, ask: Callable[[str], dict[str, Any]]) -> bool:
        return not {"data", "reason"}.isdisjoint(ask(f"{url}{API_PATH}/siteinfo"))

    def channel(self) -> ApacheAnswerChannel:
        return ApacheAnswerChannel(self)

    @property
    def has_account(self) -> bool:
        """Whether there is a token, or a password to get one with."""
        return bool(self.client.token or self._password)

    def listing(self, page: Any, since: datetime | None = None) -> Page:
        """The newest questions. The order by activity leaves out those over 180 days old."""
        number, seen = page or (1, 0)
        paged = self._page("/question/page", {"order": "newest"}, number)
        listed = [
            parse(_ListedQuestion, item, "the list of questions") for item in paged.list or ()
        ]
        entries = [Entry(item.id, item.created_at, item.model_dump()) for item in listed]
        seen += len(entries)
        return Page(entries, (number + 1, seen) if entries and seen < paged.count else None)

    def threads(self, ids: Sequence[str], skipped: Counter[str]) -> dict[str, Thread]:
        """Questions with their answers, without what only moderators see."""
        threads = {}
        for key in ids:
            try:
                info = parse(_Question, self._get("/question/info", {"id": key}), f"question {key}")
            except SiteError as error:
                if error.status != 404:
                    raise
                # A broken proxy looks the same, and must not erase the history.
                self.listing(None)
                continue
            if info.id != key:
                # The site has switched between short and long ids, and lists it under the other.
                continue
            if info.status not in (_AVAILABLE, _CLOSED) or info.show == _UNLISTED:
                skipped["hidden or deleted question"] += 1
                continue
            question = Question(
                id=key,
                created_at=info.create_time,
                title=info.title,
                body=info.content,
                tags=tuple(tag.main_tag_slug_name or tag.slug_name for tag in info.tags or ()),
                url=f"{self.settings.url}/questions/{key}",
                closed=info.status == _CLOSED,
            )
            replies = self._replies(key, skipped) if info.answer_count != 0 else []
            for post in [key, *(answer.id for answer in replies)]:
                replies += self._comments(post)
            asker = info.user_info.person() if info.user_info else None
            threads[key] = Thread(question, asker, replies, info.html, "html")
        return threads

    def is_member(self, person: Contact) -> bool:
        """Where one must sign in, whether the account is still in good standing."""
        site = self._get("/siteinfo", {}, patient=False)
        if not any(field_at(site, part, "login_required") for part in ("login", "site_security")):
            return True
        try:
            found = self._get("/personal/user/info", {"username": person.handle}, patient=False)
        except SiteError as error:
            if error.status not in (400, 404):
                raise
            return False
        user = parse(_User, found, "a profile")
        return user.id == person.id and user.status == "normal"

    def invited(self, question: str) -> list[str]:
        """The usernames of those who are invited to a question."""
        users = self._get("/question/invite", {"id": question}, patient=False)
        listed = parse_list(_User, users, "the invited people")
        return [user.username for user in listed if user.username]

    def set_invited(self, question: str, usernames: Sequence[str]) -> None:
        """Replace the list of invited people. The site notifies those who are new on it."""
        body = {"id": question, "invite_user": list(usernames)}
        self._signed_in(lambda: self.client.write("PUT", "/question/invite", body))

    def _replies(self, key: str, skipped: Counter[str]) -> list[Reply]:
        pages = self._all("/answer/page", {"question_id": key, "order": "created"}, _Answer)
        answers = {answer.id: answer for answer in pages}
        shown = [answer for answer in answers.values() if answer.status == _AVAILABLE]
        skipped["hidden or deleted reply"] += len(answers) - len(shown)
        return [
            Reply(
                id=answer.id,
                author=answer.user_info.person() if answer.user_info else None,
                created_at=answer.create_time,
                text=answer.html,
                score=answer.vote_count,
                accepted=answer.accepted == _ACCEPTED,
            )
            for answer in shown
        ]

    def _comments(self, post: str) -> list[Reply]:
        try:
            found = self._all("/comment/page", {"object_id": post}, _Comment)
        except SiteError as error:
            if error.status != 404:
                raise
            return []  # The post has gone in the meantime.
        return list({comment.comment_id: comment.reply() for comment in found}.values())

    def _all(self, path: str, params: dict[str, Any], shape: type[Shape]) -> list[Shape]:
        items: list[Shape] = []
        for number in count(1):
            paged = self._page(path, params, number)
            items += (parse(shape, item, f"the reply to {path}") for item in paged.list or ())
            if not paged.list or len(items) >= paged.count:
                break
        return items

    def _page(self, path: str, params: dict[str, Any], number: int) -> _Paged:
        data = self._get(path, params | {"page": number, "page_size": _PAGE_SIZE})
        return parse(_Paged, data, f"the reply to {path}")

    def _get(self, path: str, params: dict[str, Any], *, patient: bool = True) -> Any:
        return self._signed_in(lambda: self.client.read(path, params, patient=patient))

    def _signed_in(self, request: Callable[[], Any]) -> Any:
        """A request's data. A session ends after a week, so a password starts another."""
        try:
            reply = request()
        except SiteError as error:
            if error.status != 401 or not self._password:
                raise
            self._sign_in()
            reply = request()
        return parse(_Envelope, reply, f"the reply of {self.client.host}").data

    def _sign_in(self) -> None:
        account = {"e_mail": self.settings.username, "pass": self._password}
        try:
            reply = self.client.write("POST", "/user/login/email", account)
        except SiteError as error:
            if error.status != 400:
                raise
            raise SiteError(f"{error} Check site.username and {PASSWORD_VARIABLE}.", 401) from None
        self._use(parse(_Login, reply, "the sign-in").data.access_token)

    def _use(self, token: str | None) -> None:
        self.client.token = token
        self.client.headers = {"Authorization": f"Bearer {token}"} if token else {}

"""A live Discourse forum, through its JSON API."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import SplitResult, quote

from whoknows.data.posts import Question
from whoknows.platforms.base import Entry, News, Page, Site
from whoknows.platforms.categories import Category
from whoknows.platforms.client import Client, SiteError
from whoknows.platforms.discourse.access import HIDDEN, Access, User
from whoknows.platforms.discourse.channel import DiscourseChannel
from whoknows.platforms.discourse.topics import INBOX, Stream, Tag, Topic, thread_of
from whoknows.platforms.payloads import Payload, Time, field_at, number_at, parse
from whoknows.platforms.settings import TOKEN_VARIABLE, SiteSettings, secret
from whoknows.platforms.threads import Thread

_POSTS_AT_ONCE = 20
#: Where the address of a page leaves that of its forum, which may itself be in a folder.
_PAGE = re.compile(r"/(t|c|u|tag|tags|latest|top|new|categories)(\.json)?(/.*)?$")


class _Listed(Payload):
    id: int
    created_at: Time
    bumped_at: Time | None = None
    last_posted_at: Time | None = None
    category_id: int | None = None
    title: str | None = None
    tags: list[Tag | str] | None = None
    posts_count: int | None = None
    highest_post_number: int | None = None
    like_count: int | None = None
    has_accepted_answer: bool | None = None
    visible: bool | None = None
    closed: bool | None = None
    archived: bool | None = None


class _TopicList(Payload):
    topics: list[_Listed]
    more_topics_url: str | None = None


class _Latest(Payload):
    topic_list: _TopicList


class _Posts(Payload):
    post_stream: Stream


class _Profile(Payload):
    user: User


class Forum(Site):
    """A forum. A public one can be read without a key."""

    signature_header = "x-discourse-event-signature"

    def __init__(self, settings: SiteSettings) -> None:
        token = secret(TOKEN_VARIABLE)
        headers = {"Api-Key": token, "Api-Username": settings.username} if token else {}
        super().__init__(settings, Client(settings.api_url or settings.url, headers, token=token))
        self._access = Access(self.client, settings.private)
        inboxes = f"/topics/private-messages-group/{quote(settings.username, safe='')}"
        self._lists = ["/latest.json"] + [
            f"{inboxes}/{quote(group, safe='')}{part}.json"
            for group in self._access.inboxes
            for part in ("", "/archive")
        ]

    @classmethod
    def locate(cls, page: SplitResult) -> dict[str, Any]:
        return {"url": f"{page.scheme}://{page.netloc}{_PAGE.sub('', page.path)}"}

    @classmethod
    def runs_at(cls, url: str, ask: Callable[[str], dict[str, Any]]) -> bool:
        # A forum that is only for members answers with `errors` and an `error_type`.
        return not {"topic_list", "errors", "error_type"}.isdisjoint(ask(f"{url}/latest.json"))

    @classmethod
    def news_in(cls, event: Any, settings: SiteSettings) -> News | None:
        post = (
            field_at(event, "post") or field_at(event, "solved") or field_at(event, "like", "post")
        )
        topic = number_at(event, "topic", "id") or number_at(post, "topic_id")
        archetype = field_at(event, "topic", "archetype") or field_at(post, "topic_archetype")
        inboxes = any(name.lower().startswith(INBOX) for name in settings.private)
        # With no inbox named, a personal message matters only if it used to be a topic.
        return News(topic, archetype == "private_message" and not inboxes) if topic else None

    def channel(self) -> DiscourseChannel:
        return DiscourseChannel(self)

    def categories(self) -> list[Category]:
        """The public categories, and the restricted ones that the settings name."""
        return self._access.refresh()

    def unlisted_categories(self) -> list[Category]:
        """Those that a topic led to."""
        return self._access.unlisted()

    def listing(self, page: Any, since: datetime | None = None) -> Page:
        """A page of `/latest`, which never holds personal messages, or of a named inbox."""
        path, number = page if page and page[0] in self._lists else (self._lists[0], 0)
        place = self._lists.index(path)
        reply = self.client.read(path, {"page": number, "per_page": 100})
        listed = parse(_Latest, reply, "the forum's list of topics").topic_list
        entries = []
        for topic in listed.topics:
            category = self._access.category(topic.category_id)
            at = topic.bumped_at or topic.last_posted_at or topic.created_at
            seen_as = category and (category.name, category.visibility), self._access.whispers
            withheld = place == 0 and not self._access.permits(category)
            entries.append(Entry(str(topic.id), at, (topic.model_dump(), seen_as), withheld))
        following = next(((later, 0) for later in self._lists[place + 1 :]), None)
        return Page(entries, (path, number + 1) if listed.more_topics_url else None, following)

    def threads(self, ids: Sequence[str], skipped: Counter[str]) -> dict[str, Thread]:
        """Topics with all of their posts."""
        found = {key: self._thread(key, skipped) for key in ids}
        return {key: thread for key, thread in found.items() if thread is not None}

    def audience(self, question: Question) -> set[str]:
        """The members of the groups that may read the question."""
        return self._access.audience(question.visibility)

    def user_id(self, username: str) -> str:
        """The id of whoever has this username now."""
        reply = self.client.read(f"/u/{quote(username, safe='')}.json", patient=False)
        return parse(_Profile, reply, "a profile").user.id

    def has_message(self, key: str) -> bool:
        """Whether the personal message with this key exists."""
        try:
            self.client.read(f"/t/external_id/{key}.json", patient=False)
        except SiteError as error:
            if error.status != 404:
                raise
            return False
        return True

    def send_message(self, key: str, username: str, title: str, text: str) -> None:
        """Send a personal message in Markdown. The forum takes each key only once."""
        envelope = {"archetype": "private_message", "target_recipients": username}
        content = {"external_id": key, "title": title, "raw": text}
        self.client.write("POST", "/posts.json", envelope | content)

    def _thread(self, key: str, skipped: Counter[str]) -> Thread | None:
        try:
            topic = parse(Topic, self.client.read(f"/t/{key}.json"), f"topic {key}")
        except SiteError as error:
            if error.status not in HIDDEN:
                raise
            # A revoked key or a broken proxy looks the same, and must not erase the history.
            self.listing(None)
            return None
        if str(topic.id) != key:
            return None
        category = self._access.category_of(topic)
        if not self._access.permits(category):
            skipped["personal message" if topic.is_message else "restricted thread"] += 1
            return None
        missing = topic.missing()
        for start in range(0, len(missing), _POSTS_AT_ONCE):
            wanted = {"post_ids[]": missing[start : start + _POSTS_AT_ONCE]}
            more = parse(_Posts, self.client.read(f"/t/{key}/posts.json", wanted), f"topic {key}")
            topic.post_stream.posts.extend(more.post_stream.posts)
        return thread_of(
            topic, category, skipped, self.settings.url, whispers=self._access.whispers
        )

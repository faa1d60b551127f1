"""A live Discourse forum, through its JSON API."""

from collections import Counter
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from pydantic import Field

from whoknows.data.posts import Question
from whoknows.errors import WhoknowsError
from whoknows.sources.sites import client
from whoknows.sources.sites.categories import Category, named
from whoknows.sources.sites.client import Client, SiteError
from whoknows.sources.sites.discourse.topics import (
    CategoryList,
    ListedCategory,
    Stream,
    Tag,
    Topic,
    thread_of,
)
from whoknows.sources.sites.payloads import Payload, Time, parse
from whoknows.sources.sites.settings import TOKEN_VARIABLE, SiteSettings, secret
from whoknows.sources.sites.site import Entry, Page, Site
from whoknows.sources.sites.threads import Thread

HIDDEN = (403, 404, 410)
_POSTS_AT_ONCE = 20
_MEMBERS_AT_ONCE = 1000
#: A category can become restricted at any time, so what is known of them is soon asked again.
_FRESH_SECONDS = 60
_EVERYONE = 0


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


class _Permission(Payload):
    group_name: str
    group_id: int | None = None


class _Detailed(ListedCategory):
    group_permissions: list[_Permission] | None = None


class _Shown(Payload):
    category: _Detailed


class _Member(Payload):
    id: str


class _Members(Payload):
    members: list[_Member] = Field(default_factory=list)


class _Profile(Payload):
    user: _Member


class Forum(Site):
    """A forum. A public one can be read without a key."""

    def __init__(self, settings: SiteSettings) -> None:
        token = secret(TOKEN_VARIABLE)
        headers = {"Api-Key": token, "Api-Username": settings.username} if token else {}
        super().__init__(settings, Client(settings.api_url or settings.url, headers, token=token))
        self._listed: dict[int, ListedCategory | None] = {}
        self._categories: dict[int, Category] = {}
        self._unlisted: dict[int, Category] = {}
        self._named: set[str] = set()
        self._fresh_until = 0.0

    def categories(self) -> list[Category]:
        """The public categories, and the restricted ones that the settings name."""
        try:
            listed = self.client.read("/site.json")
        except SiteError as error:
            if error.status not in HIDDEN:
                raise
            # A key with granular scopes may list categories, but not read the site's settings.
            reply = self.client.read("/categories.json", {"include_subcategories": True})
            listed = reply.get("category_list") if isinstance(reply, dict) else None
        self._listed = dict(parse(CategoryList, listed, "the forum's categories").by_id())
        self._index()
        shown = self._categories.values()
        self._named = {category.id for category in named(shown, self.settings.private, "private")}
        self._fresh_until = client.now() + _FRESH_SECONDS
        return [category for category in shown if self._permits(category)]

    def unlisted_categories(self) -> list[Category]:
        """Those that a topic led to, since a large forum lists only some of its own."""
        return [category for category in self._unlisted.values() if self._permits(category)]

    def listing(self, page: Any) -> Page:
        """A page of `/latest`, which never holds personal messages."""
        number = page or 0
        reply = self.client.read("/latest.json", {"page": number, "per_page": 100})
        listed = parse(_Latest, reply, "the forum's latest topics").topic_list
        entries = []
        for topic in listed.topics:
            category = self._category(topic.category_id)
            at = topic.bumped_at or topic.last_posted_at or topic.created_at
            state = (topic.model_dump(), category and (category.name, category.visibility))
            entries.append(Entry(str(topic.id), at, state, withheld=not self._permits(category)))
        return Page(entries, number + 1 if listed.more_topics_url else None)

    def threads(self, ids: Sequence[str], skipped: Counter[str]) -> dict[str, Thread]:
        """Topics with all of their posts."""
        found = {key: self._thread(key, skipped) for key in ids}
        return {key: thread for key, thread in found.items() if thread is not None}

    def audience(self, question: Question) -> set[str]:
        """The members of the groups that may read the question's category and its parents."""
        kind, _, key = question.visibility.partition(":")
        allowed: list[set[str]] = []
        above = int(key) if kind == "category" and key.isdecimal() else None
        while above is not None:
            category = self._shown(above, patient=False)
            if category.read_restricted:
                if category.group_permissions is None:
                    raise WhoknowsError(
                        f"The forum does not show who may read {category.name}: use an admin's "
                        f'key, or list them as "{question.visibility}" in policy.audiences.'
                    )
                groups = [g for g in category.group_permissions if g.group_id != _EVERYONE]
                allowed.append({member for g in groups for member in self._members(g.group_name)})
            above = category.parent_category_id
        return set.intersection(*allowed) if allowed else set()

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
        category = self._category(topic.category_id)
        if topic.archetype != "private_message" and not self._permits(category):
            skipped["topic in a restricted category"] += 1
            return None
        missing = topic.missing() if category else []
        for start in range(0, len(missing), _POSTS_AT_ONCE):
            wanted = {"post_ids[]": missing[start : start + _POSTS_AT_ONCE]}
            more = parse(_Posts, self.client.read(f"/t/{key}/posts.json", wanted), f"topic {key}")
            topic.post_stream.posts.extend(more.post_stream.posts)
        return thread_of(topic, category, skipped, self.settings.url)

    def _permits(self, category: Category | None) -> bool:
        return category is not None and (not category.restricted or category.id in self._named)

    def _category(self, key: int | None) -> Category | None:
        """A category, or None if it is hidden."""
        if client.now() >= self._fresh_until:
            self.categories()
        above, looked_up = key, []
        while above is not None and above not in self._listed:
            try:
                self._listed[above] = shown = self._shown(above)
            except SiteError as error:
                if error.status not in HIDDEN:
                    raise
                self._listed[above] = None
                break
            self._index()
            looked_up.append(above)
            above = shown.parent_category_id
        self._unlisted |= {one: self._categories[one] for one in looked_up}
        return None if key is None else self._categories.get(key)

    def _index(self) -> None:
        listed = CategoryList(categories=[c for c in self._listed.values() if c is not None])
        self._categories = {int(category.id): category for category in listed.flattened()}

    def _shown(self, key: int, *, patient: bool = True) -> _Detailed:
        reply = self.client.read(f"/c/{key}/show.json", patient=patient)
        return parse(_Shown, reply, f"category {key}").category

    def _members(self, group: str) -> set[str]:
        members: set[str] = set()
        while True:
            page = {"limit": _MEMBERS_AT_ONCE, "offset": len(members)}
            path = f"/groups/{quote(group, safe='')}/members.json"
            reply = self.client.read(path, page, patient=False)
            found = {member.id for member in parse(_Members, reply, f"the group {group}").members}
            if found <= members:
                return members
            members |= found

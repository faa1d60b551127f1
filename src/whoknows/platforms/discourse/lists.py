"""Finding every topic of a forum.

`/latest` comes first. It hides muted categories and tags and ends at a page limit, so the feed of
all posts follows it, or where that is refused each category's own list. Named inboxes come last.
"""

from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from whoknows.platforms.base import Entry, Page
from whoknows.platforms.client import HIDDEN, Client, SiteError
from whoknows.platforms.discourse.access import ForumAccess
from whoknows.platforms.discourse.topics import LoosePost, Tag
from whoknows.platforms.payloads import Payload, Time, field_at, parse, parse_list
from whoknows.progress import notice

LATEST, POSTS = "/latest.json", "/posts.json"
#: A page of the feed covers at least this many ids, even if it shows none of their posts.
_IDS_PER_PAGE = 49
_OWN_TOPICS_BY_ACTIVITY = {"order": "activity", "no_subcategories": True}


class _ListedTopic(Payload):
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
    topics: list[_ListedTopic]
    more_topics_url: str | None = None


class _Place(NamedTuple):
    """A page of one list. It is stored as JSON."""

    path: str
    number: int = 0  #: in the feed of posts, the id that the page ends before
    counted: int = 0  #: the topics so far that their categories count


class Lists:
    """The forum's lists as one."""

    def __init__(self, forum: Client, access: ForumAccess, username: str) -> None:
        self._forum, self._access = forum, access
        inboxes = f"/topics/private-messages-group/{quote(username, safe='')}"
        self._inboxes = [
            f"{inboxes}/{quote(group, safe='')}{part}.json"
            for group in access.inboxes
            for part in ("", "/archive")
        ]

    def page(self, page: Any, since: datetime | None, *, anonymous: bool) -> Page:
        """One page, as `Site.listing` gives it."""
        place = _Place(*page) if page else _Place(LATEST)
        if place.path == POSTS:
            return self._posts(place.number, since, anonymous)
        if place.path not in (LATEST, *self._by_category(), *self._inboxes):
            place = _Place(LATEST)
        listed = self._topics(place, anonymous)
        inbox = place.path in self._inboxes
        entries = [self._entry(topic, inbox=inbox) for topic in listed.topics]
        counted = place.counted + sum(
            topic.visible is not False
            and not entry.withheld
            and not self._access.describes_category(topic.id, topic.category_id)
            for topic, entry in zip(listed.topics, entries, strict=True)
        )
        more = listed.topics and listed.more_topics_url
        following = _Place(place.path, place.number + 1, counted) if more else None
        if place.path != LATEST:
            return Page(entries, following, self._after(place.path))
        # Reading every post again is spared where the forum's own count shows none hidden.
        whole = since is None and counted == self._access.topic_count
        return Page(entries, following, self._after(POSTS) if whole else _Place(POSTS))

    def _topics(self, place: _Place, anonymous: bool) -> _TopicList:
        # Inboxes take `per_page` for a number, and fail on it as text.
        size = {} if place.path in self._inboxes else {"per_page": 100}
        order = {} if place.path in (LATEST, *self._inboxes) else _OWN_TOPICS_BY_ACTIVITY
        try:
            reply = self._forum.read(
                place.path, {"page": place.number} | size | order, anonymous=anonymous
            )
        except SiteError as error:
            past_the_limit = error.status == 400 and place.number > 0
            if not (past_the_limit or (order and error.status in HIDDEN)):
                raise
            return _TopicList(topics=[])
        return parse(_TopicList, field_at(reply, "topic_list"), "the forum's list of topics")

    def _posts(self, before: int, since: datetime | None, anonymous: bool) -> Page:
        reply = self._forum.find(POSTS, {"before": before} if before else None, anonymous=anonymous)
        if reply is None:
            if since is None:
                notice("The forum refuses /posts.json, so topics with muted tags cannot be found.")
            first = next(iter(self._by_category()), None)
            return Page([], None, _Place(first) if first else self._after(POSTS))
        posts = parse_list(LoosePost, field_at(reply, "latest_posts"), "the forum's latest posts")
        entries = []
        for post in posts:
            state = post.id, post.topic_title, post.topic_accepted_answer
            seen_as, withheld = self._seen_as(post.category_id)
            entries.append(
                Entry(str(post.topic_id), post.created_at, (state, seen_as), withheld, True)
            )
        earlier = [post.id for post in posts if not before or post.id < before]
        following = min(earlier, default=before - _IDS_PER_PAGE)
        return Page(
            entries, _Place(POSTS, following) if following > 1 else None, self._after(POSTS)
        )

    def _entry(self, topic: _ListedTopic, *, inbox: bool) -> Entry:
        seen_as, withheld = self._seen_as(topic.category_id)
        at = topic.bumped_at or topic.last_posted_at or topic.created_at
        return Entry(str(topic.id), at, (topic.model_dump(), seen_as), withheld and not inbox)

    def _seen_as(self, key: int | None) -> tuple[object, bool]:
        """All that decides how a category's topics are stored, and whether they are withheld."""
        category = self._access.category(key)
        seen_as = category and (category.name, category.visibility), self._access.whispers
        return seen_as, not self._access.permits(category)

    def _by_category(self) -> list[str]:
        return [f"/c/{quote(c.slug or '-', safe='%')}/{c.id}.json" for c in self._access.readable()]

    def _after(self, path: str) -> _Place | None:
        """The first page of the list that follows one."""
        later = [POSTS, *self._inboxes] if path == POSTS else [*self._by_category(), *self._inboxes]
        return next(map(_Place, later[later.index(path) + 1 :]), None)

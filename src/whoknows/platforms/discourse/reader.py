"""A live Discourse forum, through its JSON API."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import SplitResult

from whoknows.data.posts import Question
from whoknows.platforms.base import News, Page, Site
from whoknows.platforms.categories import Category
from whoknows.platforms.channels.base import Channel, Contact
from whoknows.platforms.discourse.access import ForumAccess
from whoknows.platforms.discourse.account import ForumClient, KeyAccount
from whoknows.platforms.discourse.channel import DiscourseChannel
from whoknows.platforms.discourse.lists import LATEST, Lists
from whoknows.platforms.discourse.topics import INBOX, ForumPost, Stream, Topic, thread_of
from whoknows.platforms.payloads import field_at, number_at, parse
from whoknows.platforms.settings import SiteSettings
from whoknows.platforms.threads import Thread

_POSTS_AT_ONCE = 20
#: Where the address of a page leaves that of its forum, which may itself be in a folder.
_PAGE = re.compile(
    r"/(t|c|u|g|p|tags?|latest|top|hot|new|unread|unseen|read|posted|bookmarks|filter|categories"
    r"|search|about|faq|guidelines|tos|privacy|groups|users|badges|login|signup|my|admin|review"
    r"|chat|invites|session|new-topic|new-message)(\.json|\.rss)?(/.*)?$"
)


class Forum(Site):
    """A forum. What anyone may read is read without the key, if there is one at all."""

    signature_header = "x-discourse-event-signature"

    def __init__(self, settings: SiteSettings) -> None:
        super().__init__(settings, ForumClient(settings))
        self._account = KeyAccount(self.client, settings.username)
        self._access = ForumAccess(self.client, settings.private)
        self._lists = Lists(self.client, self._access, settings.username)

    @classmethod
    def locate(cls, page: SplitResult) -> dict[str, Any]:
        return {"url": f"{page.scheme}://{page.netloc}{_PAGE.sub('', page.path)}"}

    @classmethod
    def runs_at(cls, url: str, ask: Callable[[str], dict[str, Any]]) -> bool:
        # A forum that is only for members answers with `errors` and an `error_type`.
        return not {"topic_list", "error_type"}.isdisjoint(ask(url + LATEST))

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

    def channel(self) -> Channel:
        return DiscourseChannel(self.client, self._account)

    def categories(self) -> list[Category]:
        """The public categories, and the restricted ones that the settings name."""
        return self._access.refresh()

    def unlisted_categories(self) -> list[Category]:
        """Those that a topic led to."""
        return self._access.unlisted()

    def listing(self, page: Any, since: datetime | None = None) -> Page:
        return self._lists.page(page, since, anonymous=self._views()[-1])

    def threads(self, ids: Sequence[str], skipped: Counter[str]) -> dict[str, Thread]:
        """Topics with all of their posts."""
        found = {key: self._thread(key, skipped) for key in ids}
        return {key: thread for key, thread in found.items() if thread is not None}

    def audience(self, question: Question) -> set[str]:
        """The members of the groups that may read the question."""
        return self._access.audience(question.visibility)

    def is_member(self, person: Contact) -> bool:
        """Where one must sign in, whether the account is still there and is not suspended."""
        if not self._account.members_only(patient=False):
            return True
        found = self._account.profile(person.handle) if person.handle else None
        return bool(found and found.id == person.id and found.active and not found.suspended_till)

    def _views(self) -> tuple[bool, ...]:
        """The ways to ask for a topic, in order: True without the key, and False with it."""
        if not self.client.token:
            return (True,)
        if self._access.whispers or self._account.members_only():
            return (False,)
        return (True, False) if self.settings.private else (True,)

    def _thread(self, key: str, skipped: Counter[str]) -> Thread | None:
        for anonymous in self._views():
            if (found := self.client.find(f"/t/{key}.json", anonymous=anonymous)) is not None:
                break
        else:
            # A revoked key or a broken proxy looks the same, and must not erase the history.
            self.client.read(LATEST, {"page": 0, "per_page": 1}, anonymous=anonymous)
            return None
        if str((topic := parse(Topic, found, f"topic {key}")).id) != key:
            return None
        category = self._access.category_of(topic)
        if not self._access.permits(category):
            skipped["personal message" if topic.is_message else "restricted thread"] += 1
            return None
        self._complete(topic, anonymous)
        return thread_of(
            topic,
            category,
            skipped,
            self.settings.url,
            whispers=self._access.whispers,
            shows=lambda tag: anonymous or self._account.shows(tag),
        )

    def _complete(self, topic: Topic, anonymous: bool) -> None:
        """Add the posts that did not come with the topic."""

        def ask(wanted: dict[str, Any]) -> list[ForumPost]:
            reply = self.client.read(f"/t/{topic.id}/posts.json", wanted, anonymous=anonymous)
            return parse(Stream, field_at(reply, "post_stream"), f"topic {topic.id}").posts

        posts, missing = topic.post_stream.posts, topic.missing()
        for start in range(0, len(missing), _POSTS_AT_ONCE):
            posts += ask({"post_ids[]": missing[start : start + _POSTS_AT_ONCE]})
        while topic.post_stream.is_mega and posts:
            last = max(post.post_number for post in posts[-_POSTS_AT_ONCE:])
            later = ask({"post_number": last, "asc": True})
            if not (later := [post for post in later if post.post_number > last]):
                break
            posts += later

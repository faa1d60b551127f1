"""What whoknows may read on a forum, and who may read each restricted part of it."""

from itertools import count
from urllib.parse import quote

from whoknows.errors import WhoknowsError
from whoknows.platforms import client
from whoknows.platforms.categories import Category, named
from whoknows.platforms.client import HIDDEN, Client, SiteError
from whoknows.platforms.discourse.topics import (
    EVERYONE,
    INBOX,
    WHISPERS,
    CategoryList,
    ListedCategory,
    Topic,
)
from whoknows.platforms.payloads import Payload, field_at, parse

#: A category can become restricted at any time, so what is known of them is soon asked again.
_FRESH_SECONDS = 60
_MEMBERS_AT_ONCE = 1000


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
    members: list[_Member]


class ForumAccess:
    """The forum's categories, and the restricted ones, inboxes and whispers named in `private`."""

    def __init__(self, forum: Client, private: tuple[str, ...]) -> None:
        self._forum, names = forum, [name.strip().lower() for name in private]
        self.whispers = WHISPERS in names
        #: The inboxes of groups, by group. Each counts as a restricted category.
        self.inboxes = {
            name.removeprefix(INBOX): Category(id=name, name=name, restricted=True, answerable=True)
            for name in names
            if name.startswith(INBOX)
        }
        self._names = [name for name in names if name != WHISPERS and not name.startswith(INBOX)]
        self._listed: dict[int, ListedCategory | None] = {}
        self._categories: dict[int, Category] = {}
        self._unlisted: dict[int, Category] = {}
        self._named: set[str] = set()
        self._fresh_until = 0.0
        #: How many topics the readable categories hold, if the forum lists them all and says.
        self.topic_count: int | None = None

    def refresh(self) -> list[Category]:
        """Ask for the categories, and return those that may be read."""
        listed, complete = self._ask()
        self._listed = dict(listed)
        self._index()
        for name in filter(str.isdecimal, self._names):
            self._look_up(int(name))
        shown = [*self._categories.values(), *self.inboxes.values()]
        self._named = {
            c.id for c in [*named(shown, self._names, "private"), *self.inboxes.values()]
        }
        self._fresh_until = client.now() + _FRESH_SECONDS
        readable = list(filter(self.permits, shown))
        counts = [listed[int(c.id)].topic_count for c in readable if complete and c.id.isdecimal()]
        self.topic_count = sum(filter(None, counts)) if counts and None not in counts else None
        return readable

    def _ask(self) -> tuple[dict[int, ListedCategory], bool]:
        """The categories by id, and whether those are all."""
        where, site = "the forum's categories", self._forum.find("/site.json")
        # A key with granular scopes cannot read that, and a large forum leaves them out of it.
        if field_at(site, "categories") is not None and not field_at(site, "lazy_load_categories"):
            return parse(CategoryList, site, where).by_id(), True
        listed: dict[int, ListedCategory] = {}
        for page in count(1):
            reply = self._forum.read(
                "/categories.json", {"include_subcategories": True, "page": page}
            )
            found = parse(CategoryList, field_at(reply, "category_list"), where).by_id()
            if found.keys() <= listed.keys():
                break
            listed |= found
        # These pages may hold only the first few subcategories of each.
        cut = any(
            (one.subcategory_count or 0) > len(one.subcategory_list) for one in listed.values()
        )
        return listed, not cut

    def describes_category(self, topic: int, category: int | None) -> bool:
        """Whether a topic is the one that describes its category."""
        listed = self._listed.get(category or 0)
        return listed is not None and (listed.topic_url or "").endswith(f"/{topic}")

    def readable(self) -> list[Category]:
        """The categories that are known so far and may be read."""
        return list(filter(self.permits, self._categories.values()))

    def unlisted(self) -> list[Category]:
        """Readable categories that a topic led to. A large forum lists only some of its own."""
        return list(filter(self.permits, self._unlisted.values()))

    def permits(self, category: Category | None) -> bool:
        """Whether the topics in a category may be read."""
        return category is not None and (not category.restricted or category.id in self._named)

    def category(self, key: int | None) -> Category | None:
        """A category, or None if it is hidden."""
        if client.now() >= self._fresh_until:
            self.refresh()
        self._look_up(key)
        return None if key is None else self._categories.get(key)

    def category_of(self, topic: Topic) -> Category | None:
        """A topic's category, or the named inbox that a personal message is in."""
        if not topic.is_message:
            return self.category(topic.category_id)
        groups = {group.name.lower() for group in topic.details.allowed_groups}
        return next((inbox for group, inbox in self.inboxes.items() if group in groups), None)

    def audience(self, visibility: str) -> set[str]:
        """An inbox's members, or those who may read a category and each of its parents."""
        kind, _, key = visibility.partition(":")
        if kind == "category" and key.startswith(INBOX):
            return self._members(key.removeprefix(INBOX))
        allowed: list[set[str]] = []
        above = int(key) if kind == "category" and key.isdecimal() else None
        while above is not None:
            category = self._shown(above, patient=False)
            if category.read_restricted:
                if category.group_permissions is None:
                    raise WhoknowsError(
                        f"The forum does not show who may read {category.name}: use an admin's "
                        f'key, or list them as "{visibility}" in policy.audiences.'
                    )
                groups = [g for g in category.group_permissions if g.group_id != EVERYONE]
                allowed.append({member for g in groups for member in self._members(g.group_name)})
            above = category.parent_category_id
        return set.intersection(*allowed) if allowed else set()

    def _look_up(self, key: int | None) -> None:
        if key is None or key in self._listed:
            return
        try:
            self._listed[key] = shown = self._shown(key)
        except SiteError as error:
            if error.status not in HIDDEN:
                raise
            self._listed[key] = None
        else:
            self._look_up(shown.parent_category_id)
            self._index()
            self._unlisted[key] = self._categories[shown.id]

    def _index(self) -> None:
        listed = CategoryList(categories=[c for c in self._listed.values() if c is not None])
        self._categories = {int(category.id): category for category in listed.flattened()}

    def _shown(self, key: int, *, patient: bool = True) -> _Detailed:
        reply = self._forum.read(f"/c/{key}/show.json", patient=patient)
        return parse(_Shown, reply, f"category {key}").category

    def _members(self, group: str) -> set[str]:
        members: set[str] = set()
        path = f"/groups/{quote(group, safe='')}/members.json"
        while True:
            page = {"limit": _MEMBERS_AT_ONCE, "offset": len(members)}
            reply = self._forum.read(path, page, patient=False)
            found = {member.id for member in parse(_Members, reply, f"the group {group}").members}
            if found <= members:
                return members
            members |= found

"""What whoknows may read on a forum, and who may read each restricted part of it."""

from urllib.parse import quote

from whoknows.errors import WhoknowsError
from whoknows.platforms import client
from whoknows.platforms.categories import Category, named
from whoknows.platforms.client import Client, SiteError
from whoknows.platforms.discourse.topics import INBOX, WHISPERS, CategoryList, ListedCategory, Topic
from whoknows.platforms.payloads import Payload, parse

HIDDEN = (403, 404, 410)
#: A category can become restricted at any time, so what is known of them is soon asked again.
_FRESH_SECONDS = 60
_MEMBERS_AT_ONCE = 1000
_EVERYONE = 0


class _Permission(Payload):
    group_name: str
    group_id: int | None = None


class _Detailed(ListedCategory):
    group_permissions: list[_Permission] | None = None


class _Shown(Payload):
    category: _Detailed


class User(Payload):
    id: str


class _Members(Payload):
    members: list[User]


class Access:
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

    def refresh(self) -> list[Category]:
        """Ask for the categories, and return those that may be read."""
        try:
            listed = self._forum.read("/site.json")
        except SiteError as error:
            if error.status not in HIDDEN:
                raise
            # A key with granular scopes may list categories, but not read the site's settings.
            reply = self._forum.read("/categories.json", {"include_subcategories": True})
            listed = reply.get("category_list") if isinstance(reply, dict) else None
        self._listed = dict(parse(CategoryList, listed, "the forum's categories").by_id())
        self._index()
        for name in filter(str.isdecimal, self._names):
            self._look_up(int(name))
        shown = [*self._categories.values(), *self.inboxes.values()]
        self._named = {
            c.id for c in [*named(shown, self._names, "private"), *self.inboxes.values()]
        }
        self._fresh_until = client.now() + _FRESH_SECONDS
        return list(filter(self.permits, shown))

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
                groups = [g for g in category.group_permissions if g.group_id != _EVERYONE]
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

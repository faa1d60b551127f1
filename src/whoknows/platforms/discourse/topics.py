"""Discourse's topics and categories, as its API and saved files both hold them."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import Field

from whoknows.data.posts import PUBLIC, Person, Question
from whoknows.platforms.categories import Category
from whoknows.platforms.payloads import Payload, Time
from whoknows.platforms.threads import Reply, Thread

#: Kinds of post. The second is an ordinary reply that is shown in the staff's colour.
REGULAR, OFFICIAL, WHISPER = 1, 2, 4
_LIKE = 2
#: The id of the group that holds everyone.
EVERYONE = 0
#: In the `private` setting: staff's whispers, and the prefix of a group's inbox.
WHISPERS, INBOX = "whispers", "inbox:"


class PostAction(Payload):
    id: int
    count: int = 0


class ForumPost(Payload):
    id: int
    post_number: int
    created_at: Time
    post_type: int = REGULAR
    user_id: int | None = None
    username: str | None = None
    name: str | None = None
    cooked: str | None = None
    action_code: str | None = None
    hidden: bool | None = None
    user_deleted: bool | None = None
    deleted_at: str | None = None
    accepted_answer: bool | None = None
    actions_summary: list[PostAction] = Field(default_factory=list)

    @property
    def key(self) -> str:
        """Its id as an answer. A bare number could be taken for a topic's."""
        return f"p{self.id}"

    @property
    def author(self) -> Person | None:
        """Who wrote it. System accounts, discobot among them, have ids below zero."""
        if self.user_id is None:
            return None
        name = self.name or self.username
        return Person(id=str(self.user_id), handle=self.username, name=name, bot=self.user_id < 0)

    @property
    def removed(self) -> bool:
        """Whether it is hidden or deleted. Staff keys are still shown such posts."""
        return bool(self.hidden or self.user_deleted or self.deleted_at)


class LoosePost(ForumPost):
    """A post as `/posts.json` gives it, apart from its topic."""

    topic_id: int
    topic_title: str | None = None
    topic_slug: str | None = None
    topic_archetype: str = "regular"
    topic_accepted_answer: bool | None = None
    category_id: int | None = None
    updated_at: Time | None = None


class Stream(Payload):
    posts: list[ForumPost]
    stream: list[int] = Field(default_factory=list)
    #: A topic of 10,000 posts or more has this, and no `stream`.
    is_mega: bool = Field(default=False, alias="isMegaTopic")


class Tag(Payload):
    name: str


class TagGroup(Payload):
    tag_names: tuple[str, ...] = ()
    tags: tuple[Tag, ...] = ()
    permissions: dict[str, int] = Field(default_factory=dict)


class TagGroups(Payload):
    tag_groups: list[TagGroup]

    def hidden(self) -> set[str]:
        """The tags that not everyone sees, in lower case."""
        groups = [
            g for g in self.tag_groups if g.permissions and str(EVERYONE) not in g.permissions
        ]
        names = (name for g in groups for name in (*g.tag_names, *(tag.name for tag in g.tags)))
        return set(map(str.lower, names))


class Solution(Payload):
    post_number: int | None = None


class Group(Payload):
    name: str


class Details(Payload):
    allowed_groups: list[Group] = Field(default_factory=list)


class Topic(Payload):
    id: int
    title: str
    created_at: Time
    post_stream: Stream
    slug: str | None = None
    archetype: str = "regular"
    category_id: int | None = None
    tags: list[Tag | str] | None = None
    visible: bool = True
    closed: bool = False
    archived: bool = False
    deleted_at: str | None = None
    accepted_answer: Solution | None = None
    details: Details = Field(default_factory=Details)

    @property
    def is_message(self) -> bool:
        """Whether it is a personal message."""
        return self.archetype == "private_message"

    def missing(self) -> list[int]:
        """The ids of the posts that did not come with the topic."""
        present = {post.id for post in self.post_stream.posts}
        return [post for post in self.post_stream.stream if post not in present]


class ListedCategory(Payload):
    id: int
    name: str
    slug: str | None = None
    read_restricted: bool = False
    parent_category_id: int | None = None
    topic_count: int | None = None
    topic_url: str | None = None  #: of the topic that describes it, which is not counted
    custom_fields: dict[str, Any] | None = None
    subcategory_count: int | None = None
    subcategory_list: list["ListedCategory"] = Field(default_factory=list)


class CategoryList(Payload):
    categories: list[ListedCategory]

    def by_id(self) -> dict[int, ListedCategory]:
        """Every category, at whatever depth it is listed."""
        listed, queue = {}, list(self.categories)
        while queue:
            category = queue.pop()
            listed[category.id] = category
            queue += category.subcategory_list
        return listed

    def flattened(self) -> list[Category]:
        """Every category, a subcategory named as `parent/child`."""
        listed = self.by_id()
        return [_category(listed[key], listed) for key in sorted(listed)]


def _category(category: ListedCategory, listed: Mapping[int, ListedCategory]) -> Category:
    line = [category]
    while (parent := listed.get(line[0].parent_category_id or 0)) and parent not in line:
        line.insert(0, parent)
    solvable = str((category.custom_fields or {}).get("enable_accepted_answers")).lower() == "true"
    return Category(
        id=str(category.id),
        name="/".join(part.name.strip().lower() for part in line),
        slug=category.slug,
        restricted=any(part.read_restricted for part in line),
        # A forum can also allow solutions everywhere, so the lack of this field says nothing.
        answerable=solvable or None,
    )


def thread_of(
    topic: Topic,
    category: Category | None,
    skipped: Counter[str],
    site_url: str | None = None,
    *,
    whispers: bool = False,
    shows: Callable[[str], bool] = lambda tag: True,
) -> Thread | None:
    """A topic as a thread, or None if readers of its category would not come across it.

    `shows` says whether ordinary members see a tag.
    """
    first = next((post for post in topic.post_stream.posts[::-1] if post.post_number == 1), None)
    if reason := _why_left_out(topic, first, category):
        skipped[reason] += 1
        return None
    assert first is not None
    tags = (tag if isinstance(tag, str) else tag.name for tag in topic.tags or ())
    question = Question(
        id=str(topic.id),
        created_at=topic.created_at,
        title=topic.title,
        tags=tuple(filter(shows, tags)),
        category=category.name if category else None,
        url=f"{site_url}/t/{topic.slug or 'topic'}/{topic.id}" if site_url else None,
        visibility=category.visibility if category else PUBLIC,
        closed=topic.closed or topic.archived,
    )
    return Thread(
        question, first.author, replies_of(topic, skipped, whispers=whispers), first.cooked, "html"
    )


def replies_of(topic: Topic, skipped: Counter[str], *, whispers: bool = False) -> list[Reply]:
    """The posts after the first that readers see."""
    solution = topic.accepted_answer.post_number if topic.accepted_answer else None
    replies, kinds = [], (REGULAR, OFFICIAL, WHISPER) if whispers else (REGULAR, OFFICIAL)
    for post in {
        post.id: post for post in topic.post_stream.posts if post.post_number != 1
    }.values():
        if post.post_type not in kinds or post.action_code:
            skipped["whisper" if post.post_type == WHISPER else "moderator's action"] += 1
        elif post.removed:
            skipped["hidden or deleted reply"] += 1
        else:
            replies.append(_reply(post, solution))
    return replies


def _why_left_out(topic: Topic, first: ForumPost | None, category: Category | None) -> str | None:
    if topic.is_message and not (category and category.restricted):
        return "personal message"
    if topic.deleted_at or first is None or first.removed:
        return "hidden or deleted topic"
    return None if topic.visible else "unlisted topic"


def _reply(post: ForumPost, solution: int | None) -> Reply:
    return Reply(
        id=post.key,
        author=post.author,
        created_at=post.created_at,
        text=post.cooked,
        score=sum(action.count for action in post.actions_summary if action.id == _LIKE),
        accepted=post.post_number == solution if solution else bool(post.accepted_answer),
    )

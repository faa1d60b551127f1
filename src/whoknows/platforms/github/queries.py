"""What is asked of GitHub, and the shapes of its replies."""

from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from whoknows.platforms.payloads import Payload, Time

_REPOSITORY = "repository(owner: $owner, name: $name)"
_MORE = "pageInfo { hasNextPage endCursor }"
_AUTHOR = """author { __typename login
  ... on User { databaseId name } ... on Bot { databaseId } }"""
_COMMENT = f"id databaseId createdAt deletedAt isMinimized isAnswer upvoteCount body {_AUTHOR}"
# The cost of a query grows with the product of its page sizes, so the inner pages start small.
_THREADED = f"{_COMMENT} replies(first: 10) {{ {_MORE} nodes {{ {_COMMENT} }} }}"

CATEGORIES = f"""query Categories($owner: String!, $name: String!) {{ {_REPOSITORY} {{
  hasDiscussionsEnabled discussionCategories(first: 100) {{ nodes {{ id name slug isAnswerable }} }}
}} }}"""

LISTING = f"""query Listing($owner: String!, $name: String!, $after: String) {{ {_REPOSITORY} {{
  discussions(first: 100, after: $after, orderBy: {{field: UPDATED_AT, direction: DESC}}) {{
    {_MORE} nodes {{ number updatedAt title closed locked answerChosenAt category {{ name }}
      comments(last: 5) {{ totalCount nodes {{ replies {{ totalCount }} }} }} }}
}} }} }}"""

COMMENTS = f"""query Comments($id: ID!, $after: String) {{ node(id: $id) {{ ... on Discussion {{
  page: comments(first: 50, after: $after) {{ {_MORE} nodes {{ {_THREADED} }} }}
}} }} }}"""

REPLIES = f"""query Replies($id: ID!, $after: String) {{ node(id: $id) {{
  ... on DiscussionComment {{
    page: replies(first: 100, after: $after) {{ {_MORE} nodes {{ {_COMMENT} }} }}
}} }} }}"""

TARGET = f"""query Target($owner: String!, $name: String!, $number: Int!) {{ {_REPOSITORY} {{
  discussion(number: $number) {{ id comments(last: 100) {{ nodes {{ body }} }} }}
}} }}"""

ADD_COMMENT = """mutation AddComment($id: ID!, $body: String!) {
  comment: addDiscussionComment(input: {discussionId: $id, body: $body}) { comment { id } }
}"""


def threads(numbers: Iterable[int]) -> str:
    """The query for some discussions, each under the alias `d` and its number."""
    fields = " ".join(f"d{n}: discussion(number: {n}) {{ ...Thread }}" for n in numbers)
    return f"""query Threads($owner: String!, $name: String!) {{ {_REPOSITORY} {{ {fields} }} }}
fragment Thread on Discussion {{
  id number title bodyText url createdAt closed locked answerChosenAt {_AUTHOR}
  category {{ name }} labels(first: 100) {{ nodes {{ name }} }}
  comments(first: 20) {{ {_MORE} nodes {{ {_THREADED} }} }}
}}"""


Node = TypeVar("Node")


class _Object(Payload):
    model_config = ConfigDict(alias_generator=to_camel)


class PageInfo(_Object):
    has_next_page: bool
    end_cursor: str | None = None


class Connection(_Object, Generic[Node]):
    nodes: list[Node | None]
    page_info: PageInfo | None = None

    @property
    def present(self) -> list[Node]:
        """The nodes, without those that the token may not see."""
        return [node for node in self.nodes if node is not None]

    @property
    def after(self) -> str | None:
        """Where the next page starts, if there is one."""
        more = self.page_info
        return more.end_cursor if more and more.has_next_page else None


class Named(_Object):
    name: str


class DiscussionCategory(Named):
    id: str
    slug: str
    is_answerable: bool


class Categories(_Object):
    has_discussions_enabled: bool
    discussion_categories: Connection[DiscussionCategory]


class Listed(_Object):
    number: int
    updated_at: Time
    title: str
    closed: bool
    locked: bool
    answer_chosen_at: Time | None = None
    category: Named
    comments: Any


class Listing(_Object):
    discussions: Connection[Listed]


class Actor(_Object):
    typename: str = Field(alias="__typename")
    login: str
    database_id: int | None = None
    name: str | None = None


class Comment(_Object):
    id: str
    database_id: int | None = None
    created_at: Time
    deleted_at: Time | None = None
    is_minimized: bool
    is_answer: bool
    upvote_count: int
    body: str
    author: Actor | None = None


class Threaded(Comment):
    replies: Connection[Comment]


class Discussion(_Object):
    id: str
    number: int
    title: str
    body_text: str
    url: str
    created_at: Time
    closed: bool
    locked: bool
    answer_chosen_at: Time | None = None
    author: Actor | None = None
    category: Named
    labels: Connection[Named] | None = None
    comments: Connection[Threaded]


class Text(_Object):
    body: str


class Target(_Object):
    id: str
    comments: Connection[Text]

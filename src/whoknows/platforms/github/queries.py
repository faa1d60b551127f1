"""What is asked of GitHub. `$size` is a page's length, which shrinks if a query is too much."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from whoknows.platforms.repository.items import RepositoryPart

_MORE = "pageInfo { hasNextPage endCursor }"
_PERSON = "__typename databaseId login name"
_USER = f"__typename ... on User {{ {_PERSON} }} ... on Bot {{ databaseId login }}"
_AUTHOR = f"author {{ {_USER} }}"
_WRITTEN = f"id fullDatabaseId createdAt isMinimized body {_AUTHOR}"
_EVENT = f"id createdAt actor {{ {_USER} }}"
_ASSIGNEE = f"{_EVENT} subject: assignee {{ {_USER} }}"
# A team's name is not asked for, since that needs a permission of its own.
_REVIEWER = f"reviewer: requestedReviewer {{ {_USER} }}"
_ISSUE_EVENTS = {
    "ISSUE_COMMENT": f"IssueComment {{ {_WRITTEN} }}",
    "LABELED_EVENT": f"LabeledEvent {{ {_EVENT} label {{ name }} }}",
    "MENTIONED_EVENT": f"MentionedEvent {{ {_EVENT} }}",
    "ASSIGNED_EVENT": f"AssignedEvent {{ {_ASSIGNEE} }}",
    "UNASSIGNED_EVENT": f"UnassignedEvent {{ {_ASSIGNEE} }}",
}
_PULL_EVENTS = _ISSUE_EVENTS | {
    "REVIEW_REQUESTED_EVENT": f"ReviewRequestedEvent {{ {_EVENT} {_REVIEWER} }}",
    "REVIEW_REQUEST_REMOVED_EVENT": f"ReviewRequestRemovedEvent {{ {_EVENT} {_REVIEWER} }}",
}


class Pages(NamedTuple):
    """A list inside an object. Its first page comes with the object, and the rest by `further`."""

    owner: str
    field: str
    nodes: str
    arguments: str = ""

    def first(self, size: int | str = "$size") -> str:
        return (
            f"{self.field}(first: {size} {self.arguments}) {{ {_MORE} nodes {{ {self.nodes} }} }}"
        )

    def further(self) -> str:
        return f"""query Further($id: ID!, $after: String, $size: Int!) {{ node(id: $id) {{
          ... on {self.owner} {{ page: {self.first("$size, after: $after")} }} }} }}"""


def _timeline(owner: str, events: dict[str, str]) -> Pages:
    nodes = " ".join(f"... on {fields}" for fields in events.values())
    return Pages(owner, "timelineItems", f"__typename {nodes}", f"itemTypes: [{', '.join(events)}]")


_SAID = f"id databaseId createdAt deletedAt isMinimized isAnswer upvoteCount body {_AUTHOR}"
# The cost of a query grows with the product of its page sizes, so the inner pages start small.
REPLIES = Pages("DiscussionComment", "replies", _SAID)
COMMENTS = Pages("Discussion", "comments", f"{_SAID} {REPLIES.first(10)}")
REMARKS = Pages("PullRequestReview", "comments", _WRITTEN)
REVIEWS = Pages("PullRequest", "reviews", f"{_WRITTEN} submittedAt {REMARKS.first(10)}")
FILES = Pages("PullRequest", "files", "path")
TIMELINES = {
    "Issue": _timeline("Issue", _ISSUE_EVENTS),
    "PullRequest": _timeline("PullRequest", _PULL_EVENTS),
}

_ITEM = f"""__typename id number title body url createdAt closed locked {_AUTHOR}
  labels(first: 100) {{ nodes {{ name }} }}"""
_TRACKED = f"{_ITEM} assignees(first: 20) {{ nodes {{ {_PERSON} }} }}"
_FRAGMENTS: dict[RepositoryPart, tuple[str, str]] = {
    "discussions": ("Discussion", f"{_ITEM} answerChosenAt category {{ name }} {COMMENTS.first()}"),
    "issues": ("Issue", f"{_TRACKED} {TIMELINES['Issue'].first()}"),
    "pulls": (
        "PullRequest",
        f"""{_TRACKED} isDraft reviewRequests(first: 20) {{ nodes {{ {_REVIEWER} }} }}
        {FILES.first()} {REVIEWS.first()} {TIMELINES["PullRequest"].first()}""",
    ),
}
_LISTS: dict[RepositoryPart, tuple[str, str]] = {
    "discussions": (
        "discussions",
        """answerChosenAt category { name }
        comments(last: 5) { totalCount nodes { replies { totalCount } } }""",
    ),
    "issues": ("issues", "comments { totalCount }"),
    "pulls": ("pullRequests", "isDraft comments { totalCount }"),
}


def _about(name: str, fields: str, variables: str = "") -> str:
    return f"""query {name}($owner: String!, $name: String! {variables}) {{
      repository(owner: $owner, name: $name) {{ {fields} }} }}"""


def listing(part: RepositoryPart) -> str:
    """The query for a page of one part's items, by last update."""
    field, more = _LISTS[part]
    order = "orderBy: {field: UPDATED_AT, direction: DESC}"
    page = f"{_MORE} nodes {{ number updatedAt title closed locked {more} }}"
    fields = f"page: {field}(first: $size, after: $after, {order}) {{ {page} }}"
    return _about("Listing", fields, "$after: String, $size: Int!")


def items(numbers: Iterable[int], parts: Collection[RepositoryPart]) -> str:
    """The query for some items. A number belongs to one part, so the others find nothing."""
    tracked = " ".join(f"...{part}" for part in parts if part != "discussions")
    fields = []
    for number in numbers:
        if "discussions" in parts:
            fields.append(f"d{number}: discussion(number: {number}) {{ ...discussions }}")
        if tracked:
            fields.append(f"i{number}: issueOrPullRequest(number: {number}) {{ {tracked} }}")
    fragments = ("fragment {} on {} {{ {} }}".format(part, *_FRAGMENTS[part]) for part in parts)
    return "\n".join([_about("Items", " ".join(fields), "$size: Int!"), *fragments])


CATEGORIES = _about(
    "Categories",
    """hasDiscussionsEnabled
    discussionCategories(first: 100) { nodes { id name slug isAnswerable } }""",
)
#: For each part, a query in which `on` is true, or not empty, if the token can read any of it.
PROBES: dict[RepositoryPart, str] = {
    "discussions": _about("Probe", "on: hasDiscussionsEnabled discussions { totalCount }"),
    "issues": _about("Probe", "on: hasIssuesEnabled issues { totalCount }"),
    "pulls": _about("Probe", "on: pullRequests { totalCount }"),
}
PRIVACY = _about("Privacy", "isPrivate")
COLLABORATORS = _about(
    "Collaborators",
    f"page: assignableUsers(first: 100, after: $after) {{ {_MORE} nodes {{ id {_PERSON} }} }}",
    "$after: String",
)
FILE = _about("File", "object(expression: $path) { ... on Blob { text } }", "$path: String!")
VIEWER = "query Viewer { viewer { databaseId } }"
TEAM = f"""query Team($login: String!, $slug: String!, $after: String) {{
  organization(login: $login) {{ team(slug: $slug) {{
    page: members(first: 100, after: $after) {{ {_MORE} nodes {{ {_PERSON} }} }} }} }} }}"""

DISCUSS = """mutation Discuss($id: ID!, $body: String!) {
  done: addDiscussionComment(input: {discussionId: $id, body: $body}) { comment { id } } }"""
COMMENT = """mutation Comment($id: ID!, $body: String!) {
  done: addComment(input: {subjectId: $id, body: $body}) { clientMutationId } }"""
ASSIGN = """mutation Assign($id: ID!, $people: [ID!]!) {
  done: addAssigneesToAssignable(input: {assignableId: $id, assigneeIds: $people}) {
    clientMutationId } }"""
REQUEST_REVIEW = """mutation RequestReview($id: ID!, $people: [ID!]!) {
  done: requestReviews(input: {pullRequestId: $id, userIds: $people, union: true}) {
    clientMutationId } }"""

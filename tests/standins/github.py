"""GitHub's GraphQL API, run on a schema of just the fields that whoknows reads."""

from functools import cache

from graphql import build_schema, execute_sync, parse, validate

from tests.standins.board import Step, User
from tests.standins.repository import OPERATOR, Repository
from tests.standins.server import TOKEN
from whoknows.platforms import client

_PAGED = "(first: Int, last: Int, after: String, orderBy: Order, itemTypes: [ItemType])"
_WRITTEN = "id: ID, createdAt: String, isMinimized: Boolean, body: String, author: Actor"
_EVENT = "id: ID, createdAt: String, actor: Actor"
_ITEM = f"""id: ID, number: Int, title: String, body: String, url: String, createdAt: String,
  updatedAt: String, closed: Boolean, locked: Boolean, author: Actor, labels{_PAGED}: NamePage"""
_TRACKED = f"""{_ITEM}, assignees{_PAGED}: UserPage, comments: StepPage,
  timelineItems{_PAGED}: StepPage"""
_PAGES = """Name User Step File Request Discussion DiscussionComment Issue PullRequest
  PullRequestReview Remark"""

SCHEMA = build_schema(
    "".join(
        f"type {name}Page {{ pageInfo: More, totalCount: Int, nodes: [{name}] }}"
        for name in _PAGES.split()
    )
    + f"""
enum Field {{ UPDATED_AT }} enum Direction {{ DESC }}
enum ItemType {{ ISSUE_COMMENT LABELED_EVENT MENTIONED_EVENT ASSIGNED_EVENT UNASSIGNED_EVENT
  REVIEW_REQUESTED_EVENT REVIEW_REQUEST_REMOVED_EVENT }}
input Order {{ field: Field!, direction: Direction! }}
input Change {{ discussionId: ID, subjectId: ID, assignableId: ID, pullRequestId: ID, body: String,
  assigneeIds: [ID!], userIds: [ID!], union: Boolean }}
interface Node {{ id: ID }}
union Actor = User | Bot | Team
type User {{ id: ID, login: String, databaseId: Int, name: String }}
type Bot {{ login: String, databaseId: Int }}
type Team {{ members{_PAGED}: UserPage }}
type Organization {{ team(slug: String!): Team }}
type More {{ hasNextPage: Boolean, endCursor: String }}
type Name {{ id: ID, name: String, slug: String, isAnswerable: Boolean }}
type File {{ path: String }} type Blob {{ text: String }} union Object = Blob
type Request {{ requestedReviewer: Actor }}
type DiscussionComment implements Node {{ {_WRITTEN}, databaseId: Int, deletedAt: String,
  isAnswer: Boolean, upvoteCount: Int, replies{_PAGED}: DiscussionCommentPage }}
type Discussion implements Node {{ {_ITEM}, answerChosenAt: String, category: Name,
  comments{_PAGED}: DiscussionCommentPage }}
type IssueComment {{ {_WRITTEN}, fullDatabaseId: String }}
type Remark {{ {_WRITTEN}, fullDatabaseId: String }}
type PullRequestReview implements Node {{ {_WRITTEN}, fullDatabaseId: String, submittedAt: String,
  comments{_PAGED}: RemarkPage }}
type LabeledEvent {{ {_EVENT}, label: Name }} type MentionedEvent {{ {_EVENT} }}
type AssignedEvent {{ {_EVENT}, assignee: Actor }}
type UnassignedEvent {{ {_EVENT}, assignee: Actor }}
type ReviewRequestedEvent {{ {_EVENT}, requestedReviewer: Actor }}
type ReviewRequestRemovedEvent {{ {_EVENT}, requestedReviewer: Actor }}
union Step = IssueComment | LabeledEvent | MentionedEvent | AssignedEvent | UnassignedEvent
  | ReviewRequestedEvent | ReviewRequestRemovedEvent
type Issue implements Node {{ {_TRACKED} }}
type PullRequest implements Node {{ {_TRACKED}, isDraft: Boolean, files{_PAGED}: FilePage,
  reviews{_PAGED}: PullRequestReviewPage, reviewRequests{_PAGED}: RequestPage }}
union Tracked = Issue | PullRequest
type Repository {{
  isPrivate: Boolean, hasDiscussionsEnabled: Boolean, hasIssuesEnabled: Boolean,
  discussionCategories{_PAGED}: NamePage, assignableUsers{_PAGED}: UserPage,
  discussion(number: Int!): Discussion, issueOrPullRequest(number: Int!): Tracked,
  discussions{_PAGED}: DiscussionPage, issues{_PAGED}: IssuePage,
  pullRequests{_PAGED}: PullRequestPage, object(expression: String): Object }}
type Done {{ comment: DiscussionComment, clientMutationId: String }}
type Query {{ repository(owner: String!, name: String!): Repository, node(id: ID!): Node,
  viewer: User, organization(login: String!): Organization }}
type Mutation {{ addDiscussionComment(input: Change!): Done, addComment(input: Change!): Done,
  addAssigneesToAssignable(input: Change!): Done, requestReviews(input: Change!): Done }}
"""
)
_TYPES = {"discussions": "Discussion", "issues": "Issue", "pulls": "PullRequest"}
_STEPS = {
    ("label", False): "LabeledEvent",
    ("assign", False): "AssignedEvent",
    ("assign", True): "UnassignedEvent",
    ("review", False): "ReviewRequestedEvent",
    ("review", True): "ReviewRequestRemovedEvent",
}
TOO_MUCH = {"type": "RESOURCE_LIMITS_EXCEEDED", "message": "Resource limits exceeded."}


@cache
def _document(query):
    document = parse(query)
    assert not (errors := validate(SCHEMA, document)), errors
    return document


class GitHub(Repository):
    kind = "github"
    options = ("--kind", "github")
    part = "discussions"
    lacks = frozenset()

    def __init__(self, board):
        super().__init__(board)
        #: The parts that the token has no permission for.
        self.forbidden = set()

    def throttle(self, seconds):
        limit = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(client.now() + seconds + 1)}
        return 200, {"errors": [{"type": "RATE_LIMITED", "message": "Too many."}]}, limit

    def answer(self, request):
        if request.path != "/api/graphql":
            return 404, {"message": "Not Found"}
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}
        root = {
            "repository": self._repository,
            "node": self._node,
            "viewer": _actor(OPERATOR),
            "organization": lambda _, login: {"team": lambda _, slug: self._team(login, slug)},
            "addDiscussionComment": lambda _, input: self._add(input, "discussionId"),
            "addComment": lambda _, input: self._add(input, "subjectId"),
            "addAssigneesToAssignable": lambda _, input: self._assign(**input),
            "requestReviews": lambda _, input: self._request(**input),
        }
        document, variables = _document(request.body["query"]), request.body["variables"]
        result = execute_sync(SCHEMA, document, root, variable_values=variables)
        kinds = {KeyError: "NOT_FOUND", PermissionError: "FORBIDDEN"}
        errors = [
            e.formatted | {"type": kinds[type(e.original_error)]} for e in result.errors or ()
        ]
        return 200, {"data": result.data} | ({"errors": errors} if errors else {})

    def _repository(self, _, owner, name):
        if (owner, name) != ("acme", "engine"):
            raise KeyError(f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        categories = [
            {"id": name, "name": name, "slug": name.lower(), "isAnswerable": name == "Support"}
            for name in ("Support", "Announcements")
        ]
        files = {
            f"HEAD:{path}": {"__typename": "Blob", "text": t} for path, t in self.files.items()
        }
        return {
            "isPrivate": self.private,
            "hasDiscussionsEnabled": self.part == "discussions",
            "hasIssuesEnabled": True,
            "discussionCategories": {"nodes": categories},
            "assignableUsers": self._connection(self.collaborators, _actor),
            "object": lambda _, expression: files.get(expression),
            "discussion": lambda _, number: self._numbered(number, "discussions"),
            "issueOrPullRequest": lambda _, number: self._numbered(number, "issues", "pulls"),
            "discussions": lambda info, **page: self._all("discussions")(info, **page),
            "issues": lambda info, **page: self._all("issues")(info, **page),
            "pullRequests": lambda info, **page: self._all("pulls")(info, **page),
        }

    def _all(self, part):
        if part in self.forbidden:
            raise PermissionError("Resource not accessible by personal access token")
        topics = [topic for topic in self.board.latest() if self.part_of(topic) == part]
        return self._connection(topics, self._item)

    def _numbered(self, number, *parts):
        if self.part_of(topic := self.board.topics[number]) not in parts:
            raise KeyError(number)
        return self._item(topic)

    def _team(self, login, slug):
        return {"members": self._connection(self.teams[f"{login}/{slug}"], _actor)}

    def _node(self, _, id):
        topic_id, _, post_id = id.partition("/")
        topic = self.board.topics[int(topic_id)]
        post = next((post for post in topic.replies if str(post.id) == post_id), None)
        return self._message(topic, post) if post else self._item(topic)

    def _add(self, change, field):
        topic = self.board.topics[int(change[field])]
        assert (field == "discussionId") == (self.part_of(topic) == "discussions")
        return {"comment": self._message(topic, self.post(topic, change["body"]))}

    def _assign(self, assignableId, assigneeIds):
        users = [user for user in self.collaborators if f"U{user.id}" in assigneeIds]
        return self.call(self.board.topics[int(assignableId)], "assign", users) or {}

    def _request(self, pullRequestId, userIds, union=False):
        assert union, "Without it, the reviewers who were requested before are removed."
        users = [user for user in self.collaborators if f"U{user.id}" in userIds]
        return self.call(self.board.topics[int(pullRequestId)], "review", users) or {}

    def _connection(self, items, show):
        def page(_, first=None, last=None, after=0, **order):
            start = max(len(items) - last, 0) if last else int(after or 0)
            end = start + (last or min(first or 0, self.page_size))
            more = {"hasNextPage": end < len(items), "endCursor": str(end)}
            nodes = [show(item) for item in items[start:end]]
            return {"nodes": nodes, "pageInfo": more, "totalCount": len(items)}

        return page

    def _item(self, topic):
        def messages(posts):
            return self._connection(posts, lambda post: self._message(topic, post))

        def step(one):
            return _step(one) if isinstance(one, Step) else self._message(topic, one)

        if self.part_of(topic) == "discussions":
            comments = [post for post in topic.shown if post.under is None]
        else:
            comments = [p for p in topic.shown if not (p.review or (p.under and p.under.review))]
        labels = [Step(0, "label", topic.author, topic.at, t) for t in self.opening_labels(topic)]
        return {
            "__typename": _TYPES[self.part_of(topic)],
            "id": topic.id,
            "number": topic.id,
            "title": topic.title,
            "body": topic.text,
            "url": f"{self.url}/{self.part_of(topic)}/{topic.id}",
            "createdAt": topic.at.isoformat(),
            "updatedAt": topic.bumped.isoformat(),
            "answerChosenAt": topic.accepted and topic.accepted.at.isoformat(),
            "closed": topic.closed,
            "locked": False,
            "isDraft": topic.draft,
            "author": _actor(topic.author),
            "category": {"name": topic.category},
            "labels": {"nodes": [{"name": tag} for tag in topic.tags]},
            "assignees": self._connection(topic.called("assign"), _actor),
            "reviewRequests": self._connection(
                topic.called("review"), lambda one: {"requestedReviewer": _actor(one)}
            ),
            "files": self._connection(topic.paths, lambda path: {"path": path}),
            "comments": messages(comments),
            "reviews": messages([post for post in topic.shown if post.review]),
            "timelineItems": self._connection([*labels, *comments, *topic.steps], step),
        }

    def _message(self, topic, post):
        under = [reply for reply in topic.shown if reply.under is post]
        below = self._connection(under, lambda reply: self._message(topic, reply))
        kind = "DiscussionComment" if self.part_of(topic) == "discussions" else "IssueComment"
        return {
            "__typename": "PullRequestReview" if post.review else kind,
            "id": f"{topic.id}/{post.id}",
            "databaseId": post.id,
            "fullDatabaseId": str(2**32 + post.id),
            "createdAt": post.at.isoformat(),
            "submittedAt": None if post.review == "PENDING" else post.at.isoformat(),
            "isMinimized": False,
            "isAnswer": post is topic.accepted,
            "upvoteCount": post.score,
            "body": post.text,
            "author": _actor(post.author),
            "replies": below,
            "comments": below,
        }


class GitHubIssues(GitHub):
    part = "issues"
    lacks = Repository.lacks


class GitHubPulls(GitHubIssues):
    part = "pulls"


def _step(step):
    return {
        "__typename": _STEPS[step.kind, step.removed],
        "id": f"E{step.id}",
        "createdAt": step.at.isoformat(),
        "actor": _actor(step.actor),
        "label": {"name": step.subject},
        "assignee": _actor(step.subject),
        "requestedReviewer": _actor(step.subject),
    }


def _actor(user):
    if not isinstance(user, User):
        return user and {"__typename": "Team"}
    return {
        "__typename": "Bot" if user.bot else "User",
        "id": f"U{user.id}",
        "login": user.handle,
        "databaseId": 9001 if user.bot else user.id,
    }

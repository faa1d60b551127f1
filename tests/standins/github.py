"""GitHub's GraphQL API, run on a schema of just the fields that whoknows reads."""

from functools import cache

from graphql import build_schema, execute_sync, parse, validate

from tests.standins.board import User
from tests.standins.discourse import signed
from tests.standins.server import TOKEN, StandIn
from whoknows.platforms import client

OPERATOR = User(77, "operator")

SCHEMA = build_schema("""
enum Field { UPDATED_AT } enum Direction { DESC }
input Order { field: Field!, direction: Direction! }
input NewComment { discussionId: ID!, body: String! }
interface Actor { login: String } interface Node { id: ID }
type User implements Actor { login: String, databaseId: Int, name: String }
type Bot implements Actor { login: String, databaseId: Int }
type More { hasNextPage: Boolean, endCursor: String }
type Name { id: ID, name: String, slug: String, isAnswerable: Boolean }
type Names { nodes: [Name] }
type Comments { pageInfo: More, totalCount: Int, nodes: [DiscussionComment] }
type DiscussionComment implements Node {
  id: ID, databaseId: Int, createdAt: String, deletedAt: String, isMinimized: Boolean,
  isAnswer: Boolean, upvoteCount: Int, body: String, author: Actor,
  replies(first: Int, after: String): Comments }
type Discussion implements Node {
  id: ID, number: Int, title: String, bodyText: String, url: String, createdAt: String,
  updatedAt: String, answerChosenAt: String, closed: Boolean, locked: Boolean, author: Actor,
  category: Name, labels(first: Int): Names,
  comments(first: Int, last: Int, after: String): Comments }
type Discussions { pageInfo: More, nodes: [Discussion] }
type Repository {
  hasDiscussionsEnabled: Boolean, discussionCategories(first: Int): Names,
  discussion(number: Int!): Discussion,
  discussions(first: Int, after: String, orderBy: Order): Discussions }
type Added { comment: DiscussionComment }
type Query { repository(owner: String!, name: String!): Repository, node(id: ID!): Node }
type Mutation { addDiscussionComment(input: NewComment!): Added }
""")


@cache
def _document(query):
    document = parse(query)
    assert not validate(SCHEMA, document)
    return document


class GitHub(StandIn):
    kind = "github"
    options = ("--kind", "github")

    def __init__(self, board):
        super().__init__(board)
        self.url = f"{self.origin}/acme/engine"
        self.comments = []

    def event(self, topic, secret, text="A reply.", repository="Acme/Engine"):
        event = {
            "action": "created",
            "comment": {"body": text},
            "discussion": {"number": topic.id},
            "repository": {"full_name": repository},
        }
        return signed(event, secret, "X-Hub-Signature-256")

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
            "addDiscussionComment": self._add,
        }
        document, variables = _document(request.body["query"]), request.body["variables"]
        result = execute_sync(SCHEMA, document, root, variable_values=variables)
        errors = [
            error.formatted | {"type": "NOT_FOUND"}
            for error in result.errors or ()
            if isinstance(error.original_error, LookupError)
        ]
        assert len(errors) == len(result.errors or ()), result.errors
        return 200, {"data": result.data} | ({"errors": errors} if errors else {})

    def _repository(self, _, owner, name):
        if (owner, name) != ("acme", "engine"):
            raise LookupError(f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        categories = [
            {"id": name, "name": name, "slug": name.lower(), "isAnswerable": name == "Support"}
            for name in ("Support", "Announcements")
        ]
        return {
            "hasDiscussionsEnabled": True,
            "discussionCategories": {"nodes": categories},
            "discussion": lambda _, number: self._discussion(self.board.topics[number]),
            "discussions": self._connection(self.board.latest(), self._discussion),
        }

    def _node(self, _, id):
        topic_id, _, post_id = id.partition("/")
        topic = self.board.topics[int(topic_id)]
        post = next((post for post in topic.replies if str(post.id) == post_id), None)
        return self._comment(topic, post) if post else self._discussion(topic)

    def _add(self, _, input):
        self.comments.append(input["body"])
        topic = self.board.topics[int(input["discussionId"])]
        post = self.board.reply(topic, OPERATOR, text=input["body"])
        return {"comment": self._comment(topic, post)}

    def _connection(self, items, show):
        def page(_, first=None, last=None, after=0, **order):
            start = max(len(items) - last, 0) if last else int(after or 0)
            end = start + (last or min(first or 0, self.page_size))
            more = {"hasNextPage": end < len(items), "endCursor": str(end)}
            nodes = [show(item) for item in items[start:end]]
            return {"nodes": nodes, "pageInfo": more, "totalCount": len(items)}

        return page

    def _discussion(self, topic):
        top = [post for post in topic.shown if post.under is None]
        return {
            "__typename": "Discussion",
            "id": topic.id,
            "number": topic.id,
            "title": topic.title,
            "bodyText": "It is all black & flat.",
            "url": f"{self.url}/discussions/{topic.id}",
            "createdAt": topic.at.isoformat(),
            "updatedAt": topic.bumped.isoformat(),
            "answerChosenAt": topic.accepted and topic.accepted.at.isoformat(),
            "closed": topic.closed,
            "locked": False,
            "author": _actor(topic.author),
            "category": {"name": topic.category},
            "labels": {"nodes": [{"name": tag} for tag in topic.tags]},
            "comments": self._connection(top, lambda post: self._comment(topic, post)),
        }

    def _comment(self, topic, post):
        under = [reply for reply in topic.shown if reply.under is post]
        return {
            "__typename": "DiscussionComment",
            "id": f"{topic.id}/{post.id}",
            "databaseId": post.id,
            "createdAt": post.at.isoformat(),
            "isMinimized": False,
            "isAnswer": post is topic.accepted,
            "upvoteCount": post.score,
            "body": post.text,
            "author": _actor(post.author),
            "replies": self._connection(under, lambda reply: self._comment(topic, reply)),
        }


def _actor(user):
    if user is None:
        return None
    return {"__typename": "Bot" if user.bot else "User", "login": user.handle} | {
        "databaseId": 9001 if user.bot else user.id
    }

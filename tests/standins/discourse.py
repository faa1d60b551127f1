"""Discourse's JSON API. With the key it shows all that an admin sees."""

import hashlib
import hmac
import json
import re

from tests.standins.board import ADA, BEN, CY, DEE
from tests.standins.server import TOKEN, StandIn, as_html

CHUNK = 20
FORBIDDEN = 403, {"errors": ["You are not permitted."], "error_type": "invalid_access"}
MISSING = 404, {"errors": ["Not found."], "error_type": "not_found"}
WHISPER = "(whisper)"


def signature(body, secret):
    return "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


def signed(event, secret, header="X-Discourse-Event-Signature"):
    body = json.dumps(event).encode()
    return {"content": body, "headers": {header: signature(body, secret)}}


class Discourse(StandIn):
    kind = "discourse"

    def __init__(self, board):
        super().__init__(board)
        self.categories = {
            "Support": {"id": 5},
            "Announcements": {"id": 6},
            "Staff": {"id": 7, "read_restricted": True},
        }
        self.unlisted_categories = set()
        self.groups = {"staff": [BEN, DEE]}
        self.users = {user.handle: user for user in (ADA, BEN, CY, DEE)}
        self.messages = []
        #: Names of categories and tags that `/latest` hides.
        self.muted = set()
        self.staff_tags, self.suspended = set(), set()
        self.login_required = self.lazy_categories = False
        self.last_page = 2000
        self.mega_posts = 10_000
        #: Fields to add to a reply, by its id.
        self.extras = {}

    def sent(self):
        return [([message["target_recipients"]], message["raw"]) for message in self.messages]

    def event(self, topic, secret):
        return signed({"post": {"topic_id": topic.id, "topic_archetype": "regular"}}, secret)

    def answer(self, request):
        key = request.headers["Api-Key"]
        if key not in (None, TOKEN) or (key and not request.headers["Api-Username"]):
            return FORBIDDEN
        if self.login_required and not key:
            return 403, {"errors": ["You need to be logged in."], "error_type": "not_logged_in"}
        if request.method == "POST":
            self.messages.append(request.body)
            return (200, {"id": 9000}) if key else FORBIDDEN
        routes = {
            r"/site": self._site,
            r"/categories": self._category_pages,
            r"/c/(\d+)/show": self._category,
            r"/latest": self._latest,
            r"/c/\w+/(\d+)": self._in_category,
            r"/posts": self._feed,
            r"/tag_groups": self._tag_groups,
            r"/topics/private-messages-group/system/(\w+(?:/archive)?)": self._inbox,
            r"/t/(\d+)(/posts)?": self._topic,
            r"/t/external_id/(\w+)": self._external,
            r"/groups/(\w+)/members": self._members,
            r"/u/(\w+)": self._profile,
        }
        for pattern, route in routes.items():
            if match := re.fullmatch(pattern + r"\.json", request.path):
                return route(request, *match.groups())
        return MISSING

    def _readable(self, request):
        return {
            name: {"name": name, "slug": name.lower(), "read_restricted": False}
            | {"topic_count": sum(t.category == name for t in self.board.topics.values())}
            | details
            for name, details in self.categories.items()
            if request.headers["Api-Key"] or not details.get("read_restricted")
        }

    def _site(self, request):
        if self.lazy_categories:
            return 200, {"lazy_load_categories": True}
        return 200, {"categories": self._listed_categories(request)}

    def _listed_categories(self, request):
        return [c for n, c in self._readable(request).items() if n not in self.unlisted_categories]

    def _category_pages(self, request):
        listed, size = self._listed_categories(request), 1 if self.lazy_categories else 1000
        end = int(request.get("page", 1)) * size
        return 200, {"category_list": {"categories": listed[end - size : end]}}

    def _visible(self, request):
        readable = self._readable(request)
        return [topic for topic in self.board.latest() if topic.category in readable]

    def _latest(self, request):
        topics = self._visible(request)
        return self._list(
            request, [t for t in topics if self.muted.isdisjoint([t.category, *t.tags])]
        )

    def _in_category(self, request, key):
        topics = [
            t for t in self._visible(request) if self.categories[t.category]["id"] == int(key)
        ]
        return self._list(request, [t for t in topics if self.muted.isdisjoint(t.tags)])

    def _feed(self, request):
        """Ids rise with time on a real forum, so here each post gets one that does."""
        posts = [
            _post(int(written.at.timestamp()) * 1000 + written.id, number, written)
            | {"topic_id": topic.id, "topic_title": topic.title, "topic_slug": "a-topic"}
            | {"category_id": self.categories[topic.category]["id"]}
            for topic in self._visible(request)
            for number, written in enumerate([topic, *topic.shown], 1)
        ]
        first = min((post["id"] for post in posts), default=0)
        posts.sort(key=lambda post: -post["id"])
        # The forum's first post has the id 1.
        posts = [post | {"id": 1} if post["id"] == first else post for post in posts]
        earlier = [post for post in posts if post["id"] < int(request.get("before", 2**63))]
        return 200, {"latest_posts": earlier[:50]}

    def _tag_groups(self, request):
        tags = [{"id": 1, "name": tag, "slug": tag} for tag in self.staff_tags]
        groups = [
            {"name": "Internal", "tags": tags, "permissions": {"3": 1}},
            {"name": "Parts", "tag_names": ["shaders"], "permissions": {"0": 3, "3": 1}},
        ]
        return (200, {"tag_groups": groups}) if request.headers["Api-Key"] else MISSING

    def _profile(self, _, name):
        if name == "system":
            return 200, {"user": {"id": -1, "admin": True}}
        if name not in self.users:
            return MISSING
        till = {"suspended_till": "3000-01-01T00:00:00Z"} if name in self.suspended else {}
        return 200, {"user": {"id": self.users[name].id} | till}

    def _category(self, request, key):
        permissions = [{"permission_type": 1, "group_name": "staff", "group_id": 3}]
        for category in self._readable(request).values():
            if category["id"] == int(key):
                return 200, {"category": {"group_permissions": permissions} | category}
        return FORBIDDEN

    def _members(self, request, group):
        start = int(request.get("offset"))
        return 200, {"members": [{"id": user.id} for user in self.groups[group][start : start + 1]]}

    def _external(self, _, key):
        if any(message["external_id"] == key for message in self.messages):
            return 200, {"id": 9000}
        return MISSING

    def _inbox(self, request, name):
        """A topic whose category is "@staff" or "@staff/archive" is a message to that group."""
        if request.get("per_page"):
            return 500, {"status": 500, "error": "Internal Server Error"}
        topics = [topic for topic in self.board.latest() if topic.category == f"@{name}"]
        return self._list(request, topics) if request.headers["Api-Key"] else FORBIDDEN

    def _list(self, request, topics):
        if (page := int(request.get("page", 0))) > self.last_page:
            return 400, {"errors": ["You supplied invalid parameters to the request: page"]}
        start, end = page * self.page_size, (page + 1) * self.page_size
        listed = {"topics": [self._summary(request, topic) for topic in topics[start:end]]}
        if end < len(topics):
            listed["more_topics_url"] = f"/latest?page={page + 1}"
        return 200, {"users": [], "topic_list": listed}

    def _summary(self, request, topic):
        hidden = set() if request.headers["Api-Key"] else self.staff_tags
        return {
            "id": topic.id,
            "title": topic.title,
            "slug": "a-topic",
            "created_at": topic.at,
            "bumped_at": topic.bumped,
            "category_id": self.categories.get(topic.category, {}).get("id"),
            "archetype": "regular" if topic.category in self.categories else "private_message",
            "tags": [
                {"id": 1, "name": tag, "slug": tag} for tag in topic.tags if tag not in hidden
            ],
            "posts_count": 1 + len(topic.shown),
            "closed": topic.closed,
            "has_accepted_answer": topic.accepted is not None,
        }

    def _topic(self, request, key, only_posts):
        if (topic := self.board.topics.get(int(key))) is None:
            return MISSING
        if topic.category not in self._readable(request) and not request.headers["Api-Key"]:
            return FORBIDDEN
        posts = [_post(topic.id, 1, topic)]
        for number, reply in enumerate(topic.replies, 2):
            details = {
                "post_type": 4 if reply.text == WHISPER else 1,
                "deleted_at": reply.at if reply.deleted else None,
                "accepted_answer": reply is topic.accepted,
                "actions_summary": [{"id": 2, "count": reply.score}],
            }
            posts.append(_post(reply.id, number, reply) | details | self.extras.get(reply.id, {}))
        if only_posts and request.get("asc") == "true":
            return 200, {"post_stream": {"posts": posts[int(request.get("post_number")) :][:CHUNK]}}
        if only_posts:
            wanted = request.query["post_ids[]"]
            return 200, {"post_stream": {"posts": [p for p in posts if str(p["id"]) in wanted]}}
        stream = {"stream": [post["id"] for post in posts]}
        if len(posts) >= self.mega_posts:
            stream = {"isMegaTopic": True, "lastId": posts[-1]["id"]}
        groups = [{"name": name} for name in re.findall(r"@(\w+)", topic.category or "")]
        return 200, self._summary(request, topic) | {
            "post_stream": stream | {"posts": posts[:CHUNK]},
            "details": {"allowed_groups": groups},
        }


def _post(key, number, written):
    author = written.author
    return {
        "id": key,
        "post_number": number,
        "created_at": written.at,
        "cooked": as_html(written.text),
        "user_id": author and author.id,
        "username": author and author.handle,
        "name": "",
    }

"""Discourse's JSON API. With the key it shows all that an admin sees."""

import hashlib
import hmac
import json
import re

from tests.standins.board import ADA, BEN, CY, DEE
from tests.standins.server import TOKEN, StandIn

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

    def event(self, topic, secret):
        return signed({"post": {"topic_id": topic.id, "topic_archetype": "regular"}}, secret)

    def answer(self, request):
        key = request.headers["Api-Key"]
        if key not in (None, TOKEN) or (key and not request.headers["Api-Username"]):
            return FORBIDDEN
        if request.method == "POST":
            self.messages.append(request.body)
            return (200, {"id": 9000}) if key else FORBIDDEN
        routes = {
            r"/site": self._site,
            r"/categories": lambda request: (200, {"category_list": self._site(request)[1]}),
            r"/c/(\d+)/show": self._category,
            r"/latest": lambda request: self._list(request, self._readable(request)),
            r"/topics/private-messages-group/system/(\w+(?:/archive)?)": self._inbox,
            r"/t/(\d+)(/posts)?": self._topic,
            r"/t/external_id/(\w+)": self._external,
            r"/groups/(\w+)/members": self._members,
            r"/u/(\w+)": lambda _, name: (200, {"user": {"id": self.users[name].id}}),
        }
        for pattern, route in routes.items():
            if match := re.fullmatch(pattern + r"\.json", request.path):
                return route(request, *match.groups())
        return MISSING

    def _readable(self, request):
        return {
            name: {"name": name, "slug": name.lower(), "read_restricted": False} | details
            for name, details in self.categories.items()
            if request.headers["Api-Key"] or not details.get("read_restricted")
        }

    def _site(self, request):
        readable = self._readable(request).items()
        return 200, {"categories": [c for n, c in readable if n not in self.unlisted_categories]}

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
        return self._list(request, [f"@{name}"]) if request.headers["Api-Key"] else FORBIDDEN

    def _list(self, request, readable):
        page = int(request.get("page", 0))
        topics = [topic for topic in self.board.latest() if topic.category in readable]
        start, end = page * self.page_size, (page + 1) * self.page_size
        listed = {"topics": [self._summary(topic) for topic in topics[start:end]]}
        if end < len(topics):
            listed["more_topics_url"] = f"/latest?page={page + 1}"
        return 200, {"users": [], "topic_list": listed}

    def _summary(self, topic):
        return {
            "id": topic.id,
            "title": topic.title,
            "slug": "a-topic",
            "created_at": topic.at,
            "bumped_at": topic.bumped,
            "category_id": self.categories.get(topic.category, {}).get("id"),
            "archetype": "regular" if topic.category in self.categories else "private_message",
            "tags": [{"id": 1, "name": tag, "slug": tag} for tag in topic.tags],
            "posts_count": 1 + len(topic.shown),
            "closed": topic.closed,
            "has_accepted_answer": topic.accepted is not None,
        }

    def _topic(self, request, key, only_posts):
        if (topic := self.board.topics.get(int(key))) is None:
            return MISSING
        if topic.category not in self._readable(request) and not request.headers["Api-Key"]:
            return FORBIDDEN
        posts = [_post(topic.id, 1, topic, "<p>It is <b>all</b> black &amp; flat.</p>")]
        for number, reply in enumerate(topic.replies, 2):
            posts.append(
                _post(reply.id, number, reply, reply.text)
                | {
                    "post_type": 4 if reply.text == WHISPER else 1,
                    "deleted_at": reply.at if reply.deleted else None,
                    "accepted_answer": reply is topic.accepted,
                    "actions_summary": [{"id": 2, "count": reply.score}],
                }
            )
        if only_posts:
            wanted = request.query["post_ids[]"]
            return 200, {"post_stream": {"posts": [p for p in posts if str(p["id"]) in wanted]}}
        stream = {"posts": posts[:CHUNK], "stream": [post["id"] for post in posts]}
        groups = [{"name": name} for name in re.findall(r"@(\w+)", topic.category or "")]
        return 200, {"post_stream": stream, "details": {"allowed_groups": groups}} | self._summary(
            topic
        )


def _post(key, number, written, html):
    author = written.author
    return {
        "id": key,
        "post_number": number,
        "created_at": written.at,
        "cooked": html,
        "user_id": author and author.id,
        "username": author and author.handle,
        "name": "",
    }

"""API 2.3 of Stack Exchange and of Teams."""

import re
from html import escape

from tests.standins.server import TOKEN, StandIn, as_html
from whoknows.platforms import client


def error(number, name, message):
    return 400, {"error_id": number, "error_name": name, "error_message": message}


class StackExchange(StandIn):
    kind = "stackexchange"
    lacks = frozenset({"categories", "mentions", "channel"})

    def __init__(self, board):
        super().__init__(board)
        self.options = ("--kind", self.kind, "--api-url", f"{self.origin}/2.3")
        self.backoff = None
        self.deactivated = set()

    def throttle(self, seconds):
        message = f"too many requests from this IP, more requests available in {seconds} seconds"
        return error(502, "throttle_violation", message)

    def refusal(self, request):
        if request.get("site") != "127.0.0.1":
            return error(400, "bad_parameter", "site is required")
        if request.get("key") not in (None, TOKEN):
            return error(400, "bad_parameter", f"`key` {request.get('key')} is not known")
        if request.get("key") is None and int(request.get("page")) > 25:
            return error(403, "access_denied", "page above 25 requires access token or app key")
        return None

    def answer(self, request):
        if refusal := self.refusal(request):
            return refusal
        if request.path.endswith("/2.3/filters/create"):
            return 200, {"items": [{"filter": f"with {request.get('include')}"}]}
        if user := re.search(r"/2.3/users/(\d+)$", request.path):
            asked = request.get("filter") == "with user.is_deactivated"
            flag = {"is_deactivated": int(user[1]) in self.deactivated} if asked else {}
            return 200, {"items": [{"user_id": int(user[1]), "user_type": "registered"} | flag]}
        route = r"(?:/api)?/2.3/(?:questions|posts)(?:/([\d;]+))?(/answers|/comments)?"
        ids, below = re.fullmatch(route, request.path).groups()
        body = request.get("filter") == "withbody"
        topics = [t for t in self.board.latest() if not ids or str(t.id) in ids.split(";")]
        assert int(request.get("pagesize")) <= 100 and len((ids or "").split(";")) <= 100
        if below == "/comments":
            items = [
                _comment(topic, post, body)
                for topic in self.board.latest()
                for post in topic.comments
                if str((post.under or topic).id) in ids.split(";")
            ]
        elif below:
            items = [self._answer(topic, post, body) for topic in topics for post in topic.shown]
        else:
            items = [
                self._question(topic, body)
                for topic in topics
                if topic.bumped.timestamp() <= int(request.get("max", 2**40))
                and request.get("tagged") in (None, *topic.tags)
            ]
        end = int(request.get("page")) * self.page_size
        wrapper = {"items": items[end - self.page_size : end], "has_more": end < len(items)}
        if self.backoff:
            self.closed_until = client.now() + self.backoff
            wrapper["backoff"] = self.backoff
        return 200, wrapper | {"quota_max": 10_000, "quota_remaining": 9_000}

    def _question(self, topic, body):
        optional = {
            "body": body and as_html(topic.text),
            "accepted_answer_id": topic.accepted and topic.accepted.id,
            "closed_date": topic.closed and int(topic.at.timestamp()),
        }
        return {name: value for name, value in optional.items() if value} | {
            "question_id": topic.id,
            "title": escape(topic.title),
            "tags": topic.tags,
            "owner": _owner(topic.author),
            "link": f"{self.url}/questions/{topic.id}",
            "answer_count": len(topic.shown),
            "creation_date": int(topic.at.timestamp()),
            "last_activity_date": int(topic.bumped.timestamp()),
        }

    def _answer(self, topic, post, body):
        return ({"body": as_html(post.text)} if body else {}) | {
            "answer_id": post.id,
            "question_id": topic.id,
            "owner": _owner(post.author),
            "score": post.score,
            "is_accepted": post is topic.accepted,
            "creation_date": int(post.at.timestamp()),
        }


class Teams(StackExchange):
    kind = "teams"

    def __init__(self, board):
        super().__init__(board)
        self.url = f"{self.origin}/c/acme"

    def refusal(self, request):
        if (request.get("team"), request.headers["X-API-Access-Token"]) != ("acme", TOKEN):
            return error(403, "access_denied", "no access to this team")
        return None


def _comment(topic, post, body):
    return {
        "comment_id": post.id,
        "post_id": (post.under or topic).id,
        "owner": _owner(post.author),
        "creation_date": int(post.at.timestamp()),
        "body": escape(post.text) if body else None,
        "reply_to_user": post.under and _owner(post.under.author),
    }


def _owner(user):
    if user is None:
        return {"user_type": "does_not_exist", "display_name": "user4711"}
    return {"user_type": "registered", "user_id": user.id, "display_name": user.handle}

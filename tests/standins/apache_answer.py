"""Apache Answer's REST API, as a moderator sees it."""

from collections import defaultdict

from tests.standins.board import ADA, BEN, CY, DEE
from tests.standins.server import TOKEN, StandIn, as_html

ACCOUNT = {"e_mail": "router@example.org", "pass": "correct horse"}


def envelope(data, status=200, reason="base.success"):
    return status, {"code": status, "reason": reason, "msg": reason, "data": data}


class ApacheAnswer(StandIn):
    kind = "apache-answer"
    lacks = frozenset({"categories"})

    def __init__(self, board):
        super().__init__(board)
        self.invited = defaultdict(list)
        self.session = TOKEN
        self.users = {user.handle: user for user in (ADA, BEN, CY, DEE)}
        self.suspended, self.login_required = set(), False
        self._notified = []

    def sent(self):
        return [(names, "") for names in self._notified]

    def answer(self, request):
        path = request.path.removeprefix("/answer/api/v1")
        topic = self.board.topics.get(int(request.get("id") or request.get("question_id", 0)))
        authorization = request.headers["Authorization"]
        match request.method, path:
            case "GET", "/siteinfo":
                return envelope({"site_security": {"login_required": self.login_required}})
            case "GET", "/personal/user/info":
                if (user := self.users.get(request.get("username"))) is None:
                    return envelope(None, 404, "error.user.not_found")
                status = "suspended" if user.handle in self.suspended else "normal"
                return envelope(_user(user) | {"status": status})
            case "GET", "/comment/page":
                comments = [
                    _comment(post)
                    for one in self.board.topics.values()
                    for post in one.comments
                    if str((post.under or one).id) == request.get("object_id")
                ]
                return self._page(request, comments)
            case "POST", "/user/login/email" if request.body == ACCOUNT:
                return envelope({"access_token": self.session})
            case "POST", _:
                return envelope(None, 400, "error.object.email_or_password_incorrect")
            case "PUT", "/question/invite":
                if authorization != f"Bearer {self.session}":
                    return envelope(None, 401, "base.unauthorized_error")
                known = [name for name in request.body["invite_user"] if name in self.users]
                earlier = self.invited[int(request.body["id"])]
                self._notified += filter(None, [[name for name in known if name not in earlier]])
                earlier[:] = known
                return envelope(None)
            case "GET", "/question/page":
                assert request.get("order") == "newest"
                topics = sorted(self.board.topics.values(), key=lambda t: (t.at, t.id))[::-1]
                return self._page(request, [_listed(topic) for topic in topics])
            case "GET", "/question/info" | "/question/invite" | "/answer/page" if topic is None:
                return envelope(None, 404, "error.question.not_found")
            case "GET", "/question/info":
                return envelope(_info(topic))
            case "GET", "/question/invite":
                return envelope([{"username": name} for name in self.invited[topic.id]])
            case "GET", "/answer/page":
                return self._page(request, [_answer(topic, post) for post in topic.replies])
        return 200, "<html>The web app answers every other path.</html>"

    def _page(self, request, items):
        end = int(request.get("page")) * self.page_size
        return envelope({"count": len(items), "list": items[end - self.page_size : end]})


def _summary(topic):
    return {
        "id": str(topic.id),
        "title": topic.title,
        "tags": [{"slug_name": tag, "main_tag_slug_name": ""} for tag in topic.tags],
        "status": 2 if topic.closed else 1,
        "show": 1,
        "answer_count": len(topic.shown),
        "accepted_answer_id": str(topic.accepted.id if topic.accepted else 0),
    }


def _listed(topic):
    times = {"created_at": topic.at, "operated_at": topic.bumped}
    return _summary(topic) | {name: int(time.timestamp()) for name, time in times.items()}


def _info(topic):
    return _summary(topic) | {
        "create_time": int(topic.at.timestamp()),
        "html": as_html(topic.text),
        "user_info": _user(topic.author),
    }


def _answer(topic, post):
    return {
        "id": str(post.id),
        "create_time": int(post.at.timestamp()),
        "user_info": _user(post.author),
        "html": as_html(post.text),
        "vote_count": post.score,
        "accepted": 2 if post is topic.accepted else 1,
        "status": 10 if post.deleted else 1,
    }


def _comment(post):
    return {
        "comment_id": str(post.id),
        "created_at": int(post.at.timestamp()),
        "parsed_text": as_html(post.text),
        "user_id": str(post.author.id),
        "username": post.author.handle,
        "user_status": "normal",
        "reply_user_id": str(post.under.author.id) if post.under else "",
    }


def _user(user):
    if user is None:
        return {"id": "4711", "username": "user4711", "status": "deleted"}
    return {"id": str(user.id), "username": user.handle, "status": "normal"}

"""Apache Answer's REST API, as a moderator sees it."""

from collections import defaultdict

from tests.standins.server import TOKEN, StandIn

ACCOUNT = {"e_mail": "router@example.org", "pass": "correct horse"}


def envelope(data, status=200, reason="base.success"):
    return status, {"code": status, "reason": reason, "msg": reason, "data": data}


class ApacheAnswer(StandIn):
    kind = "apache-answer"

    def __init__(self, board):
        super().__init__(board)
        self.invited = defaultdict(list)
        self.session = TOKEN

    def answer(self, request):
        path = request.path.removeprefix("/answer/api/v1")
        topic = self.board.topics.get(int(request.get("id") or request.get("question_id", 0)))
        authorization = request.headers["Authorization"]
        match request.method, path:
            case "GET", "/siteinfo":
                return envelope({"general": {"name": "Engine"}})
            case "POST", "/user/login/email" if request.body == ACCOUNT:
                return envelope({"access_token": self.session})
            case "POST", _:
                return envelope(None, 400, "error.object.email_or_password_incorrect")
            case "PUT", "/question/invite":
                if authorization != f"Bearer {self.session}":
                    return envelope(None, 401, "base.unauthorized_error")
                self.invited[int(request.body["id"])] = request.body["invite_user"]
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
        "html": "<p>It is <b>all</b> black &amp; flat.</p>",
        "user_info": _user(topic.author),
    }


def _answer(topic, post):
    return {
        "id": str(post.id),
        "create_time": int(post.at.timestamp()),
        "user_info": _user(post.author),
        "vote_count": post.score,
        "accepted": 2 if post is topic.accepted else 1,
        "status": 10 if post.deleted else 1,
    }


def _user(user):
    if user is None:
        return {"id": "4711", "username": "user4711", "status": "deleted"}
    return {"id": str(user.id), "username": user.handle, "status": "normal"}

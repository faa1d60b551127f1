"""Gitea's REST API, with the oddities that a real server shows."""

import base64
import re
from datetime import datetime

from tests.standins.board import Step, User
from tests.standins.repository import OPERATOR, Repository
from tests.standins.server import TOKEN

MISSING = 404, {"message": "not found", "url": "/api/swagger"}
_GHOST = {"id": -1, "login": "Ghost"}
_TYPES = {"label": "label", "assign": "assignees", "review": "review_request"}


class Gitea(Repository):
    kind = "gitea"

    def answer(self, request):
        if not request.path.startswith("/api/v1"):
            return 404, "Not found."
        if (token := request.headers["Authorization"]) not in (None, f"token {TOKEN}"):
            return 401, {"message": "invalid username, password or token"}
        if request.method != "GET" and not token:
            return 401, {"message": "token is required"}
        people = [_user(user) for user in self.collaborators]
        here = "/repos/acme/engine"
        routes = {
            "GET /version": lambda _: {"version": "1.25.0"},
            "GET /settings/api": lambda _: {"max_response_items": self.page_size},
            "GET /user": lambda _: _user(OPERATOR),
            r"GET /orgs/(\w+)/teams/search": self._teams,
            r"GET /teams/(\d+)/members": self._members,
            f"GET {here}": lambda _: (
                {"has_issues": True, "has_pull_requests": True} | {"private": self.private}
            ),
            f"GET {here}/(?:assignees|reviewers)": lambda _: people,
            f"GET {here}/contents/(.+)": self._file,
            f"GET {here}/issues": self._list,
            rf"(GET|POST|PATCH) {here}/(?:issues|pulls)/(\d+)(.*)": self._item,
        }
        for pattern, route in routes.items():
            line = f"{request.method} {request.path.removeprefix('/api/v1')}"
            if match := re.fullmatch(pattern, line):
                reply = route(request, *match.groups())
                return reply if isinstance(reply, tuple) else (200, reply)
        return MISSING

    def _page(self, request, items):
        size = min(int(request.get("limit", 30)), self.page_size)
        return items[(int(request.get("page")) - 1) * size :][:size]

    def _teams(self, request, organisation):
        wanted = f"{organisation}/{request.get('q')}"
        names = [(n, name) for n, name in enumerate(self.teams) if name.startswith(wanted)]
        return {
            "ok": True,
            "data": [{"id": n, "name": name.partition("/")[2]} for n, name in names],
        }

    def _members(self, request, key):
        return self._page(request, [_user(user) for user in list(self.teams.values())[int(key)]])

    def _file(self, _, path):
        if path not in self.files:
            return MISSING
        return {
            "encoding": "base64",
            "content": base64.b64encode(self.files[path].encode()).decode(),
        }

    def _list(self, request):
        assert request.get("state") == "all"
        since = datetime.fromisoformat(request.get("since", "1970-01-01T00:00:00Z"))
        topics = [
            topic
            for topic in sorted(self.board.topics.values(), key=lambda t: (t.at, t.id))[::-1]
            if topic.bumped >= since and request.get("type") in (None, self.part_of(topic))
        ]
        return self._page(request, [self._issue(topic) for topic in topics])

    def _item(self, request, method, number, below):
        if (topic := self.board.topics.get(int(number))) is None:
            return MISSING
        remarks = [post for post in topic.shown if post.under and post.under.review]
        match method, *below.split("/")[1:]:
            case ("GET",):
                return self._issue(topic)
            case "GET", "comments":
                return [_note(post) for post in _comments(topic)]
            case "GET", "files":
                return self._page(request, [{"filename": path} for path in topic.paths])
            case "GET", "reviews":
                requests = [{"id": 0, "state": "REQUEST_REVIEW", "submitted_at": topic.at}]
                reviews = [
                    _note(post)
                    | {"state": post.review, "submitted_at": post.at}
                    | {"comments_count": sum(remark.under is post for remark in remarks)}
                    for post in topic.shown
                    if post.review
                ]
                return self._page(request, requests + reviews)
            case "GET", "reviews", key, "comments":
                return [_note(post) for post in remarks if str(post.under.id) == key]
            case "GET", "timeline":
                labels = self.opening_labels(topic)
                steps = [Step(0, "label", topic.author, topic.at, tag) for tag in labels]
                whole = sorted([*steps, *topic.shown, *topic.steps], key=lambda one: one.at)
                # Remarks on lines are taken out of a page after it is cut, and no page is `[]`.
                return [
                    _step(one) for one in self._page(request, whole) if one not in remarks
                ] or None
            case "POST", "comments":
                return 201, _note(self.post(topic, request.body["body"]))
            case "POST", "requested_reviewers":
                return self._call(topic, "review", request.body["reviewers"])
            case ("PATCH",):
                logins = request.body["assignees"]
                for user in topic.called("assign"):
                    if user.handle not in logins:
                        self.board.step(topic, "assign", OPERATOR, user, removed=True)
                return self._call(topic, "assign", logins)
        return MISSING

    def _call(self, topic, kind, logins):
        users = [user for user in self.collaborators if user.handle in logins]
        if len(users) < len(logins):
            return 422, {"message": "user doesn't have access to repo"}
        self.call(topic, kind, users)
        return 201, []

    def _issue(self, topic):
        pull = self.part_of(topic) == "pulls"
        return _note(topic) | {
            "number": topic.id,
            "title": topic.title,
            "html_url": f"{self.url}/{self.part_of(topic)}/{topic.id}",
            "updated_at": topic.bumped,
            "state": "closed" if topic.closed else "open",
            "labels": [{"name": tag} for tag in topic.tags],
            "assignees": [_user(user) for user in topic.called("assign")] or None,
            "comments": len(_comments(topic)),
            "pull_request": {"merged": False, "draft": topic.draft} if pull else None,
        }


class GiteaPulls(Gitea):
    part = "pulls"


def _comments(topic):
    return [post for post in topic.shown if not (post.review or (post.under and post.under.review))]


def _note(post):
    return {"id": post.id, "user": _user(post.author), "body": post.text, "created_at": post.at}


def _step(one):
    if not isinstance(one, Step):
        return _note(one) | {"type": "review" if one.review else "comment"}
    step = {"id": one.id, "type": _TYPES[one.kind], "user": _user(one.actor), "created_at": one.at}
    if one.kind == "label":
        return step | {"label": {"name": one.subject}, "body": "1"}
    team = not isinstance(one.subject, User)
    who = {"assignee_team": {"id": 1}} if team else {"assignee": _user(one.subject)}
    return step | who | {"removed_assignee": one.removed}


def _user(user):
    return (
        {"id": -2 if user.bot else user.id, "login": user.handle, "full_name": ""}
        if user
        else _GHOST
    )

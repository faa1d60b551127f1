"""Zulip's REST API and event queue, after its OpenAPI description."""

import base64
import html
import json
import queue
import re
import threading
from itertools import count

from tests.standins.board import ADA, BEN, CY, DEE, User
from tests.standins.server import TOKEN, StandIn

ME = User(900, "whoknows", bot=True)
ADDRESS = "whoknows-bot@chat.example.org"
HEARTBEAT_SECONDS = 1
#: Messages' ids rise with their times, from this one.
EPOCH = 1_600_000_000


def id_of(post):
    return (int(post.at.timestamp()) - EPOCH) * 10_000 + post.id


def failure(message, code="BAD_REQUEST", status=400):
    return status, {"result": "error", "msg": message, "code": code}


class Zulip(StandIn):
    kind = "zulip"
    username = ADDRESS
    options = ("--username", ADDRESS)
    lacks = frozenset({"tags", "scores", "closing"})
    page_size = 20

    def __init__(self, board):
        super().__init__(board)
        self.channels = {"Support": 5, "Announcements": 6, "Staff": 7}
        self.private, self.joined = {"Staff"}, set(self.channels)
        self.members = {"Staff": [BEN, DEE]}
        self.guests, self.deactivated = set(), set()
        #: Messages that are not on the board: the bot's, and direct ones.
        self.extra, self.unread = [], set()
        self.registered, self.responses = queue.Queue(), queue.Queue()
        self._queues, self._numbers, self._arrived = {}, count(1), threading.Condition()

    def key(self, topic):
        return str(id_of(topic))

    def person(self, user):
        return str(user.id if user.id > 0 else 1000 - user.id)

    def throttle(self, seconds):
        status, body = failure("API usage exceeded rate limit", "RATE_LIMIT_HIT", 429)
        return status, body | {"retry-after": seconds}, {"Retry-After": float(seconds)}

    def sent(self):
        handles = {self.person(user): user.handle for user in self._users()}
        return [
            ([handles[key] for key in self._notified(message)], message["raw"])
            for message in self.extra
            if message["sender_id"] == ME.id
        ]

    def live_markup(self, text):
        """Code spans come first in Zulip's Markdown. Whatever is special outside them is live."""
        outside = re.sub(r"(?<!\\)(`+)(.+?)(?<!`)\1(?!`)", " ", text)
        special = r"[@#]_?\*\*.+?\*\*|@\*.+?\*|\[.*?\]\(.*?\)|https?://\S+|<time:|:\w+:|\$\$|~~|`"
        return re.findall(special, outside)

    def answer(self, request):
        path = request.path.removeprefix("/api/v1")
        if path == "/server_settings":
            return 200, {"result": "success", "zulip_version": "10.0"}
        routes = {
            r"GET /users/me": lambda _: self._account(ME),
            r"GET /users": lambda _: {"members": [*map(self._account, self._users())]},
            r"GET /users/(\d+)": self._user,
            r"GET /users/me/subscriptions": lambda _: {"subscriptions": self._streams(False)},
            r"GET /streams": lambda _: {"streams": self._streams(True)},
            r"GET /streams/(\d+)/members": self._subscribers,
            r"GET /messages": self._search,
            r"GET /messages/(\d+)": self._single,
            r"POST /messages": self._send,
            r"POST /messages/flags": self._flag,
            r"POST /register": self._register,
            r"GET /events": self._events,
        }
        for pattern, route in routes.items():
            if match := re.fullmatch(pattern, f"{request.method} {path}"):
                key = base64.b64encode(f"{ADDRESS}:{TOKEN}".encode()).decode()
                if request.headers["Authorization"] != f"Basic {key}":
                    return failure("Invalid API key", "INVALID_API_KEY", 401)
                assert "json" not in request.headers.get("Content-Type", "")
                given = {name: request.get(name) for name in request.query} | (request.body or {})
                reply = route(given, *match.groups())
                return reply if isinstance(reply, tuple) else (200, {"result": "success", **reply})
        return 404, "<html>Page not found</html>"

    def push(self, **event):
        """Put an event in every queue."""
        with self._arrived:
            for events in self._queues.values():
                events.append({"id": len(events), **event})
            self._arrived.notify_all()

    def forget_queues(self):
        """As when Zulip has not heard from a client for ten minutes."""
        with self._arrived:
            self._queues.clear()
            self._arrived.notify_all()

    def write_to_bot(self, user, text, also=()):
        people = [{"id": int(self.person(one))} for one in (ME, user, *also)]
        message = self._new(user, text) | {"type": "private", "display_recipient": people}
        self.extra.append(message)
        self.unread.add(message["id"])
        self.push(type="message", message=message)

    def message(self, topic, post=None):
        """A topic's first message, or one of its replies."""
        post = post or topic
        text = html.escape(post.text, quote=False)
        for user in self._users():
            span = f'<span class="user-mention" data-user-id="{self.person(user)}">\\0</span>'
            text = re.sub(rf"@{user.handle}\b", span.replace("\\0", "\\g<0>"), text)
        text = re.sub(r"(?m)^&gt; ?(.*)", r"</p><blockquote><p>\1</p></blockquote><p>", text)
        author = post.author or User(999, "Deleted User 999")
        resolved = "✔ " * (topic.accepted is not None)
        return self._new(author, text) | {
            "id": id_of(post),
            "timestamp": int(post.at.timestamp()),
            "stream_id": self.channels[topic.category],
            "display_recipient": topic.category,
            "subject": resolved + topic.title,
        }

    def _new(self, author, text):
        now = int(self.board.now.timestamp())
        return {
            "id": (now - EPOCH) * 10_000 + 9_000 + len(self.extra),
            "type": "stream",
            "timestamp": now,
            "sender_id": int(self.person(author)),
            "sender_full_name": author.handle,
            "content": f"<p>{text}</p>",
            "raw": text,
            "subject": "",
        }

    def _messages(self):
        found = list(self.extra)
        for topic in list(self.board.topics.values()):
            if topic.category in self.joined or topic.category not in self.private:
                found += [self.message(topic, post) for post in (topic, *topic.shown)]
                found += [self._resolution(topic)] if topic.accepted else []
        return sorted(found, key=lambda message: message["id"])

    def _resolution(self, topic):
        """The notice that the topic was resolved, just after its solution."""
        solution = self.message(topic, topic.accepted)
        return solution | {
            "id": solution["id"] + 5_000,
            "sender_id": 100_006,
            "sender_full_name": "Notification Bot",
            "content": "<p>Somebody has marked this topic as resolved.</p>",
        }

    def _search(self, given):
        if int(given["num_before"]) + int(given["num_after"]) > 5000:
            return failure("Too many messages requested (maximum 5000).")
        tests = {
            "stream": lambda m, operand: m.get("stream_id") == operand,
            "topic": lambda m, operand: m["subject"].lower() == operand.lower(),
            "pm-with": lambda m, operand: {*self._recipients(m)} == {ME.id, *operand},
            "is": lambda m, flag: (
                m["type"] == flag if flag == "private" else m["id"] in self.unread
            ),
        }
        narrow = json.loads(given["narrow"])
        anchor = 10**18 if given["anchor"] == "newest" else int(given["anchor"])
        matching = [
            message
            for message in self._messages()
            if message["id"] <= anchor
            if all(tests[term["operator"]](message, term["operand"]) for term in narrow)
        ]
        page = matching[-min(int(given["num_before"]), self.page_size) :]
        if not json.loads(given["apply_markdown"]):
            page = [message | {"content": message["raw"]} for message in page]
        return {"messages": page, "found_oldest": len(page) == len(matching)}

    def _single(self, given, key):
        found = [message for message in self._messages() if message["id"] == int(key)]
        return {"message": found[0]} if found else failure("Invalid message(s)")

    def _send(self, given):
        message, to = self._new(ME, given["content"].strip()), json.loads(given["to"])
        if given["type"] == "stream":
            message |= {"stream_id": to, "subject": given["topic"]}
        elif to[0] in (user.id for user in self.deactivated):
            return failure("That user is no longer using Zulip.")
        else:
            message |= {"type": "private", "display_recipient": [{"id": k} for k in (ME.id, *to)]}
            self.unread.add(message["id"])
        self.extra.append(message)
        self.responses.put(message)
        self.push(type="message", message=message)
        return {"id": message["id"]}

    def _flag(self, given):
        assert (given["op"], given["flag"]) == ("add", "read")
        self.unread -= set(json.loads(given["messages"]))
        return {"messages": json.loads(given["messages"])}

    def _register(self, given):
        assert json.loads(given["apply_markdown"]) and "message" in json.loads(given["event_types"])
        key = f"queue-{next(self._numbers)}"
        self._queues[key] = []
        self.registered.put(key)
        return {"queue_id": key, "last_event_id": -1}

    def _events(self, given):
        key, start = given["queue_id"], int(given["last_event_id"]) + 1
        with self._arrived:
            if key in self._queues and not self._queues[key][start:]:
                self._arrived.wait(HEARTBEAT_SECONDS)
            if (events := self._queues.get(key)) is None:
                return failure(f"Bad event queue ID: {key}", "BAD_EVENT_QUEUE_ID")
            if not events[start:]:
                events.append({"id": len(events), "type": "heartbeat"})
            return {"events": events[start:], "queue_id": key}

    def _streams(self, public_too):
        return [
            {"stream_id": key, "name": name, "invite_only": name in self.private}
            for name, key in self.channels.items()
            if name in self.joined or (public_too and name not in self.private)
        ]

    def _subscribers(self, given, key):
        name = next(name for name, number in self.channels.items() if number == int(key))
        members = self.members.get(name, self._users())
        return {"subscribers": [int(self.person(user)) for user in members]}

    def _user(self, given, key):
        found = [user for user in self._users() if self.person(user) == key]
        return {"user": self._account(found[0])} if found else failure("No such user")

    def _users(self):
        topics = list(self.board.topics.values())
        authors = (post.author for topic in topics for post in (topic, *topic.replies))
        return list(dict.fromkeys([ME, ADA, BEN, CY, DEE, *filter(None, authors)]))

    def _account(self, user):
        return {
            "user_id": int(self.person(user)),
            "full_name": user.handle,
            "is_bot": user.bot,
            "is_active": user not in self.deactivated,
            "is_guest": user in self.guests,
        }

    def _recipients(self, message):
        return [one["id"] for one in message["display_recipient"] if message["type"] == "private"]

    def _notified(self, message):
        if message["type"] == "private":
            return [str(key) for key in self._recipients(message) if key != ME.id]
        return re.findall(r"@\*\*\|(\d+)\*\*", " ".join(self.live_markup(message["raw"])))

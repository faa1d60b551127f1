"""Slack's Web API and Socket Mode, after its method reference. It enforces scopes."""

import html
import json
import queue
import re
import threading
from contextlib import suppress
from importlib.resources import files
from itertools import count

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.standins.board import ADA, BEN, CY, DEE
from tests.standins.server import TOKEN, StandIn

APP_TOKEN = "xapp-of-the-tests"
MANIFEST = json.loads(files("whoknows.platforms.slack").joinpath("manifest.json").read_text())
OURS = {"user": "UOURS", "bot_id": "BOURS"}
WAIT = 60
#: Mentions and markup of both chats.
HOSTILE = (
    "<!channel> <@U2> @here @**all** @*team* @**|2** #**x** <https://evil.test|a> "
    "[b](https://evil.test) *c* `@**all**` ``` :smile: $$e$$ ~~f~~ <time:1> \\"
)


def ts_of(post):
    return f"{int(post.at.timestamp())}.{post.id:06d}"


def failure(error, **more):
    return {"ok": False, "error": error, **more}


class Slack(StandIn):
    kind = "slack"
    username = "system"
    options = ("--kind", "slack")
    lacks = frozenset({"tags", "scores", "titles", "closing"})

    def __init__(self, board):
        super().__init__(board)
        self.scopes = set(MANIFEST["oauth_config"]["scopes"]["bot"])
        self.channels = {"Support": "C5", "Announcements": "C6", "Staff": "C7"}
        self.private, self.joined = {"Staff"}, set(self.channels)
        self.members = {"Staff": [BEN, DEE]}
        self.guests, self.deactivated, self.outsiders = set(), set(), set()
        #: Fields to add to a message, by its `ts`.
        self.extras = {}
        self.posted, self.responses = [], queue.Queue()
        self.sockets, self._acks, self._envelopes = queue.Queue(), queue.Queue(), count()
        self._socket_server = self._socket = None

    def close(self):
        if self._socket_server:
            self._socket_server.shutdown()
        super().close()

    def key(self, topic):
        return f"{self.channels[topic.category]}p{ts_of(topic).replace('.', '')}"

    def person(self, user):
        return f"U{user.id}".replace("-", "B")

    def throttle(self, seconds):
        return 429, failure("ratelimited"), {"Retry-After": seconds}

    def sent(self):
        handles = {self.person(user): user.handle for user in self._users()}
        return [
            (
                [
                    handles[key]
                    for key in {post["channel"], *self._mentioned(post)} & handles.keys()
                ],
                json.dumps(post, ensure_ascii=False),
            )
            for post in self.posted
        ]

    def live_markup(self, text):
        """Slack reads markup in mrkdwn objects, and references in the notification's text."""
        post = json.loads(text)
        marked = [one["text"] for one in _objects(post) if one.get("type") == "mrkdwn"]
        found = re.findall(r"<[^>]*>", post["text"]) + ([] if post["mrkdwn"] is False else [text])
        return found + marked

    def answer(self, request):
        if request.path.startswith("/respond/"):
            self.responses.put(request.body)
            return 200, "ok"
        method = request.path.removeprefix("/api/")
        token = APP_TOKEN if method == "apps.connections.open" else TOKEN
        if request.headers["Authorization"] != f"Bearer {token}":
            return 200, failure("invalid_auth")
        arguments = {name: request.get(name) for name in request.query} | (request.body or {})
        route = getattr(self, "_" + method.replace(".", "_"), lambda _: failure("unknown_method"))
        return 200, {"ok": True} | route(arguments)

    def push(self, kind, payload):
        """Send an envelope over the newest socket, and wait until it is acknowledged."""
        key = f"envelope-{next(self._envelopes)}"
        self._socket.send(json.dumps({"envelope_id": key, "type": kind, "payload": payload}))
        assert self._acks.get(timeout=WAIT)["envelope_id"] == key

    def push_event(self, **event):
        self.push("events_api", {"type": "event_callback", "event": event})

    def message(self, topic, post=None):
        """A topic's first message, or one of its replies."""
        text = post.text if post else f"{topic.title}\n{topic.text}"
        for user in self._users():
            text = re.sub(rf"@{user.handle}\b", f"\0{self.person(user)}\1", text)
        text = html.escape(text, quote=False).replace("\0", "<@").replace("\1", ">")
        author, ts = (post or topic).author, ts_of(post or topic)
        message = {"type": "message", "ts": ts, "text": text}
        message |= {"user": self.person(author)} if author else {}
        message |= {"bot_id": "B1"} if author and author.bot else {}
        replies = [ts_of(reply) for reply in topic.shown] + [m["ts"] for m in self._ours(topic)]
        if replies:
            message["thread_ts"] = ts_of(topic)
        if replies and post is None:
            message |= {"reply_count": len(replies), "latest_reply": max(replies)}
        if post and post is topic.accepted:
            users = [self.person(topic.author)]
            message["reactions"] = [{"name": "white_check_mark", "users": users, "count": 1}]
        return message | self.extras.get(ts, {})

    def _auth_test(self, arguments):
        return {"url": f"{self.url}/", "team_id": "T1", **OURS}

    def _users_conversations(self, arguments):
        kind = arguments["types"]
        scope = {"public_channel": "channels", "private_channel": "groups"}.get(kind, kind)
        listed = [
            {"id": key, "name": name.lower(), "is_private": name in self.private}
            for name, key in self.channels.items()
            if name in self.joined and scope == ("groups" if name in self.private else "channels")
        ]
        return self._lacking(f"{scope}:read") or self._page("channels", listed, arguments)

    def _users_list(self, arguments):
        listed = [self._account(user) for user in self._users() if user not in self.outsiders]
        return self._lacking("users:read") or self._page("members", listed, arguments, 100)

    def _users_info(self, arguments):
        found = [user for user in self._users() if self.person(user) == arguments["user"]]
        return {"user": self._account(found[0])} if found else failure("user_not_found")

    def _conversations_members(self, arguments):
        members = self.members.get(self._name(arguments), self._users())
        listed = [self.person(user) for user in members]
        return self._unreadable(arguments, "read") or self._page("members", listed, arguments)

    def _conversations_open(self, arguments):
        return self._lacking("im:write") or {"channel": {"id": f"D{arguments['users']}"}}

    def _conversations_history(self, arguments):
        if arguments["channel"].startswith("D"):
            direct = [m for m in self.posted if f"D{m['channel']}" == arguments["channel"]]
            return self._lacking("im:history") or {"messages": direct[::-1], "has_more": False}
        topics = self._topics(arguments)
        joins = [{"subtype": "channel_join", "user": "U1", "ts": "1500000000.000100", "text": ""}]
        span = float(arguments.get("oldest", 0)), float(arguments["latest"])
        listed = [
            m for m in [*map(self.message, topics), *joins] if span[0] < float(m["ts"]) < span[1]
        ]
        listed.sort(key=lambda message: message["ts"], reverse=True)
        return self._unreadable(arguments, "history") or self._page("messages", listed, arguments)

    def _conversations_replies(self, arguments):
        if refusal := self._unreadable(arguments, "history"):
            return refusal
        for topic in self._topics(arguments):
            replies = [self.message(topic, post) for post in topic.shown] + self._ours(topic)
            if arguments["ts"] == ts_of(topic):
                page = self._page("messages", sorted(replies, key=lambda m: m["ts"]), arguments)
                return page | {"messages": [self.message(topic), *page["messages"]]}
            if alone := [reply for reply in replies if reply["ts"] == arguments["ts"]]:
                return {"messages": alone, "has_more": False}
        return failure("thread_not_found")

    def _chat_postMessage(self, arguments):
        texts = [one["text"] for one in _objects(arguments["blocks"]) if "emoji" in one]
        if len(arguments["blocks"]) > 50 or not all(0 < len(text) <= 3000 for text in texts):
            return failure("invalid_blocks")
        if not MANIFEST["features"]["app_home"]["messages_tab_enabled"]:
            return failure("messages_tab_disabled")
        if arguments["channel"] in map(self.person, self.deactivated):
            return failure("user_disabled")
        ts = f"{int(self.board.now.timestamp())}.{900_000 + len(self.posted)}"
        self.posted.append(arguments | OURS | {"ts": ts})
        return self._lacking("chat:write") or {"ts": ts}

    def _apps_connections_open(self, arguments):
        if self._socket_server is None:
            self._socket_server = serve(self._serve_socket, "127.0.0.1", 0, compression=None)
            threading.Thread(target=self._socket_server.serve_forever, daemon=True).start()
        return {
            "url": f"ws://127.0.0.1:{self._socket_server.socket.getsockname()[1]}/link?ticket=1"
        }

    def _serve_socket(self, socket):
        self._socket = socket
        with suppress(ConnectionClosed):
            socket.send(json.dumps({"type": "hello", "num_connections": 1}))
            self.sockets.put(socket)
            for text in socket:
                self._acks.put(json.loads(text))

    def _page(self, field, items, arguments, size=None):
        start = int(arguments.get("cursor", "at:0").removeprefix("at:"))
        end = start + min(int(arguments["limit"]), size or self.page_size)
        cursor = f"at:{end}" if end < len(items) else ""
        metadata = {"next_cursor": cursor}
        return {field: items[start:end], "has_more": bool(cursor), "response_metadata": metadata}

    def _lacking(self, scope):
        return None if scope in self.scopes else failure("missing_scope", needed=scope)

    def _unreadable(self, arguments, what):
        name = self._name(arguments)
        if name not in self.joined:
            return failure("channel_not_found" if name in self.private else "not_in_channel")
        return self._lacking(f"{'groups' if name in self.private else 'channels'}:{what}")

    def _name(self, arguments):
        return next(name for name, key in self.channels.items() if key == arguments["channel"])

    def _topics(self, arguments):
        return [t for t in self.board.topics.values() if t.category == self._name(arguments)]

    def _ours(self, topic):
        return [post for post in self.posted if post.get("thread_ts") == ts_of(topic)]

    def _users(self):
        posts = [post for topic in self.board.topics.values() for post in (topic, *topic.replies)]
        return list(dict.fromkeys([ADA, BEN, CY, DEE, *(p.author for p in posts if p.author)]))

    def _account(self, user):
        return {
            "id": self.person(user),
            "name": user.handle,
            "team_id": "T2" if user in self.outsiders else "T1",
            "profile": {"real_name": user.handle.title(), "display_name": ""},
            "is_bot": user.bot,
            "deleted": user in self.deactivated,
            "is_restricted": user in self.guests,
        }

    def _mentioned(self, post):
        return re.findall(r"<@(\w+)>", " ".join(self.live_markup(json.dumps(post))))


def _objects(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _objects(inner)

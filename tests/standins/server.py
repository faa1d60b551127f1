"""A real HTTP server on the loopback address, which can be told to throttle and to fail."""

import gzip
import json
import re
import threading
from dataclasses import dataclass
from email.message import Message
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, parse_qsl, urlsplit

from markdown_it import MarkdownIt

from whoknows.platforms import client

TOKEN = "tok-5ec7e7-of-the-tests"
_LINKED = re.compile(r"[@#!]\w+|:\w+:|\w+://|www\.\w|GH-\d|\b[0-9a-f]{7,}\b")


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, list[str]]
    headers: Message
    body: object

    def get(self, name, default=None):
        return self.query.get(name, [default])[0]


class StandIn:
    """Subclasses write `answer(request) -> (status, body[, headers])`.

    `fault(request)` may return "drop" (hang up), "lose" (act, then hang up), "cut" (send half),
    "error", "throttle", or a reply of its own. `early` holds requests that ignored a throttle.
    """

    kind = None
    page_size = 10
    options = ()
    #: What the platform does not have: "tags", "scores", "accepts", "titles", "closing",
    #: "categories", "mentions" or "channel".
    lacks = frozenset()

    def __init__(self, board=None):
        self.board, self.requests, self.early = board, [], []
        self.fault = lambda request: None
        self.closed_until = 0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.origin = self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def key(self, topic):
        """The id under which a topic is stored."""
        return str(topic.id)

    def person(self, user):
        """The id under which a user is stored."""
        return str(user.id)

    def sent(self):
        """Each invitation so far: the handles that it notified, and its text."""
        return []

    def live_markup(self, text):
        """What a site that reads Markdown would make of a text, other than show it.

        Such sites look for mentions, references, emoji and addresses after undoing the escapes.
        """
        found = []
        for block in MarkdownIt().enable("strikethrough").parse(text):
            found += [] if block.type == "inline" else [block.type]
            for child in block.children or ():
                found += _LINKED.findall(child.content) if child.type == "text" else [child.type]
        return found

    def throttle(self, seconds):
        return 429, "Slow down, too many requests.", {"Retry-After": seconds}

    def handle(self, request):
        self.requests.append(request)
        if client.now() < self.closed_until:
            self.early.append(request)
        match fault := self.fault(request):
            case "drop":
                return fault, None
            case "error":
                return fault, (502, "<html>Bad gateway</html>")
            case "throttle":
                self.closed_until = client.now() + 7
                return fault, self.throttle(7)
            case tuple():
                return None, fault
        return fault, self.answer(request)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        address, size = urlsplit(self.path), int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(size).decode() or None
        if body:
            form = "urlencoded" in self.headers.get("Content-Type", "")
            body = dict(parse_qsl(body, keep_blank_values=True)) if form else json.loads(body)
        request = Request(self.command, address.path, parse_qs(address.query), self.headers, body)
        fault, reply = self.server.stand_in.handle(request)
        self.close_connection = fault in ("drop", "lose", "cut")
        if fault in ("drop", "lose"):
            return
        status, value, headers = (*reply, {})[:3]
        text = value if isinstance(value, str) else json.dumps(value, default=_iso)
        content = gzip.compress(text.encode(), 1)
        self.send_response(status)
        for name, header in {"Content-Encoding": "gzip", **headers}.items():
            self.send_header(name, str(header))
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    do_POST = do_PUT = do_PATCH = do_GET

    def log_message(self, *_):
        pass


def _iso(time):
    return time.isoformat().replace("+00:00", "Z")


def as_html(text):
    """Plain text as a site renders it, with its `>` lines as a quote."""
    lines = (re.fullmatch(r"(> ?)?(.*)", line).groups() for line in text.splitlines())
    return "".join(
        f"<blockquote><p>{escape(line)}</p></blockquote>" if quoted else f"<p>{escape(line)}</p>"
        for quoted, line in lines
    )

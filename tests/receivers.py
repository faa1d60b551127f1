"""A real SMTP server and a real HTTP receiver, both on this machine's loopback."""

import asyncio
import email
import email.policy
import json
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


class Mailbox:
    """`replies` gives an SMTP reply for a recipient; `delays` holds one up after their data."""

    def __init__(self):
        self.port = free_port()
        self.envelopes, self.replies, self.delays = [], {}, {}

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.replies:
            envelope.rcpt_tos.append(address)
        return self.replies.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        await asyncio.sleep(self.delays.get(envelope.rcpt_tos[0], 0))
        return "250 OK"

    @property
    def mails(self):
        policy = email.policy.default
        return [email.message_from_bytes(one.content, policy=policy) for one in self.envelopes]


@contextmanager
def smtp_server(**options):
    mailbox = Mailbox()
    controller = Controller(
        mailbox, hostname="127.0.0.1", port=mailbox.port, server_hostname="mail.test", **options
    )
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()


class Receiver(ThreadingHTTPServer):
    """`respond(payload)` gives the status, headers and JSON of the reply, or None to hang up."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.respond = lambda payload: (200, {}, {"ok": True})

    @property
    def payloads(self):
        return [json.loads(body) for _, _, body in self.requests]

    def handle_error(self, request, client_address):
        """A sender that is killed in the middle of a request is what some tests are about."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        payload = json.loads(body)
        self.server.requests.append((self.path, self.headers, body))
        if (reply := self.server.respond(payload)) is None:
            return
        status, headers, content = reply
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def http_receiver():
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()

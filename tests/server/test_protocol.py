"""Clients that are slow or many, against the service's own process on loopback."""

import socket
from contextlib import ExitStack, contextmanager
from functools import partial

import httpx
import pytest
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from tests.receivers import eventually
from tests.server.process import TOKEN, on_a_thread, serving
from whoknows.server import limits
from whoknows.server.protocol import BoundedProtocol, Connections

HEAD = f"POST /v1/posts HTTP/1.1\r\nhost: here\r\nauthorization: Bearer {TOKEN}\r\n".encode()
QUESTION = {"id": "q", "kind": "question", "author": 5, "title": "Why?"}
HALVES = [b"", HEAD, HEAD + b"content-length: 100\r\n\r\n{"]


def test_300_half_sent_requests_leave_a_service_with_256_files_working(folder):
    with serving(folder, most_files=256) as served, ExitStack() as clients:
        for number in range(300):
            client = clients.enter_context(socket.create_connection(("127.0.0.1", served.port)))
            client.sendall(HALVES[number % len(HALVES)])
        with httpx.Client(base_url=served.url, headers=served.client.headers, timeout=60) as new:
            assert new.post("/v1/route", json={"title": "Anyone?"}).json()["people"]
            assert new.post("/v1/posts", json=QUESTION).json()["changed"]
            assert new.get("/people").status_code == 200
    assert "Too many open files" not in served.log.read_text()


@contextmanager
def echoing(connections):
    async def echo(scope, receive, send):
        try:
            body = await Request(scope, receive).body()
        except ClientDisconnect:
            return
        await Response(body)(scope, receive, send)

    with on_a_thread(echo, http=partial(BoundedProtocol, connections)) as port:
        yield partial(socket.create_connection, ("127.0.0.1", port), 30)


@pytest.mark.parametrize("sent", HALVES)
def test_a_request_that_stalls_is_dropped(monkeypatch, sent):
    monkeypatch.setattr(limits, "STALL_SECONDS", 0.2)
    with echoing(Connections(10)) as connect, connect() as client:
        client.sendall(sent)
        assert client.recv(1000).startswith(b"HTTP/1.1 408")


def test_the_connection_that_has_kept_us_waiting_longest_makes_room():
    connections = Connections(2)
    with echoing(connections) as connect, connect() as first, connect() as second:
        eventually(lambda: len(connections.open) == 2)
        with connect() as third:
            assert first.recv(1000).startswith(b"HTTP/1.1 503")
            for client in (second, third):
                client.sendall(HEAD + b"content-length: 2\r\n\r\nhi")
                assert client.recv(1000).startswith(b"HTTP/1.1 200")

"""`POST /v1/route` at a fixed rate while posts arrive and are dispatched, on this machine alone.

    python -m benchmarks.service_load DATA [ROUTES_A_SECOND] [SITE]

Requests leave on a timetable, and each is timed from when it was due, so a stall counts against
every request that it delays. The yardstick is a FastAPI endpoint that only echoes its input.
"""

import asyncio
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import numpy as np
import psutil
import uvloop
from fastapi import FastAPI

from tests.receivers import eventually, free_port
from tests.server.process import TOKEN, serving

POSTS_A_SECOND = 20
SECONDS = 10
CONNECTIONS = 32
FLAT_OUT_REQUESTS = 4_000

echo = FastAPI()


@echo.post("/v1/route")
async def _echo(question: dict) -> dict:
    return question


class Connection(asyncio.Protocol):
    """HTTP/1.1 with nothing to spare, so that the client takes little of the two cores."""

    def __init__(self, pool):
        self.pool, self.buffer = pool, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.buffer += data
        head, found, body = self.buffer.partition(b"\r\n\r\n")
        if found and len(body) >= int(head.partition(b"content-length: ")[2].split(b"\r")[0]):
            self.buffer = b""
            self.pool.times.append(time.perf_counter() - self.due)
            self.pool.failures += not head.startswith(b"HTTP/1.1 200")
            self.pool.idle.append(self)
            self.pool.pump()


class Pool:
    def __init__(self):
        self.idle, self.backlog, self.times, self.failures = deque(), deque(), [], 0

    def pump(self):
        while self.idle and self.backlog:
            connection = self.idle.popleft()
            connection.due, request = self.backlog.popleft()
            connection.transport.write(request)


async def send(port, requests, rate):
    """The latencies in seconds, how many failed or were given up, and the rate that was reached."""
    pool, loop = Pool(), asyncio.get_running_loop()
    for _ in range(CONNECTIONS):
        pool.idle.append(
            (await loop.create_connection(lambda: Connection(pool), "127.0.0.1", port))[1]
        )
    started = time.perf_counter()
    for number, request in enumerate(requests):
        due = started + number / rate
        while (early := due - time.perf_counter()) > 0:
            await asyncio.sleep(max(early, 0.001))
        pool.backlog.append((due, request))
        pool.pump()
    while len(pool.idle) < CONNECTIONS and time.perf_counter() < started + 6 * SECONDS:
        if time.perf_counter() > started + 1.5 * SECONDS:
            pool.backlog.clear()
        await asyncio.sleep(0.002)
    for connection in pool.idle:
        connection.transport.close()
    failures = pool.failures + len(requests) - len(pool.times)
    return pool.times, failures, len(pool.times) / (time.perf_counter() - started)


def request(path, content):
    body = json.dumps(content).encode()
    head = (
        f"POST {path} HTTP/1.1\r\nhost: 127.0.0.1\r\nauthorization: Bearer {TOKEN}\r\n"
        f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
    )
    return head.encode() + body


def workload(history):
    """Real questions to route, and to post again as new, each with a real person's answer."""
    questions = history.questions.sort("created_at").tail(5_000).collect().to_dicts()
    answerers = history.answers.sort("created_at").tail(5_000).collect()["author"]
    routes, posts = [], []
    for number, (row, answerer) in enumerate(zip(questions, answerers, strict=False)):
        text = {name: row[name] for name in ("title", "body", "tags")}
        routes.append(request("/v1/route", text | {"asker": row["author"], "k": 5}))
        asked = {"id": f"q{number}", "kind": "question", "author": row["author"]}
        answer = {"id": f"a{number}", "kind": "answer", "author": answerer}
        posts.append(request("/v1/posts", asked | text))
        posts.append(request("/v1/posts", answer | {"question_id": f"q{max(number - 20, 0)}"}))
    return routes, posts


async def measure(name, port, process, routes, posts, rate):
    def take(count):
        return list(itertools.islice(itertools.cycle(routes), count))

    def cpu():
        return sum(psutil.Process(process.pid).cpu_times()[:2])

    await send(port, take(500), rate)
    before, started = cpu(), time.perf_counter()
    steady, posted = await asyncio.gather(
        send(port, take(rate * SECONDS), rate),
        send(port, posts[: POSTS_A_SECOND * SECONDS], POSTS_A_SECOND),
    )
    load = (cpu() - before) / (time.perf_counter() - started)
    most = (await send(port, take(FLAT_OUT_REQUESTS), float("inf")))[2]
    row(f"{name}: `POST /v1/route`", *steady, f"{load:.0%}", f"{most:,.0f}")
    if posts:
        row(f"{name}: `POST /v1/posts`, meanwhile", *posted, "", "")


def row(name, times, failures, rate, *more):
    quantiles = (f"{value:.1f}" for value in 1000 * np.percentile(times, [50, 99, 100]))
    print(
        "|", " | ".join([name, f"{rate:,.0f}", *quantiles, str(failures), *more]), "|", flush=True
    )


def main(data, rate=1_000, site="physics"):
    from whoknows.api.operating.importing import import_posts
    from whoknows.dispatch.settings.file import update_settings
    from whoknows.store.workspace import Workspace

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "workspace"
        import_posts(Path(data) / "sites" / f"{site}.parquet", workspace=folder)
        update_settings(folder, {"policy": {"wait_minutes": 0, "batch_minutes": 0}})
        routes, posts = workload(Workspace(folder).history())
        print("| Endpoint | A second | p50 ms | p99 ms | Worst ms | Failed | CPU | Flat out |")
        print("|---|--:|--:|--:|--:|--:|--:|--:|")
        with serving(folder) as served:
            uvloop.run(measure(site, served.port, served.process, routes, posts, int(rate)))
            invitations = served.client.get("/v1/status").json()["invitations"]

    port = free_port()
    command = ["uvicorn", "benchmarks.service_load:echo", f"--port={port}", "--log-level=error"]
    with subprocess.Popen([sys.executable, "-m", *command]) as process:
        try:
            eventually(lambda: psutil.Process(process.pid).net_connections())
            uvloop.run(measure("echo", port, process, routes, [], int(rate)))
        finally:
            process.kill()
    print(f"\nInvitations decided meanwhile: {sum(invitations.values()):,}.")


if __name__ == "__main__":
    main(*sys.argv[1:])

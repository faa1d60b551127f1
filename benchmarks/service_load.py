"""The rate of `POST /v1/route` that the service holds, and what it does past it, on loopback.

    python -m benchmarks.service_load DATA [SITE]

Routes leave on a timetable, whether or not earlier ones have been answered, and each is timed
from when it was due. Posts arrive and are dispatched all the while. A rate holds if, in each of
five runs, no route or post is refused and p99 is under 100 ms. The search starts a little under
the most that eight clients get, and steps down. It takes at most about three minutes.
"""

import asyncio
import itertools
import json
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil
import uvloop

from tests.server.process import TOKEN, serving

POSTS_A_SECOND = 20
RUNS, RUN_SECONDS, OVERLOAD_SECONDS = 5, 5, 8
SHARES_OF_THE_MOST = (0.8, 0.7, 0.6, 0.5, 0.4, 0.3)
P99_MILLISECONDS = 100
MOST_CONNECTIONS = 400
GRACE_SECONDS = 5
#: Each question is decided on as it arrives. The monthly upkeep, due at a first start, is left out.
POLICY = {"wait_minutes": 0, "batch_minutes": 0, "calibrate": False, "retune": False}


class Connection(asyncio.Protocol):
    """HTTP/1.1 with nothing to spare, so that the client takes little of the two cores."""

    def connection_made(self, transport):
        self.transport, self.buffer, self.reply = transport, b"", None

    def connection_lost(self, error):
        if self.reply and not self.reply.done():
            self.reply.set_result(None)

    def data_received(self, data):
        self.buffer += data
        head, found, body = self.buffer.partition(b"\r\n\r\n")
        if found and len(body) >= int(head.partition(b"content-length: ")[2].split(b"\r")[0]):
            self.buffer = b""
            self.reply.set_result(int(head.split(b" ", 2)[1]))

    async def ask(self, request):
        """The reply's status, or None if the connection was lost."""
        self.reply = asyncio.get_running_loop().create_future()
        self.transport.write(request)
        return await self.reply


class Clients:
    """Sends requests, each on an idle connection or a new one, and keeps the delays by status."""

    def __init__(self, port, *, keep_alive=True):
        self.port, self.keep_alive = port, keep_alive
        self.idle, self.slots = [], asyncio.Semaphore(MOST_CONNECTIONS)
        self.delays, self.sent = defaultdict(list), 0

    async def send(self, request, due):
        self.sent += 1
        async with self.slots:
            connection = self.idle.pop() if self.idle else None
            if connection is None or connection.transport.is_closing():
                loop = asyncio.get_running_loop()
                _, connection = await loop.create_connection(Connection, "127.0.0.1", self.port)
            status = await connection.ask(request)
            self.delays[status].append(time.perf_counter() - due)
            if self.keep_alive:
                self.idle.append(connection)
            else:
                connection.transport.close()

    async def at_rate(self, requests, rate, seconds):
        started, tasks = time.perf_counter(), []
        for number, request in enumerate(itertools.islice(requests, round(rate * seconds))):
            due = started + number / rate
            while (early := due - time.perf_counter()) > 0:
                await asyncio.sleep(max(early, 0.001))
            tasks.append(asyncio.create_task(self.send(request, due)))
        _, unanswered = await asyncio.wait(tasks, timeout=GRACE_SECONDS)
        for task in unanswered:
            task.cancel()
        return self.closed()

    async def flat_out(self, requests, seconds, clients=8):
        async def client():
            while time.perf_counter() < until:
                await self.send(next(requests), time.perf_counter())

        until = time.perf_counter() + seconds
        await asyncio.gather(*(client() for _ in range(clients)))
        return self.closed()

    def closed(self):
        for connection in self.idle:
            connection.transport.close()
        return self

    def count(self, status):
        return len(self.delays[status])

    def milliseconds(self, status, percentile):
        return 1000 * np.percentile(self.delays[status] or [np.nan], percentile)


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
    return itertools.cycle(routes), itertools.cycle(posts)


class Load:
    """Runs against one service, each printed as a row of a table."""

    def __init__(self, served, routes, posts):
        self.port, self.process = served.port, psutil.Process(served.process.pid)
        self.routes, self.posts = routes, posts

    async def run(self, name, rate, seconds, *, keep_alive=True):
        """Whether the rate held, and how many routes were served a second. No rate is flat out."""
        clients, before = Clients(self.port, keep_alive=keep_alive), self.cpu_seconds()
        routes, posts = await asyncio.gather(
            clients.at_rate(self.routes, rate, seconds)
            if rate
            else clients.flat_out(self.routes, seconds),
            Clients(self.port).at_rate(self.posts, POSTS_A_SECOND, seconds),
        )
        served, refused = routes.count(200), routes.count(503)
        cells = [
            *(f"{count / seconds:,.0f}" for count in (routes.sent, served)),
            *(f"{routes.milliseconds(200, percentile):.1f}" for percentile in (50, 99)),
            f"{refused:,}",
            f"{routes.milliseconds(503, 50):.1f}" if refused else "",
            f"{routes.sent - served - refused:,}",
            f"{posts.count(200)} of {posts.sent}",
            f"{posts.milliseconds(200, 99):.0f}",
            f"{(self.cpu_seconds() - before) / seconds:.0%}",
        ]
        print("|", " | ".join([name, *cells]), "|", flush=True)
        whole = served == routes.sent and posts.count(200) == posts.sent
        return whole and routes.milliseconds(200, 99) < P99_MILLISECONDS, served / seconds

    def cpu_seconds(self):
        return sum(self.process.cpu_times()[:2])

    async def rate_that_holds(self, most):
        for share in SHARES_OF_THE_MOST:
            rate = max(round(share * most, -1), 1)
            for number in range(1, RUNS + 1):
                if not (await self.run(f"Run {number}", rate, RUN_SECONDS))[0]:
                    break
            else:
                return rate
        return None

    async def measure(self):
        print(
            "| Run | Routes a second | Served | p50 ms | p99 ms | Refused | Their p50 ms | Lost "
            "| Posts taken | Their p99 ms | CPU |\n|---|" + "--:|" * 10
        )
        await self.run("Warming up", 100, 3)
        _, most = await self.run("Eight clients, flat out", None, RUN_SECONDS)
        rate = await self.rate_that_holds(most)
        await self.run("Twice the most", 2 * most, OVERLOAD_SECONDS)
        await self.run("Four times the most", 4 * most, OVERLOAD_SECONDS)
        await self.run("Twice, a connection each", 2 * most, OVERLOAD_SECONDS, keep_alive=False)
        await self.run("Afterwards", rate or 100, RUN_SECONDS)
        print(f"\n{rate:,.0f} a second held in all {RUNS} runs." if rate else "\nNo rate held.")


def main(data, site="physics"):
    from whoknows.api.operating.importing import import_posts
    from whoknows.dispatch.settings.file import update_settings
    from whoknows.store.workspace import Workspace

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "workspace"
        import_posts(Path(data) / "sites" / f"{site}.parquet", workspace=folder)
        update_settings(folder, {"policy": POLICY})
        routes, posts = workload(Workspace(folder).history())
        with serving(folder) as served:
            uvloop.run(Load(served, routes, posts).measure())
            questions = served.client.get("/v1/status").json()["questions"]
    print(f"Questions dispatched meanwhile: {sum(questions.values()):,}.")


if __name__ == "__main__":
    main(*sys.argv[1:])

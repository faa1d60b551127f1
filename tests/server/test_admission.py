import asyncio
from contextlib import suppress

import httpx
import pytest
from starlette.exceptions import HTTPException

from whoknows.server import admission, limits
from whoknows.server.admission import TurnQueue

QUESTION = {"id": "q", "kind": "question", "author": 5, "title": "Why?"}


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(admission, "monotonic", lambda: now[0])
    return now


def burst(queue, clock, seconds_each):
    """Requests that arrive together: for each, whether it was served and when it was answered."""

    async def request(seconds):
        try:
            async with queue.turn():
                clock[0] += seconds
        except HTTPException as error:
            assert (error.status_code, error.headers) == (503, {"retry-after": "1"})
            return False, clock[0] - start
        return True, clock[0] - start

    start = clock[0]
    return asyncio.gather(*map(request, seconds_each))


def test_a_flood_is_refused_at_once_and_the_rest_stay_within_the_wait(clock):
    async def floods():
        queue = TurnQueue(1, 0.06)
        return [await burst(queue, clock, [0.002] * 500) for _ in range(10)]

    first, *_, last = asyncio.run(floods())
    assert max(delay for _, delay in first) < 0.1
    # By now it has learned that a turn takes 2 ms, so 60 ms holds 30 of them.
    assert sum(served for served, _ in last) == 31
    assert {delay for served, delay in last if not served} == {0}


def test_a_standing_queue_is_kept_shorter_than_a_burst(clock):
    queue, delays = TurnQueue(1, 0.06), []

    async def request(due):
        with suppress(HTTPException):
            async with queue.turn():
                clock[0] += 0.001
            delays.append(clock[0] - due)

    async def twice_the_capacity():
        async with asyncio.TaskGroup() as requests:
            for _ in range(1_000):
                for _ in "12":
                    requests.create_task(request(clock[0]))
                await asyncio.sleep(0)

    asyncio.run(twice_the_capacity())
    assert len(delays) > 1_000
    assert 0.05 < max(delays) < 0.07 and max(delays[500:]) < 0.025


def test_a_few_requests_behind_one_slow_job_are_all_served(clock):
    async def stalled():
        return await burst(TurnQueue(1, 0.06), clock, [30] + [0.001] * (limits.SHORT_QUEUE - 1))

    assert all(served for served, _ in asyncio.run(stalled()))


@pytest.mark.parametrize(
    ("path", "body"),
    [("/v1/route", {"title": "Who?"}), ("/v1/route/batch", {"questions": [{"title": "Who?"}]})],
)
def test_a_flooded_service_still_takes_posts_and_then_recovers(client, path, body):
    queues = client.app.state.queues
    queues.routes, queues.queries = TurnQueue(1, 0.01), TurnQueue(1, 0.01)

    async def flood():
        transport = httpx.ASGITransport(client.app)
        async with httpx.AsyncClient(
            transport=transport, base_url="http://here", headers=client.headers
        ) as many:
            routes = [many.post(path, json=body) for _ in range(60)]
            post = many.post("/v1/posts", json=QUESTION)
            return await asyncio.gather(*routes, post), await many.post(path, json=body)

    (*routes, post), later = asyncio.run(flood())
    assert {reply.status_code for reply in routes} == {200, 503}
    assert routes[-1].headers["retry-after"] == "1" and "capacity" in routes[-1].json()["detail"]
    assert (post.status_code, later.status_code) == (200, 200)

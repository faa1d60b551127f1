import threading
from contextlib import suppress

import pytest

from tests.standins.board import ADA
from whoknows.api.operating.connecting import link_site
from whoknows.dispatch.settings.file import read_settings
from whoknows.errors import WhoknowsError
from whoknows.platforms.sync.cursor import Cursor

pytest_plugins = ["tests.standins.fixtures"]


@pytest.fixture
def site(stand_in, linked):
    site = stand_in("discourse", 30)
    linked.connect(site)
    return site


@pytest.fixture
def tick(site, linked):
    link = link_site(linked.workspace, read_settings(linked.path).site)
    return lambda stop=None: link.sync(stop or threading.Event())


def test_a_start_and_then_each_day_catch_up_on_old_threads(site, linked, tick, waits):
    first, second = site.board.latest()[-2:]
    del site.board.topics[first.id]
    tick()
    assert linked.question(first) is None

    del site.board.topics[second.id]
    new, before = site.board.ask(), len(site.requests)
    tick()
    assert len(site.requests) == before
    waits.append(301)
    tick()
    assert linked.question(new) and linked.question(second)
    waits.append(24 * 3600)
    tick()
    assert linked.question(second) is None


def test_a_site_that_is_down_is_not_hammered(site, linked, tick, waits):
    site.fault = lambda _: (401, {})
    with pytest.raises(WhoknowsError):
        tick()
    before, new = len(site.requests), site.board.ask()
    site.fault = lambda _: None

    tick()
    assert len(site.requests) == before
    waits.append(16)
    tick()
    assert linked.question(new)


def test_threads_that_always_fail_are_soon_left_to_the_daily_sweep(site, linked, tick, waits):
    tick()
    broken = {f"/t/{site.board.ask().id}.json" for _ in range(4)}
    site.fault = lambda request: "error" if request.path in broken else None
    for _ in range(6):
        site.requests.clear()
        waits.append(301)
        with suppress(WhoknowsError):
            tick()

    assert site.requests and broken.isdisjoint(request.path for request in site.requests)
    site.fault = lambda _: None
    waits.append(24 * 3600)
    tick()
    assert linked.workspace.history().counts()["questions"] == 35


def test_an_event_during_the_fetch_of_its_thread_is_not_lost(site, linked, tick):
    tick()
    topic, cursor = site.board.ask(), Cursor(linked.workspace.database)

    def reply_just_too_late(request):
        if request.path != f"/t/{topic.id}.json" or topic.replies:
            return None
        stale = site.answer(request)
        site.board.reply(topic, ADA)
        cursor.announce(str(topic.id))
        return stale

    site.fault = reply_just_too_late
    cursor.announce(str(topic.id))
    tick()
    tick()

    assert linked.answers(topic)["author"].to_list() == ["1"]


def test_stopping_keeps_what_was_fetched(site, linked, tick):
    stop, older, newer = threading.Event(), site.board.ask(days_ago=1), site.board.ask()
    site.fault = lambda request: stop.set() if request.path.startswith("/t/") else None

    tick(stop)

    assert linked.question(newer) and not linked.question(older)

"""Fixtures for the chats' tests: an opened site, and a host that notes what a listener asks."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.standins.slack import APP_TOKEN, HOSTILE, WAIT
from whoknows.data.posts import Person
from whoknows.errors import WhoknowsError
from whoknows.platforms.base import Suggestion
from whoknows.platforms.registry import open_site, site_settings


class Host:
    def __init__(self):
        self.fetched, self.caught_up, self.obeyed, self.asked = queue.Queue(), queue.Queue(), [], []

    def fetch(self, thread, *, only_known=False):
        self.fetched.put((thread, only_known))

    def catch_up(self):
        self.caught_up.put(True)

    def who_knows(self, words, asker=None):
        if words == "trouble":
            raise WhoknowsError("The router cannot be loaded.")
        self.asked.append((words, asker))
        return [Suggestion(Person(id="1", name=HOSTILE), (HOSTILE,), "https://chat.test/1")]

    def obey(self, person, command, question=None):
        self.obeyed.append((person, command, question))
        return f"Done: {command}."

    def next_fetches(self, count=1):
        return {self.fetched.get(timeout=WAIT) for _ in range(count)}


@pytest.fixture
def opened(stand_in, monkeypatch):
    """Opens the site of a stand-in, with these `[site]` settings."""
    monkeypatch.setenv("WHOKNOWS_SLACK_APP_TOKEN", APP_TOKEN)
    with ExitStack() as stack:

        def open_(server, **settings):
            table = {"kind": server.kind, "url": server.url, "username": server.username}
            return stack.enter_context(open_site(site_settings(table | settings)))

        yield open_


@pytest.fixture
def listening(opened):
    """Runs a stand-in's listener until the test ends, and returns its host."""
    stop, runs = threading.Event(), []
    with ThreadPoolExecutor() as pool:

        def start(server, **settings):
            host = Host()
            runs.append(pool.submit(opened(server, **settings).listen, host, stop))
            host.caught_up.get(timeout=WAIT)
            return host

        yield start
        stop.set()
        for run in runs:
            run.result()

"""Fixtures for the tests of sites. A test module loads them through `pytest_plugins`."""

import time

import pytest

from tests.standins.board import Board
from tests.standins.server import TOKEN
from tests.standins.sites import SECRET, STAND_INS, Linked
from whoknows.platforms import client


@pytest.fixture
def waits(monkeypatch):
    """Each wait of the sites' client is noted here, and moves its clock on at once."""
    waited = []
    monkeypatch.setattr(client, "now", lambda: time.time() + sum(waited))
    monkeypatch.setattr(client, "sleep", lambda seconds, stop: waited.append(seconds))
    return waited


@pytest.fixture
def stand_in(monkeypatch, waits):
    """Starts a stand-in of a kind or a class, with the secrets set and some history."""
    monkeypatch.setenv("WHOKNOWS_SITE_TOKEN", TOKEN)
    monkeypatch.setenv("WHOKNOWS_SITE_WEBHOOK_SECRET", SECRET)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("WHOKNOWS_SITE_PASSWORD", raising=False)
    started = []

    def start(kind, size=12):
        started.append(STAND_INS.get(kind, kind)(Board().fill(size)))
        return started[-1]

    yield start
    for server in started:
        server.close()
        assert not server.early, "A request came before the site's pause was over."


@pytest.fixture
def other(tmp_path, whoknows):
    return Linked(tmp_path / "other", whoknows)


@pytest.fixture
def linked(tmp_path, whoknows):
    return Linked(tmp_path / "linked", whoknows)

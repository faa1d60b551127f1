"""Fixtures for the tests of sites. A test module loads them through `pytest_plugins`."""

import time

import pytest

from tests.standins.apache_answer import ApacheAnswer
from tests.standins.board import Board
from tests.standins.discourse import Discourse
from tests.standins.github import GitHub
from tests.standins.server import TOKEN
from tests.standins.stackexchange import StackExchange, Teams
from whoknows.sources.sites import client
from whoknows.store.workspace import Workspace

SECRET = "a secret of the webhooks"
STAND_INS = {s.kind: s for s in (Discourse, GitHub, StackExchange, Teams, ApacheAnswer)}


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


class Linked:
    """A workspace's folder, and the commands that link it to a stand-in."""

    def __init__(self, path, whoknows):
        self.path, self._whoknows = path, whoknows

    def connect(self, site, *options):
        arguments = (site.url, *site.options, *options)
        return self._whoknows("connect", *arguments, "-w", self.path, "--json")

    def sync(self, *options):
        return self._whoknows("sync", *options, "-w", self.path, "--json")

    @property
    def workspace(self):
        return Workspace(self.path)

    def question(self, topic):
        return self.workspace.get("question", str(topic.id))

    def answers(self, topic):
        answers = self.workspace.history().answers.filter(question_id=str(topic.id))
        return answers.sort("created_at").collect()

    def tables(self):
        tables = self.workspace.history().tables()
        return {name: tables[name].sort("id").collect().rows() for name in list(tables)[:3]}

    def holds(self, text):
        """Whether a text is anywhere in the tables or in the workspace's files."""
        files = (file for file in self.path.rglob("*") if file.is_file())
        return text in repr(self.tables()) or any(text.encode() in f.read_bytes() for f in files)


@pytest.fixture
def linked(tmp_path, whoknows):
    return Linked(tmp_path / "linked", whoknows)

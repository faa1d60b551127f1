"""Each site the whole way: history, a new question, an invitation, an answer, its outcome."""

import threading

import pytest
from fastapi.testclient import TestClient

from tests.standins.board import ADA, BEN, DEE
from tests.standins.server import StandIn
from tests.standins.sites import SECRET, STAND_INS
from whoknows.api.operating.service import Service
from whoknows.dispatch.settings.file import update_settings
from whoknows.server.app import create_app
from whoknows.store.service.preferences import Preferences

pytest_plugins = ["tests.standins.fixtures"]


class Receiver(StandIn):
    def answer(self, request):
        return 200, {}


class Running:
    """A service on a connected site, which invites one person at a time."""

    def __init__(self, site, linked, receiver, waits, *options):
        self.site, self.receiver, self._waits = site, receiver, waits
        assert linked.connect(site, *options).status == 0
        changes = {
            "policy": {"wait_minutes": 0, "batch_minutes": 0, "per_question": 1},
            "delivery": {"send": True},
            "server": {"public_url": "https://router.test"},
        }
        changes["policy"]["newcomer_share"] = 0
        if site.kind in ("stackexchange", "teams"):
            changes["webhook"] = {"url": receiver.url}
            changes["delivery"]["channels"] = ["webhook"]
        update_settings(linked.path, changes)
        self.service = Service(linked.path)
        self._http = TestClient(create_app(self.service, "the service's own token"))
        self._step()

    def hear_of(self, topic):
        """Let the service learn of a change as it would: by a webhook, or at its next poll."""
        if hasattr(self.site, "event"):
            event = self.site.event(topic, SECRET)
            assert self._http.post(f"/webhooks/{self.site.kind}", **event).status_code == 200
        else:
            self._waits.append(301)
        self._step()

    def outcomes(self, topic):
        invitations = self.service.ledger.invitations(question=str(topic.id))
        return {one.person: one.outcome(self.service.clock()) for one in invitations}

    def _step(self):
        self.service.link.sync(threading.Event())
        self.service.step()


@pytest.fixture
def run(stand_in, linked, waits, monkeypatch):
    monkeypatch.setenv("WHOKNOWS_WEBHOOK_SECRET", "a secret of the receiver, long enough to use")
    return lambda site, *options: Running(site, linked, stand_in(Receiver, 0), waits, *options)


@pytest.mark.parametrize("kind", STAND_INS)
def test_from_history_to_an_outcome_in_the_ledger(stand_in, run, kind):
    site = stand_in(kind, 24)
    running = run(site)
    assert not running.service.ledger.invitations()

    topic = site.board.ask()
    running.hear_of(topic)

    assert running.outcomes(topic) == {"1": "pending"}
    match kind:
        case "discourse":
            (message,) = site.messages
            assert message["target_recipients"] == "ada" and "router.test" in message["raw"]
        case "github":
            (comment,) = site.comments
            assert "@ada" in comment and "router.test" not in comment
        case "apache-answer":
            assert site.invited[topic.id] == ["ada"]
        case _:
            (request,) = running.receiver.requests
            assert topic.title in str(request.body)

    topic.accepted = site.board.reply(topic, ADA, at=site.board.clock())
    running.hear_of(topic)

    assert running.outcomes(topic) == {"1": "answered"}


@pytest.mark.parametrize("kind", ["discourse", "github"])
def test_an_announcement_invites_nobody(stand_in, run, kind):
    site = stand_in(kind)
    running = run(site)
    topic = site.board.ask(category="Announcements")

    running.hear_of(topic)

    assert running.service.workspace.get("question", str(topic.id))
    assert running.outcomes(topic) == {}


def test_on_github_a_reply_opts_out_and_the_next_person_is_asked(stand_in, run):
    site = stand_in("github", 24)
    running = run(site)
    topic = site.board.ask()
    running.hear_of(topic)

    site.board.reply(topic, ADA, at=site.board.clock(), text="/opt-out", under=topic.replies[0])
    running.hear_of(topic)

    assert sorted(running.outcomes(topic).values()) == ["passed", "pending"]
    assert running.outcomes(topic)["1"] == "passed" and "@ada" not in site.comments[1]
    assert Preferences(running.service.workspace.database).get("1").opted_out


def test_a_restricted_question_goes_only_to_people_with_access(stand_in, run, linked, whoknows):
    site = stand_in("discourse", 24)
    earlier = site.board.ask(title="The merger and shaders", category="Staff", days_ago=1)
    earlier.accepted = site.board.reply(earlier, BEN)
    running = run(site, "--private", "staff")
    update_settings(linked.path, {"policy": {"categories": ["staff"]}})
    topic = site.board.ask(DEE, category="Staff")

    running.hear_of(topic)

    assert running.outcomes(topic) == {"2": "pending"}
    routed = whoknows("route", "--title", earlier.title, "-w", linked.path, "--json").json
    assert routed["people"] and "merger" not in str(routed)

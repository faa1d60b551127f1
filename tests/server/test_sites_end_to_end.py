"""Each site the whole way: history, a new question, an invitation, an answer, its outcome."""

import threading

import pytest
from fastapi.testclient import TestClient

from tests.dispatch.forum import EAGER
from tests.standins.board import ADA, BEN, BOT, CY, DEE
from tests.standins.server import StandIn
from tests.standins.sites import SECRET, STAND_INS
from tests.standins.slack import APP_TOKEN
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
            "policy": EAGER | {"per_question": 1},
            "delivery": {"send": True},
            "server": {"public_url": "https://router.test"},
        }
        changes["policy"]["newcomer_share"] = 0
        if "channel" in site.lacks:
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
        invitations = self.service.ledger.invitations(question=self.site.key(topic))
        return {one.person: one.outcome(self.service.clock()) for one in invitations}

    def _step(self):
        self.service.link.sync(threading.Event())
        self.service.step()


@pytest.fixture
def run(stand_in, linked, waits, monkeypatch):
    monkeypatch.setenv("WHOKNOWS_WEBHOOK_SECRET", "a secret of the receiver, long enough to use")
    monkeypatch.setenv("WHOKNOWS_SLACK_APP_TOKEN", APP_TOKEN)
    return lambda site, *options: Running(site, linked, stand_in(Receiver, 0), waits, *options)


@pytest.mark.parametrize("kind", sorted(STAND_INS.keys() - {"teams", "github-issues", "gitea"}))
def test_from_history_to_an_outcome_in_the_ledger(stand_in, run, kind):
    site = stand_in(kind, 24)
    running = run(site)
    assert not running.service.ledger.invitations()

    topic = site.board.ask()
    running.hear_of(topic)

    assert running.outcomes(topic) == {site.person(ADA): "pending"}
    if "channel" in site.lacks:
        (request,) = running.receiver.requests
        assert topic.title in str(request.body)
    else:
        ((notified, text),) = site.sent()
        assert notified == ["ada"]
        assert "router.test" not in text or not running.service.link.channel.group

    topic.accepted = site.board.reply(topic, ADA, at=site.board.clock())
    running.hear_of(topic)

    assert running.outcomes(topic) == {site.person(ADA): "answered"}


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


def test_someone_who_has_left_a_team_is_sent_nothing(stand_in, run):
    site = stand_in("teams", 24)
    running, site.deactivated = run(site), {ADA.id}
    topic = site.board.ask()

    for _ in range(3):
        running.hear_of(topic)

    assert [one.state for one in running.service.ledger.invitations(person="1")] == ["cancelled"]
    (request,) = running.receiver.requests
    assert request.body["person"]["id"] != "1"


def test_in_a_repository_only_what_waits_for_a_reviewer_gets_one(stand_in, run):
    site = stand_in("github-pulls", 24)
    site.collaborators, site.files["CODEOWNERS"] = [BEN, CY, DEE], "/sound/ @cy"
    running, board = run(site), site.board
    draft, bots, taken = board.ask(draft=True), board.ask(BOT), board.ask()
    owned, plain = board.ask(paths=["sound/a.c"]), board.ask()
    board.step(taken, "review", DEE, "a team")
    for topic in (draft, bots, taken, owned, plain):
        running.hear_of(topic)

    assert [running.outcomes(topic) for topic in (draft, bots, taken)] == [{}] * 3
    assert owned.called("review") == [CY] and plain.called("review") in ([BEN], [CY])
    draft.draft = False
    running.hear_of(draft)
    assert draft.called("review")

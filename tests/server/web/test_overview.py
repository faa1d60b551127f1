"""What the first page says in each state, read as text."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from whoknows.api.operating.service import Service
from whoknows.data.posts import Question
from whoknows.data.times import DAY, HOUR, from_micros
from whoknows.dispatch.settings.file import settings_path, update_settings
from whoknows.store.service.ledger import Invitation
from whoknows.store.workspace import Workspace


def text(client, selector="main", path="/"):
    reply = client.get(path)
    assert reply.status_code == 200, reply.text
    return " ".join(LexborHTMLParser(reply.text).css_first(selector).text().split())


@pytest.mark.parametrize(
    ("invited", "held", "verdict"),
    [
        (18, 6, "+60.0 points more get answered"),
        (11, 10, "+5.0 points could be chance"),
        (10, 10, "+0.0 points could be chance"),
        (6, 18, "-60.0 points fewer get answered"),
    ],
)
def test_the_effect_claims_no_more_than_its_interval(client, service, invited, held, verdict):
    cases, drawn = service.ledger.cases, service.clock() - 4 * DAY
    for is_held, answered in ((False, invited), (True, held)):
        for number in range(20):
            cases.watch(key := f"{is_held} {number}", drawn, ())
            at = drawn + HOUR if number < answered else None
            cases.update(key, drawn_at=drawn, held=is_held, answered_at=at)
    said = text(client, "[aria-labelledby=effect]")
    assert verdict in said and f"held back{held} of 20" in said


def test_outcomes_and_load_are_counted_from_the_ledger(client, service):
    now = service.clock()
    for question, person, age, outcome in [
        ("1", "ann", 5, {"answered_at": now}),
        ("2", "ann", 4, {}),
        ("3", "ann", 0, {}),
        ("1", "bob", 40, {"declined_at": now}),
    ]:
        times = dict.fromkeys(("created_at", "sent_at"), now - age * DAY) | outcome
        service.ledger.add(Invitation(question=question, person=person, state="sent", **times))
    said = text(client, "[aria-labelledby=invitations]")
    assert "4 sent so far" in said and said.count("1 · 25%") == 4
    assert text(client, "[aria-labelledby=asked]").endswith("30 days ann 3 direct · 1 answered")
    overview = client.get("/v1/overview").json()
    assert (overview["people_asked"], len(overview["trend"]["periods"])) == (1, 12)


def test_a_channel_that_is_set_up_wrongly_shows_the_servers_words(client, service, mailbox):
    mailbox.replies["ann@forum.test"] = "554 5.7.1 Relay access denied"
    email = {
        "host": "127.0.0.1",
        "port": mailbox.port,
        "sender": "a@forum.test",
        "security": "none",
    }
    settings = {
        "email": email,
        "delivery": {"send": True, "channels": ["email"]},
        "server": {"public_url": "https://whoknows.test"},
    }
    update_settings(service.workspace.path, settings)
    service.context.contacts.put("ann", {"email": "ann@forum.test"})
    service.workspace.put([Question(id="q", title="Why?", created_at=from_micros(service.clock()))])
    service.step()
    service.invite("q", "ann")
    service.step()
    assert "needs attention" in text(client, "[role=alert]")
    assert "emailpaused" in (said := text(client, "#health")) and "Relay access denied" in said


def test_a_mistake_in_the_settings_is_said_on_every_page(client, service):
    settings_path(service.workspace.path).write_text("[policy")
    service.step()
    for path in ("/", "/queue", "/backlog", "/find?title=Why", "/people", "/tags"):
        assert text(client, "[role=alert]", path).startswith("Invitations are paused.")


class TestAnEmptyWorkspace:
    @pytest.fixture
    def service(self, tmp_path):
        return Service(Workspace(tmp_path / "empty", create=True).path)

    @pytest.mark.parametrize(
        ("path", "said"),
        [
            ("/", "Next step: let new questions in"),
            ("/queue", "No question has arrived yet"),
            ("/backlog", "The backlog is clear"),
            ("/find?title=Why", "Nobody who could be asked"),
            ("/people", "Nobody was found"),
            ("/people?words=why", "Nobody was found who knows about why"),
            ("/tags", "No recent question"),
        ],
    )
    def test_each_page_says_what_is_missing(self, client, path, said):
        assert said in text(client, path=path)

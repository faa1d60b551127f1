from dataclasses import replace

import pytest

from whoknows.data.posts import Question
from whoknows.data.times import DAY
from whoknows.dispatch.delivery.links import LinkSigner
from whoknows.store.service.ledger import Invitation
from whoknows.store.service.preferences import Preference, Preferences
from whoknows.store.workspace import Workspace


@pytest.fixture
def links(service):
    service.ledger.add(Invitation(question="q", person="7", created_at=1, sent_at=1, state="sent"))
    return LinkSigner(service.workspace.database).links("http://testserver/", "q", "7")


def test_a_scanner_that_fetches_every_link_changes_nothing(stranger, service, links):
    for url in (links.decline, links.snooze, links.opt_out):
        assert stranger.get(url).status_code == stranger.head(url).status_code == 200
    assert Preferences(service.workspace.database).get("7") == Preference()
    assert service.ledger.invitations()[0].declined_at is None


def test_pass_snooze_stop_and_resume(stranger, service, links):
    def objection(days):
        return (
            Preferences(service.workspace.database)
            .get("7")
            .objection((), service.clock() + days * DAY)
        )

    stranger.post(links.decline)
    assert (service.ledger.invitations()[0].outcome(2), objection(0)) == ("passed", None)
    stranger.post(links.snooze)
    assert (objection(6), objection(8)) == ("away", None)
    stranger.post(links.opt_out, data={"List-Unsubscribe": "One-Click"})
    assert objection(999) == "opted out"
    stranger.post(links.opt_out.replace("/stop", "/resume"))
    assert objection(0) is None


def test_a_link_that_was_cut_or_signed_elsewhere_is_refused(stranger, service, links, tmp_path):
    elsewhere = LinkSigner(Workspace(tmp_path / "other", create=True).database)
    cut = links.opt_out[:-12] + "/stop"
    for url in (elsewhere.links("http://testserver", "q", "7").opt_out, cut):
        assert stranger.post(url).status_code == 404
    assert not Preferences(service.workspace.database).get("7").opted_out


@pytest.mark.parametrize(
    "damage", [lambda url: url[:-7], lambda url: url + ".", lambda url: url[:24]]
)
def test_a_damaged_link_speaks_to_the_member_and_leads_to_no_sign_in(stranger, links, damage):
    page = stranger.get(damage(links.opt_out))
    assert page.status_code == 404
    assert "This link is not whole" in page.text
    assert "<a " not in page.text


def test_pass_promises_nobody_else_and_tells_of_a_solution(stranger, service, links):
    assert "not be asked about this question again" in stranger.post(links.decline).text
    service.ledger.cases.watch("q", 1, ())
    service.ledger.cases.update("q", status="solved")
    assert "has been answered in the meantime" in stranger.post(links.decline).text


def test_someone_who_has_stopped_is_offered_resume_and_promised_no_return(stranger, links):
    stranger.post(links.opt_out)
    for url in (links.decline, links.snooze, links.opt_out, links.settings):
        page = stranger.get(url).text
        assert "Resume invitations" in page
        assert "7 days" not in page
    assert "invitations are stopped" in stranger.post(links.snooze).text


@pytest.mark.parametrize("field", ["snoozed_until", "away_until"])
def test_pause_keeps_a_longer_one_and_names_its_end(stranger, service, links, field):
    preferences = Preferences(service.workspace.database)
    preferences.update("7", **{field: "2999-05-04"})
    assert "no invitations until 4 May 2999" in stranger.post(links.snooze).text
    assert getattr(preferences.get("7"), field).year == 2999


def test_choosing_digest_and_hours(stranger, service, links):
    form = {"delivery": "digest", "start": "22", "end": "6", "time_zone": "asia/tokyo"}
    assert "Saved" in stranger.post(links.settings, data=form).text
    wanted = Preference(delivery="digest", hours=(22, 6), time_zone="Asia/Tokyo")
    refused = stranger.post(links.settings, data=form | {"time_zone": "Mars"})
    assert (refused.status_code, 'value="Mars"' in refused.text) == (422, True)
    assert Preferences(service.workspace.database).get("7") == wanted


def test_a_question_with_no_address_can_be_read_while_it_is_public(stranger, service, links):
    question = Question(id="q", created_at="2024-05-06", title="<b>Why</b>", body="Tell me.")
    url = links.decline.replace("/pass", "/question")
    service.workspace.put([question])
    page = stranger.get(url).text
    assert all(part in page for part in ("&lt;b&gt;Why", "Tell me.", "6 May 2024"))
    service.workspace.put([replace(question, visibility="staff")])
    assert "Why" not in stranger.get(url).text

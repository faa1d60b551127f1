import pytest

from whoknows.data.times import DAY
from whoknows.dispatch.delivery.links import LinkSigner
from whoknows.store.service.ledger import Invitation
from whoknows.store.service.preferences import Preference
from whoknows.store.workspace import Workspace


@pytest.fixture
def links(service):
    service.ledger.add(Invitation(question="q", person="7", created_at=1, sent_at=1, state="sent"))
    return LinkSigner(service.workspace.database).links("http://testserver/", "q", "7")


def test_a_scanner_that_fetches_every_link_changes_nothing(stranger, service, links):
    for url in (links.decline, links.snooze, links.opt_out):
        assert stranger.get(url).status_code == stranger.head(url).status_code == 200
    assert service.desk.preferences.get("7") == Preference()
    assert service.ledger.invitations()[0].declined_at is None


def test_pass_snooze_stop_and_resume(stranger, service, links):
    def objection(days):
        return service.desk.preferences.get("7").objection((), service.clock() + days * DAY)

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
    assert not service.desk.preferences.get("7").opted_out

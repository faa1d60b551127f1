import threading

import pytest

from tests.dispatch.forum import EAGER
from tests.receivers import eventually
from whoknows.api.operating import retuning
from whoknows.api.operating.service import Service
from whoknows.api.routing import training
from whoknows.data.posts import Question
from whoknows.data.times import from_micros
from whoknows.dispatch.settings.file import settings_path, update_settings
from whoknows.errors import WhoknowsError
from whoknows.platforms.link import SiteLink


def test_broken_settings_pause_dispatch_until_they_are_mended(workspace):
    update_settings(workspace.path, {"policy": {"calibrate": False}})
    service = Service(workspace.path)
    workspace.put([Question(id="q", title="Hm", created_at=from_micros(service.clock()))])
    service.step()
    assert service.ledger.cases.counts() == {"waiting": 1}

    path = settings_path(workspace.path)
    update_settings(workspace.path, {"policy": EAGER})
    path.write_text(path.read_text().replace("per_question = 3", "per_qestion = 2"))
    service.step()
    assert "per_qestion" in service.mode() and service.ledger.counts() == {}
    path.write_text(path.read_text().replace("qestion", "question"))
    service.step()
    assert (service.problem, service.ledger.counts()) == (None, {"recorded": 2})


def test_it_does_not_start_to_send_without_its_secret(workspace, monkeypatch):
    monkeypatch.delenv("WHOKNOWS_SLACK_TOKEN", raising=False)
    update_settings(workspace.path, {"delivery": {"channels": ["slack"]}})
    assert Service(workspace.path).mode().startswith("Sending is off")
    update_settings(workspace.path, {"delivery": {"send": True}})
    with pytest.raises(WhoknowsError, match="Set WHOKNOWS_SLACK_TOKEN"):
        Service(workspace.path)


@pytest.fixture
def sending(workspace, receiver, monkeypatch):
    monkeypatch.setenv("WHOKNOWS_WEBHOOK_SECRET", "secret")
    tables = {
        "policy": EAGER | {"per_question": 1},
        "delivery": {"send": True, "channels": ["webhook"]},
        "webhook": {"url": receiver.url},
        "server": {"public_url": "https://whoknows.test"},
    }
    update_settings(workspace.path, tables)
    return Service(workspace.path)


def ask(service, key):
    service.workspace.put([Question(id=key, title="Hm", created_at=from_micros(service.clock()))])


def test_one_service_delivers_each_time_that_it_is_run(sending, receiver):
    for count in (1, 2):
        with sending.running():
            ask(sending, f"new{count}")
            eventually(lambda count=count: len(receiver.payloads) == count)
    assert sending.health().channels["webhook"].last_sent is not None


def test_once_syncs_decides_and_delivers_but_not_after_a_failed_sync(sending, receiver):
    def down(stop):
        raise WhoknowsError("The site is down.")

    ask(sending, "posted")
    sending.link = SiteLink(sync=down)
    with pytest.raises(WhoknowsError, match="down"):
        sending.run_once()
    assert (receiver.payloads, sending.health().sync.error) == ([], "The site is down.")
    sending.link = SiteLink(sync=lambda stop: ask(sending, "synced"))
    sending.run_once()
    assert {one["question"]["id"] for one in receiver.payloads} == {"posted", "synced"}
    assert sending.health().sync.error is None


def test_an_unknown_name_in_never_pauses_the_service(sending, receiver):
    update_settings(
        sending.workspace.path, {"policy": {"never": ["nobody"], "experts": {"zz": []}}}
    )
    ask(sending, "new"), sending.step()
    assert sending.mode() == (
        'Invitations are paused. In policy.never, "nobody" matches no id or handle.'
    )
    assert receiver.payloads == []
    assert sending.health().warnings == ['In policy.experts, "zz" matches no tag or category.']


def test_it_retunes_in_the_background_once_the_site_has_grown(sending, receiver, monkeypatch):
    begun, release = threading.Event(), threading.Event()

    def train(workspace):
        begun.set(), release.wait(60)
        return training.Trained("live", False, "The tuned weights did not win.")

    monkeypatch.setattr(training, "train", train)
    old = [Question(id=f"old{n}", created_at=from_micros(n)) for n in range(500)]
    for posts in ([], old[1:]):
        sending.workspace.put(posts), retuning.retune_if_due(sending.workspace, 0)
    assert not begun.is_set()
    sending.workspace.put(old)
    with sending.running():
        assert begun.wait(60)
        ask(sending, "new"), eventually(lambda: receiver.payloads)
        release.set(), eventually(lambda: sending.health().retuned)
    begun.clear(), retuning.retune_if_due(sending.workspace, 0)
    assert not begun.is_set() and not sending.health().retuned.kept

import pytest

from whoknows.api.operating.service import Service
from whoknows.data.posts import Question
from whoknows.data.times import from_micros
from whoknows.dispatch.settings.file import settings_path, update_settings
from whoknows.errors import WhoknowsError


def test_broken_settings_pause_dispatch_until_they_are_mended(workspace):
    service = Service(workspace.path)
    workspace.put([Question(id="q", title="Hm", created_at=from_micros(service.clock()))])
    service.step()
    assert service.ledger.cases.counts() == {"waiting": 1}

    path = settings_path(workspace.path)
    path.write_text("[policy]\nwait_minutes = 0\nbatch_minutes = 0\nper_qestion = 2\n")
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

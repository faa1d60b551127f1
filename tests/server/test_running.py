import socket
import stat

import httpx
import pytest

from tests.receivers import eventually
from tests.server.crashing import crash_and_check
from tests.server.process import serving
from whoknows.api.operating.importing import import_posts
from whoknows.data.history import History
from whoknows.data.posts import Answer, Question
from whoknows.dispatch.settings.file import settings_path


def test_nothing_acknowledged_is_lost_to_kill_9(folder):
    survived = crash_and_check(folder, kills=3)
    assert survived.posts > 10 and survived.invitations > 10


def test_a_first_start_with_no_settings_then_an_import_then_a_stop(folder, whoknows):
    settings_path(folder).unlink()
    with serving(folder, token="") as served:
        client, token = served.client, (folder / "token").read_text().strip()
        assert stat.S_IMODE((folder / "token").stat().st_mode) == 0o600
        assert client.get("/v1/status").status_code == 401
        client.headers["authorization"] = f"Bearer {token}"
        assert client.get("/v1/status").json()["sending"] is False
        assert "Another service is running" in whoknows("serve", "-w", folder, "--port", 0).err

        times = {f"new{day}": f"2025-01-{day:02}" for day in range(1, 12)}
        posts = [Question(id=key, created_at=at, tags=("kites",)) for key, at in times.items()]
        posts += [
            Answer(id=f"re-{key}", question_id=key, author="kiter", created_at=at)
            for key, at in times.items()
        ]
        import_posts(History.from_records(posts), site="synthetic.example", workspace=folder)
        best = client.post("/v1/route", json={"tags": ["kites"]}).json()["people"][0]
        assert best["id"] == "kiter"

        client.post(
            "/v1/posts", json={"id": "live", "kind": "question", "author": 5, "title": "Why?"}
        )
        queue = eventually(lambda: client.get("/v1/queue").json()["questions"])
        assert [(one["id"], one["status"]) for one in queue] == [("live", "waiting")]

        with pytest.raises(httpx.HTTPError):
            client.get("/healthz", headers={"x-long": "x" * 4_000_000}).raise_for_status()
        assert client.post("/v1/route", content='{"title": "x"}' + " " * 4_000_000).is_success

        served.process.terminate()
        assert served.process.wait(60) == 0
    assert token not in served.log.read_text()


def test_a_port_in_use_is_one_line(folder, whoknows):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = whoknows("serve", "-w", folder, "--port", taken.getsockname()[1])
    assert outcome.status == 1
    assert (
        outcome.err.startswith("Error: Cannot listen on 127.0.0.1") and outcome.err.count("\n") == 1
    )

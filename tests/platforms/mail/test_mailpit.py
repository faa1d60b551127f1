"""E-mail against Mailpit, a real mail server, that insists on STARTTLS and a login."""

import shutil
import subprocess
from contextlib import suppress

import httpx
import pytest
import trustme

from tests.receivers import eventually, free_port
from whoknows.platforms.channels.base import Misconfigured
from whoknows.platforms.mail.channel import EmailChannel
from whoknows.platforms.mail.settings import Email

pytestmark = pytest.mark.skipif(not shutil.which("mailpit"), reason="mailpit is not on the PATH")
ADA = "ada@example.org"


@pytest.fixture
def mailpit(tmp_path, monkeypatch, trust):
    """Settings for the server, and a client of its API."""
    authority, smtp, web = trustme.CA(), free_port(), free_port()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    pair = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    pair.write_to_path(tmp_path / "server.pem")
    (tmp_path / "logins").write_text("me:sesame\n")
    trust(tmp_path / "authority.pem")
    monkeypatch.setenv("WHOKNOWS_SMTP_PASSWORD", "sesame")
    options = f"""--smtp 127.0.0.1:{smtp} --listen 127.0.0.1:{web} --database mail.db --quiet
        --smtp-tls-cert server.pem --smtp-tls-key server.pem --smtp-require-starttls
        --smtp-auth-file logins --smtp-disable-rdns --disable-version-check"""
    api = httpx.Client(base_url=f"http://127.0.0.1:{web}", trust_env=False)

    def ready():
        with suppress(httpx.TransportError):
            return api.get("/readyz").is_success

    with subprocess.Popen(["mailpit", *options.split()], cwd=tmp_path) as server, api:
        try:
            eventually(ready)
            yield Email(host="127.0.0.1", port=smtp, username="me", sender="ask@forum.test"), api
        finally:
            server.kill()


def test_an_invitation_and_a_digest_arrive_readable(mailpit, message, digest):
    settings, api = mailpit
    channel = EmailChannel(settings, 30)
    channel.send(sent := message(ADA, title="Pourquoi le ciel est-il bleu, 李雷?"))
    channel.send_digest(digest(ADA))
    listed = {one["Subject"]: one for one in api.get("/api/v1/messages").json()["messages"]}
    assert "Still open: Why 1? (and 1 more)" in listed
    mail = api.get(f"/api/v1/message/{listed[f'Can you help? {sent.question.title}']['ID']}").json()
    assert (mail["To"][0]["Address"], mail["Username"]) == (ADA, "me")
    assert mail["ListUnsubscribe"]["Links"] == [sent.people[0].links.opt_out]
    assert sent.people[0].links.decline in mail["Text"].splitlines()


@pytest.mark.parametrize(
    ("change", "words"),
    [({}, "535 5.7.8"), ({"username": None}, "530 5.7.0"), ({"security": "none"}, "mail server")],
)
def test_a_wrong_set_up_is_no_fault_of_the_recipient(mailpit, message, monkeypatch, change, words):
    settings, api = mailpit
    monkeypatch.setenv("WHOKNOWS_SMTP_PASSWORD", "wrong")
    with pytest.raises(Misconfigured, match=words):
        EmailChannel(settings.model_copy(update=change), 30).send(message(ADA))
    assert api.get("/api/v1/messages").json()["total"] == 0

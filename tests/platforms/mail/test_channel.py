import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from tests.receivers import free_port, smtp_server
from whoknows.errors import WhoknowsError
from whoknows.platforms.channels.base import Misconfigured, NotDelivered, Refused
from whoknows.platforms.mail.channel import EmailChannel
from whoknows.platforms.mail.settings import Email

ADA = "ada@example.org"


def channel(port, timeout=10, **settings):
    defaults = {"host": "127.0.0.1", "security": "none", "sender": "Forüm <ask@forum.test>"}
    return EmailChannel(Email(port=port, **defaults | settings), timeout)


def test_a_mail_has_the_question_the_reason_and_whole_links(mailbox, message):
    channel(mailbox.port).send(sent := message(ADA))
    (mail,), links = mailbox.mails, sent.people[0].links
    assert (mail["To"], mail["From"]) == (ADA, "Forüm <ask@forum.test>")
    assert mail["Subject"] == "Can you help? Why is the sky blue?"
    assert mail["Message-ID"] == f"<{sent.key}@forum.test>"
    assert mail["List-Unsubscribe"] == f"<{links.opt_out}>"
    lines = set(mail.get_content().splitlines())
    assert {"Hello Ada,", "  - Why is the sky blue?", links.decline, links.snooze} <= lines
    assert "The body" not in mail.get_content()


@pytest.mark.parametrize(
    "title",
    [
        "Hi\r\nBcc: eve@example.org\r\n.\r\n",
        "=?utf-8?q?Hi=0D=0ABcc:_eve@example.org?=",
        "<script>為什麼</script>\u2028Bcc: eve@example.org",
    ],
)
def test_titles_and_names_stay_text(mailbox, message, title):
    channel(mailbox.port).send(message(ADA, title=title, name=title))
    (mail,) = mailbox.mails
    assert (mailbox.envelopes[0].rcpt_tos, mail["Bcc"]) == ([ADA], None)
    assert mail["Subject"] == "Can you help? " + " ".join(title.split())
    assert mail.get_content_type() == "text/plain"


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ("550 No such user here", Refused),
        (f"550 5.1.1 <{ADA}>: Recipient address rejected: User unknown", Refused),
        ("552 5.2.2 Mailbox full", Refused),
        ("451 Later", NotDelivered),
        ("554 Relay access denied", Misconfigured),
        ("550 relay not permitted", Misconfigured),
        ("550 Administrative prohibition", Misconfigured),
        ("553 sorry, that domain isn't in my list of rcpthosts", Misconfigured),
        (f"554 5.7.1 <{ADA}>: Relay access denied", Misconfigured),
        ("553 5.1.8 Sender address rejected: Domain not found", Misconfigured),
        ("530 Authentication required", Misconfigured),
    ],
)
def test_a_rejection_blames_the_recipient_only_if_the_server_does(mailbox, message, reply, kind):
    mailbox.replies[ADA] = reply
    with pytest.raises(kind) as raised:
        channel(mailbox.port).send(message(ADA))
    assert type(raised.value) is kind
    assert str(raised.value).endswith(reply.replace(ADA, "…"))


def test_a_question_with_no_address_is_told_by_its_number(mailbox, message):
    channel(mailbox.port).send(message(ADA, url=None))
    assert "  Question 1" in mailbox.mails[0].get_content().splitlines()


def test_a_digest_lists_each_question_and_has_no_pass(mailbox, digest):
    channel(mailbox.port).send_digest(sent := digest(ADA))
    (mail,), links = mailbox.mails, sent.person.links
    assert mail["Subject"] == "Still open: Why 1? (and 1 more)"
    lines = set(mail.get_content().splitlines())
    assert {"  Why 2?", "  https://forum.test/t/2", "  Why you: knows 2", links.opt_out} <= lines
    assert links.decline not in lines


def test_a_dead_server_is_not_delivered_but_silence_after_the_data_is_unknown(mailbox, message):
    with pytest.raises(NotDelivered, match="cannot be reached"):
        channel(free_port()).send(message(ADA))
    mailbox.delays[ADA] = 30
    with pytest.raises(OSError, match="timed out"):
        channel(mailbox.port, timeout=1).send(message(ADA))


def test_it_never_falls_back_from_tls_to_plain_text(mailbox, message):
    with pytest.raises(Misconfigured, match="STARTTLS"):
        channel(mailbox.port, security="starttls").send(message(ADA))


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize(
    ("security", "option"), [("starttls", "tls_context"), ("tls", "ssl_context")]
)
def test_tls_checks_the_certificate_and_logs_in(message, monkeypatch, trust, security, option):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    logins = []

    def authenticate(server, session, envelope, mechanism, login):
        logins.append(tuple(login))
        return AuthResult(success=True)

    options = {option: context, "authenticator": authenticate, "auth_require_tls": False}
    with smtp_server(**options) as mailbox, authority.cert_pem.tempfile() as certificate:
        secure = channel(mailbox.port, security=security, username="me")
        monkeypatch.delenv("WHOKNOWS_SMTP_PASSWORD", raising=False)
        with pytest.raises(WhoknowsError, match="WHOKNOWS_SMTP_PASSWORD"):
            secure.check()
        monkeypatch.setenv("WHOKNOWS_SMTP_PASSWORD", "open sesame")
        with pytest.raises(NotDelivered, match="CERTIFICATE_VERIFY_FAILED"):
            secure.send(message(ADA))
        trust(certificate)
        secure.send(message(ADA))
    assert (logins, len(mailbox.mails)) == ([(b"me", b"open sesame")], 1)

from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from tests.standins.apache_answer import ACCOUNT
from tests.standins.board import ADA, BEN, CY
from tests.standins.repository import OPERATOR
from whoknows.api.operating.connecting import link_site
from whoknows.data.posts import Question
from whoknows.errors import WhoknowsError
from whoknows.platforms.channels.base import (
    Contact,
    Invitee,
    Links,
    Message,
    Misconfigured,
    NotDelivered,
    Refused,
)
from whoknows.platforms.channels.site import markdown
from whoknows.platforms.registry import site_settings
from whoknows.platforms.repository.items import MARKER
from whoknows.store.service.preferences import Preferences
from whoknows.store.workspace import Workspace

pytest_plugins = ["tests.standins.fixtures"]

KINDS = ["discourse", "github", "gitea", "apache-answer"]
HOSTILE = "@everyone #1 <img src=x> [a](http://x.test) `b` **c** &amp; :tada: \\"
LINKS = Links(*(f"https://router.test/i/{name}" for name in ("pass", "snooze", "stop")))


@pytest.fixture
def ready(stand_in, tmp_path):
    """A stand-in, its channel, and a message to Ada about a new question."""

    def make(kind, **settings):
        site = stand_in(kind, 0)
        topic = site.board.ask(title=HOSTILE)
        workspace = Workspace(tmp_path / "w", create=True)
        channel = link_site(
            workspace, site_settings({"kind": kind, "url": site.url, **settings})
        ).channel
        links = None if channel.group else LINKS
        ada = Invitee(id="1", address="ada", reasons=(f"Answered {HOSTILE}",), links=links)
        question = Question(id=str(topic.id), title=topic.title, url=f"{site.url}/t/a/{topic.id}")
        return site, channel, Message(key="5e" * 16, question=question, people=(ada,))

    return make


def is_write(request):
    return request.method != "GET" and not str(request.body.get("query")).startswith("query")


def test_users_text_is_shown_as_written():
    (inline,) = (t for t in MarkdownIt().parse(markdown(HOSTILE)) if t.type == "inline")

    assert [child.type for child in inline.children] == ["text"]
    assert inline.children[0].content.replace("\u2060", "") == HOSTILE


def test_discourse_gets_a_personal_message_with_the_links(ready):
    site, channel, message = ready("discourse")

    channel.send(message)

    (sent,) = site.messages
    assert (sent["archetype"], sent["target_recipients"]) == ("private_message", "ada")
    assert all(f"({url})" in sent["raw"] for url in (message.question.url, LINKS.opt_out))
    assert "@everyone" not in sent["raw"]
    assert channel.address(Contact(id="1", handle="ada,staff")) is None


def test_a_restricted_question_does_not_follow_a_username_to_its_next_owner(ready):
    site, channel, message = ready("discourse")
    site.users["ada"] = CY

    with pytest.raises(Refused):
        channel.send(replace(message, question=replace(message.question, visibility="category:7")))
    assert not site.messages


def test_github_gets_one_comment_for_everyone(ready):
    site, channel, message = ready("github")

    channel.send(replace(message, people=(*message.people, Invitee(id="2", address="ben"))))

    (comment,) = site.comments
    assert "- @ada: Answered" in comment and "- @ben\n" in comment and "/opt-out" in comment
    assert "@everyone" not in comment and "http://" not in comment


def test_apache_answer_keeps_those_already_invited_and_signs_in_again(ready, monkeypatch):
    monkeypatch.setenv("WHOKNOWS_SITE_PASSWORD", ACCOUNT["pass"])
    site, channel, message = ready("apache-answer", username=ACCOUNT["e_mail"])
    site.invited[int(message.question.id)], site.session = ["cy"], "a-later-session"

    channel.send(message)

    assert site.invited[int(message.question.id)] == ["cy", "ada"]


def test_a_wrong_password_keeps_the_message_for_later(ready, monkeypatch):
    monkeypatch.setenv("WHOKNOWS_SITE_PASSWORD", "wrong")
    site, channel, message = ready("apache-answer", username=ACCOUNT["e_mail"])
    site.session = "a-later-session"

    with pytest.raises(NotDelivered, match="password"):
        channel.send(message)


@pytest.mark.parametrize("kind", KINDS)
def test_errors_say_whether_to_try_again(ready, waits, kind):
    site, channel, message = ready(kind)
    for fault, expected in [((422, {}), Refused), ((403, {}), Misconfigured), ("throttle", None)]:
        site.fault = lambda request, fault=fault: fault if is_write(request) else None
        with pytest.raises(expected or NotDelivered) as caught:
            channel.send(message)

    assert caught.value.retry_after >= 7 and sum(waits) < 5


@pytest.mark.parametrize("kind", KINDS)
def test_sending_needs_a_token(stand_in, tmp_path, monkeypatch, kind):
    settings = site_settings({"kind": kind, "url": stand_in(kind, 0).url})
    monkeypatch.delenv("WHOKNOWS_SITE_TOKEN")

    with pytest.raises(WhoknowsError, match="WHOKNOWS_SITE_TOKEN"):
        link_site(Workspace(tmp_path / "w", create=True), settings).channel.check()


def test_a_reply_opts_out_once_so_that_it_can_be_undone(stand_in, linked):
    site = stand_in("github", 0)
    topic = site.board.ask()
    site.board.reply(topic, ADA, text="/opt-out")
    site.board.reply(topic, BEN, text="Stop.")
    site.board.reply(topic, OPERATOR, text=f"{MARKER}1f -->")
    snooze = site.board.reply(topic, CY, text="/snooze")
    linked.connect(site)
    preferences = Preferences(linked.workspace.database)
    assert preferences.get("1").opted_out and not preferences.get("2").opted_out
    assert linked.answers(topic)["author"].to_list() == ["2"]
    assert (preferences.get("3").snoozed_until - snooze.at).days == 7

    preferences.update("1", opted_out=False)
    site.board.reply(topic, CY)
    linked.sync()

    assert not preferences.get("1").opted_out

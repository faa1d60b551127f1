"""What every platform promises, against its stand-in."""

import logging
from dataclasses import replace
from datetime import timedelta
from importlib import import_module
from itertools import count

import pytest

from tests.standins.board import ADA, BEN, CY, DEE, User
from tests.standins.server import TOKEN
from tests.standins.sites import STAND_INS
from whoknows.errors import WhoknowsError
from whoknows.platforms import registry
from whoknows.platforms.channels.base import (
    Contact,
    Digest,
    DigestEntry,
    Invitee,
    Links,
    Message,
    NotDelivered,
)
from whoknows.platforms.sync.cursor import Cursor

pytest_plugins = ["tests.standins.fixtures"]

HOSTILE = (
    "@everyone @ben @**ben** <@U2> <!channel> #1 !1 GH-1 0123abc <img src=x> [a](http://x.test) "
    "www.x.test `b` **c** ~~d~~ &amp; :tada: \\"
)
LINKS = Links(*(f"https://router.test/i/{name}" for name in ("pass", "snooze", "stop")))
INVITING = [name for name, stand_in in STAND_INS.items() if "channel" not in stand_in.lacks]


@pytest.fixture(params=STAND_INS)
def site(request, stand_in):
    return stand_in(request.param)


def test_every_registered_site_has_a_stand_in():
    platforms = registry.platforms()

    covered = {platforms[stand_in.kind] for stand_in in STAND_INS.values()}

    assert covered == {platforms[kind] for kind in registry.site_kinds()}


@pytest.mark.parametrize("name", [n for p in registry.platforms().values() for n in p.exports])
def test_an_export_reader_passes_over_what_is_not_its_own(name, tmp_path):
    (tmp_path / "posts.json").write_text('[{"id": 1, "author": "ada", "created_at": "2024-01-01"}]')
    (tmp_path / "cut.json.gz").write_bytes(b"\x1f\x8b\x08")
    (tmp_path / "empty.json").touch()

    assert not any(map(import_module(name).recognises, [tmp_path, *tmp_path.iterdir()]))


def test_history_arrives_whole_and_invites_nobody(site, linked, caplog):
    caplog.set_level(logging.DEBUG)
    board = site.board
    topic = board.ask(DEE, "Why is <b> & 'this' black?", 20)
    first = board.reply(topic, ADA, score=3, text="> It is all black\n\nIs x < y? Ask @ben.")
    board.reply(topic, DEE, under=first)
    board.reply(topic, CY, deleted=True)
    for n in range(25):
        board.reply(topic, User(200 + n, f"passer{n}"), under=first if n % 2 else None)
    topic.accepted = board.reply(topic, ADA)

    result = linked.connect(site).json

    assert (result["kind"], result["questions"], result["answers"]) == (site.kind, 14, 17 + 28)
    question, answers = linked.question(topic), linked.answers(topic)
    assert question.body.endswith(topic.text) and question.url.startswith(site.url)
    assert "titles" in site.lacks or (question.title, question.body) == (topic.title, topic.text)
    assert "tags" in site.lacks or question.tags == ("shaders",)
    assert question.author == site.person(DEE)
    assert question.created_at.replace(microsecond=0) == topic.at
    assert answers["author"].to_list() == [site.person(post.author) for post in topic.shown]
    assert answers["body"][0].startswith("Is x < y? Ask")
    assert "mentions" in site.lacks or answers["mentions"][0].to_list() == [site.person(BEN)]
    assert "scores" in site.lacks or answers["score"][0] == 3
    assert question.accepted_id == (None if "accepts" in site.lacks else answers["id"][-1])
    assert linked.workspace.journal.position() == 0 and not site.sent()
    assert not linked.holds(TOKEN) and TOKEN not in caplog.text
    again = linked.sync().json
    assert (again["fetched"], again["changed"]) == (0, 0)


def test_sync_follows_every_kind_of_change(site, linked, other):
    linked.connect(site)
    board = site.board
    edited, deleted, unsolved, emptied, closed, revived = board.latest()[::-1][:6]
    edited.title, edited.tags, edited.bumped = "Better title", ["sound"], board.now
    del board.topics[deleted.id]
    unsolved.accepted = None
    emptied.accepted.deleted, emptied.accepted = True, None
    closed.closed = True
    board.reply(revived, DEE, at=board.now)
    new = board.ask()

    assert linked.sync().json["fetched"] <= 6

    assert "Better title" in linked.question(edited).title and linked.question(new)
    assert linked.question(deleted) is None and linked.answers(deleted).is_empty()
    assert "closing" in site.lacks or linked.question(closed).closed
    other.connect(site)
    assert linked.tables()["questions"] == other.tables()["questions"]
    assert linked.tables()["answers"] == other.tables()["answers"]


def test_a_reply_that_is_edited_deleted_and_restored_follows_its_news(site, linked):
    topic = site.board.ask()
    reply = site.board.reply(topic, ADA, text="The password is hunter2.")
    linked.connect(site)
    seen = []
    for change in ({"text": "Reset it."}, {"deleted": True}, {"deleted": False}):
        vars(reply).update(change)
        Cursor(linked.workspace.database).announce(site.key(topic))
        linked.sync("--quick")
        seen.append(linked.answers(topic)["body"].to_list())

    assert seen == [["Reset it."], [], ["Reset it."]]


def test_throttles_and_broken_connections_change_nothing(site, linked, other, waits):
    other.connect(site)
    faults, number = ["throttle", "drop", None, "cut", "error", None], count()
    site.fault = lambda _: faults[next(number) % len(faults)]

    assert linked.connect(site).status == 0

    assert linked.tables() == other.tables()
    assert max(waits) > 6


def test_a_sync_that_is_cut_off_resumes(site, linked, other):
    site.page_size = 5
    other.connect(site)
    needed = len(site.requests)
    for turn in range(3):
        allowed = iter(range(needed * 3 // 4))
        site.fault = lambda _, allowed=allowed: "drop" if next(allowed, None) is None else None
        outcome = linked.sync() if turn else linked.connect(site)
        assert turn or outcome.status == 1
    site.fault = lambda _: None

    assert linked.sync().status == 0
    assert linked.tables() == other.tables()
    assert linked.workspace.journal.position() == 0


def test_a_token_that_is_revoked_erases_nothing(site, linked):
    linked.connect(site)
    before = linked.tables()
    Cursor(linked.workspace.database).announce(site.key(site.board.latest()[0]))
    for status in (403, 404):
        site.fault = lambda _, status=status: (status, {"message": "No."})
        assert linked.sync().status == 1

    assert linked.tables() == before


def test_since_leaves_out_idle_threads(site, linked):
    day = (site.board.now - timedelta(days=5)).date()
    expected = sum(topic.bumped.date() >= day for topic in site.board.topics.values())

    assert linked.connect(site, "--since", day).json["questions"] == expected < 13


@pytest.fixture(params=INVITING)
def ready(request, stand_in, linked):
    """A connected stand-in, its channel, and a way to make a message to Ada about a text."""
    site = stand_in(request.param, 2)
    topics = iter([site.board.ask() for _ in range(2)])
    assert linked.connect(site).status == 0
    channel = linked.link().channel
    address = channel.address(Contact(id=site.person(ADA), handle="ada", name="Ada"))

    def message(text):
        question = replace(linked.question(next(topics)), title=text)
        links = LINKS if channel.needs_links and not channel.group else None
        ada = Invitee(id=site.person(ADA), address=address, name=text, reasons=(text,), links=links)
        return Message(key=question.id.rjust(32, "e")[-32:], question=question, people=(ada,))

    return site, channel, message


def test_users_text_mentions_nobody_and_adds_no_markup(ready):
    site, channel, message = ready

    for text in ("Plain words", HOSTILE):
        channel.send(message(text))

    (plain_to, plain), (hostile_to, hostile) = site.sent()
    assert plain_to == hostile_to == ["ada"]
    assert len(site.live_markup(hostile)) == len(site.live_markup(plain))


def test_a_digest_is_private_and_holds_no_markup_either(ready):
    site, channel, message = ready
    assert not (channel.digests and channel.group)
    if not channel.digests:
        return
    for one in map(message, ("Plain words", HOSTILE)):
        entries = (DigestEntry(one.question, one.people[0].reasons),) * 2
        for repeat in (False, True):
            channel.send_digest(
                Digest(key=one.key, person=one.people[0], entries=entries, repeat=repeat)
            )

    (plain_to, plain), (hostile_to, hostile) = site.sent()
    assert plain_to == hostile_to == ["ada"] and "Plain words" in plain
    assert len(site.live_markup(hostile)) == len(site.live_markup(plain))


def test_a_send_whose_reply_was_lost_invites_once(ready):
    site, channel, message = ready
    answer, invitation = site.handle, message("Plain words")

    def lose_the_reply_to_the_invitation(request):
        before = len(site.sent())
        fault, reply = answer(request)
        return ("lose", None) if len(site.sent()) > before else (fault, reply)

    site.handle = lose_the_reply_to_the_invitation
    with pytest.raises((WhoknowsError, OSError)):
        channel.send(invitation)
    channel.send(replace(invitation, repeat=True))

    assert [people for people, _ in site.sent()] == [["ada"]]


def test_a_throttled_send_says_how_long_to_wait(ready, waits):
    site, channel, message = ready
    invitation, waited = message("Plain words"), sum(waits)
    site.fault = lambda _: "throttle"

    with pytest.raises(NotDelivered) as caught:
        channel.send(invitation)

    assert caught.value.retry_after >= 6 and sum(waits) - waited < 5 and not site.sent()

"""What syncing promises, on every kind of site."""

import logging
from dataclasses import replace
from datetime import timedelta
from itertools import count

import pytest

from tests.standins.board import ADA, BEN, CY, DEE, User
from tests.standins.server import TOKEN
from tests.standins.sites import STAND_INS, Linked

pytest_plugins = ["tests.standins.fixtures"]


# A Team differs from a public Stack Exchange site only in how it is addressed.
@pytest.fixture(params=[kind for kind in STAND_INS if kind != "teams"])
def site(request, stand_in):
    return stand_in(request.param)


@pytest.fixture
def other(tmp_path, whoknows):
    return Linked(tmp_path / "other", whoknows)


@pytest.mark.parametrize("site", STAND_INS, indirect=True)
def test_history_arrives_whole_and_invites_nobody(site, linked, caplog):
    caplog.set_level(logging.DEBUG)
    board = site.board
    topic = board.ask(DEE, "Why is <b> & 'this' black?", 20)
    first = board.reply(topic, ADA, score=3)
    board.reply(topic, DEE, under=first)
    board.reply(topic, None)
    board.reply(topic, CY, deleted=True)
    for n in range(25):
        board.reply(topic, User(200 + n, f"passer{n}"), under=first if n % 2 else None)
    topic.accepted = board.reply(topic, ADA)

    result = linked.connect(site).json

    assert (result["kind"], result["questions"], result["answers"]) == (site.kind, 14, 17 + 27)
    assert result["skipped"]["follow-up by the asker"] == 1
    question, answers = linked.question(topic), linked.answers(topic)
    assert (question.title, question.body) == (topic.title, "It is all black & flat.")
    assert (question.author, question.tags, question.created_at) == ("4", ("shaders",), topic.at)
    assert question.url.startswith(site.url) and question.url.endswith(f"/{topic.id}")
    assert answers["author"].to_list()[:3] == ["1", None, "200"]
    assert answers.select("id", "created_at", "score").row(0) == (question.accepted_id, first.at, 3)
    assert question.accepted_at >= topic.accepted.at
    assert linked.workspace.journal.position() == 0
    assert not linked.holds(TOKEN) and TOKEN not in caplog.text
    again = linked.sync().json
    assert (again["fetched"], again["changed"]) == (0, 0)


def test_sync_follows_every_kind_of_change(site, linked, other):
    linked.connect(site)
    board = site.board
    retitled, deleted, unsolved, emptied, closed, revived = board.latest()[::-1][:6]
    retitled.title, retitled.tags, retitled.bumped = "Better title", ["sound"], board.now
    del board.topics[deleted.id]
    unsolved.accepted = None
    emptied.accepted.deleted, emptied.accepted = True, None
    closed.closed = True
    board.reply(revived, DEE, at=board.now)
    new = board.ask()

    assert linked.sync().json["fetched"] == 6

    assert linked.question(retitled).tags == ("sound",)
    assert linked.question(deleted) is None and linked.answers(deleted).is_empty()
    assert linked.question(new).title == new.title
    other.connect(site)
    assert linked.tables()["questions"] == other.tables()["questions"]
    assert linked.tables()["answers"] == other.tables()["answers"]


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
    for turn, requests in enumerate((needed // 2, needed // 2 + 2, needed // 2 + 2)):
        allowed = iter(range(requests))
        site.fault = lambda _, allowed=allowed: "drop" if next(allowed, None) is None else None
        outcome = linked.sync() if turn else linked.connect(site)
        assert turn or outcome.status == 1
    site.fault = lambda _: None

    assert linked.sync().status == 0
    assert linked.tables() == other.tables()
    assert linked.workspace.journal.position() == 0


def test_what_was_fetched_before_a_failure_is_not_fetched_again(stand_in, linked):
    site, number = stand_in("discourse"), count()
    site.fault = lambda request: "drop" if "/t/" in request.path and next(number) >= 8 else None
    assert "is kept" in linked.connect(site).err
    site.fault = lambda _: None

    result = linked.sync().json

    assert (result["questions"], result["fetched"]) == (13, 5)
    assert [c["category"] for c in result["categories"] if c["routed"]] == ["support"]


def test_quick_sync_reads_only_the_top_of_the_list(stand_in, linked):
    site = stand_in("discourse", 40)
    linked.connect(site)
    recent = site.board.latest()[0]
    del site.board.topics[recent.id]
    site.requests.clear()

    assert linked.sync("--quick").json["questions"] == 40

    assert {r.get("page") for r in site.requests if r.path == "/latest.json"} == {"0"}


def test_a_deletion_between_pages_loses_no_thread(stand_in, linked):
    site = stand_in("discourse", 25)
    site.fault = lambda request: "drop" if request.get("page") == "2" else None
    assert linked.connect(site).status == 1
    for topic in site.board.latest()[:3]:
        del site.board.topics[topic.id]
    site.fault = lambda _: None

    assert linked.sync().json["questions"] == 23


def test_a_thread_that_always_fails_holds_up_no_other(site, linked):
    broken = site.board.ask(days_ago=2)
    site.board.topics[4242] = replace(site.board.topics.pop(broken.id), id=4242)
    site.fault = lambda r: "error" if "4242" in f"{r.path} {r.get('id')} {r.body}" else None
    outcome = linked.connect(site)

    assert outcome.status == 1 and "502" in outcome.err
    assert linked.workspace.history().counts()["questions"] == 13
    site.fault = lambda _: None
    assert linked.sync().json["questions"] == 14


def test_a_fresh_mark_is_dated_when_it_is_seen(stand_in, linked):
    site = stand_in("discourse")
    topic = site.board.ask()
    reply = site.board.reply(topic, ADA)
    linked.connect(site)
    topic.accepted = reply
    linked.sync()
    seen = linked.question(topic).accepted_at
    site.board.reply(topic, BEN)
    linked.sync()

    assert reply.at < seen < site.board.now + timedelta(minutes=5)
    assert linked.question(topic).accepted_at == seen


def test_votes_are_read_again_once_a_thread_has_settled(stand_in, linked, waits):
    site = stand_in("stackexchange")
    topic = site.board.ask()
    reply = site.board.reply(topic, ADA)
    linked.connect(site)
    reply.score = 9
    waits.append(3 * 24 * 3600)
    linked.sync()

    assert linked.answers(topic)["score"].to_list() == [9]


def test_since_leaves_out_idle_threads(site, linked):
    day = (site.board.now - timedelta(days=5)).date()
    expected = sum(topic.bumped.date() >= day for topic in site.board.topics.values())

    assert linked.connect(site, "--since", day).json["questions"] == expected < 13


def test_an_account_named_as_a_bot_stops_counting(stand_in, linked):
    site = stand_in("discourse")
    linked.connect(site)
    with (linked.path / "whoknows.toml").open("a") as settings:
        settings.write('bots = ["CY"]\n')
    topic = site.board.ask()
    site.board.reply(topic, CY)

    assert linked.sync("--quick").json["skipped"] == {"reply by a bot": 1}
    assert linked.workspace.get("person", "3").bot


def test_an_erased_person_stays_erased(stand_in, linked):
    site = stand_in("discourse")
    linked.connect(site)
    linked.workspace.forgotten.add("55")
    topic = site.board.ask()
    site.board.reply(topic, User(55, "erased-member"))
    linked.sync()

    assert linked.answers(topic)["author"].to_list() == [None]
    assert not linked.holds("erased-member")

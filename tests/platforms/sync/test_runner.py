from dataclasses import replace
from datetime import timedelta
from itertools import count

import pytest

from tests.standins.board import ADA, BEN, CY, DEE, User

pytest_plugins = ["tests.standins.fixtures"]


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


def test_an_account_named_as_a_bot_is_marked_as_one(stand_in, linked):
    site = stand_in("discourse")
    linked.connect(site)
    with (linked.path / "whoknows.toml").open("a") as settings:
        settings.write('bots = ["CY"]\n')
    topic = site.board.ask()
    site.board.reply(topic, CY)

    assert linked.sync("--quick").status == 0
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


def test_a_mention_finds_someone_who_was_stored_earlier(stand_in, linked):
    site = stand_in("discourse")
    linked.connect(site)
    topic = site.board.ask(text="Is @BEN or @nobody about?")
    linked.sync()

    assert linked.question(topic).mentions == ("2",)


def test_threads_that_the_first_format_stored_are_fetched_again_for_their_text(stand_in, linked):
    linked.connect(stand_in("discourse", 3))
    database = linked.workspace.database
    database.set("site.cursor", database.get("site.cursor") | {"format": 1})

    assert [linked.sync("--quick").json["fetched"] for _ in range(2)] == [4, 0]
    assert linked.workspace.journal.position() == 0


@pytest.mark.parametrize("kind", ["discourse", "github", "gitea", "stackexchange", "apache-answer"])
def test_a_thread_that_always_fails_holds_up_no_other(stand_in, linked, kind):
    site = stand_in(kind)
    broken = site.board.ask(days_ago=2)
    site.board.topics[4242] = replace(site.board.topics.pop(broken.id), id=4242)
    site.fault = lambda r: "error" if "4242" in f"{r.path} {r.get('id')} {r.body}" else None
    outcome = linked.connect(site)

    assert outcome.status == 1 and "502" in outcome.err
    assert linked.workspace.history().counts()["questions"] == 13
    site.fault = lambda _: None
    assert linked.sync().json["questions"] == 14


@pytest.mark.parametrize("kind", ["stackexchange", "apache-answer"])
def test_comments_are_kept_apart_from_answers(stand_in, linked, kind):
    site = stand_in(kind, 0)
    topic = site.board.ask()
    site.board.comment(topic, BEN, text="Which driver?")
    site.board.comment(topic, DEE, under=site.board.reply(topic, ADA))
    linked.connect(site)
    assert linked.comments(topic)["author", "mentions"].rows() == [("2", []), ("4", ["1"])]
    assert linked.comments(topic)["body"][0] == "Which driver?"

    topic.comments.pop(0)
    site.board.reply(topic, None)
    linked.sync()

    assert len(linked.comments(topic)) == 1
    assert linked.answers(topic)["author"].to_list() == ["1", None]

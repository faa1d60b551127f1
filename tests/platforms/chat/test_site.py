"""Which channels are read and who may be asked, alike in Slack and Zulip."""

import pytest

from tests.standins.board import ADA, BEN, BOT, CY, DEE
from tests.standins.slack import Slack
from tests.standins.zulip import Zulip
from whoknows.data.posts import Question
from whoknows.platforms.channels.base import Contact

pytest_plugins = ["tests.standins.fixtures", "tests.standins.chat"]


@pytest.fixture(params=[Slack, Zulip])
def chat(request, stand_in):
    server = stand_in(request.param, 4)
    if server.kind == "slack":
        server.scopes |= {"groups:read", "groups:history"}
    server.secret = server.board.ask(BEN, "Who gets the secret raise?", 1, category="Staff")
    return server


def routed(outcome):
    return {row["category"] for row in outcome.json["categories"] if row["routed"]}


def test_by_default_the_bots_public_channels_are_read(chat, linked):
    chat.joined.remove("Announcements")

    outcome = linked.connect(chat)

    assert (routed(outcome), outcome.json["questions"]) == ({"support"}, 4)
    assert not linked.holds("secret raise")


def test_only_the_named_channels_are_read(chat, linked):
    outcome = linked.connect(chat, "--channels", "#Announcements")

    assert (routed(outcome), outcome.json["questions"]) == ({"announcements"}, 1)


@pytest.mark.parametrize("options", [("--channels", "suport"), ("--private", "staff"), ()])
def test_a_channel_that_the_bot_cannot_see_is_an_error(chat, linked, options):
    chat.joined.clear()

    outcome = linked.connect(chat, *options)

    assert outcome.status == 1 and (options[1] if options else "--channels") in outcome.err
    assert not linked.path.exists()


def test_a_named_private_channel_is_for_its_members_until_it_is_unnamed(chat, linked, opened):
    linked.connect(chat, "--private", "staff")
    question = linked.workspace.get("question", chat.key(chat.secret))

    assert question.visibility != "public"
    assert set(opened(chat, private=["staff"]).audience(question)) == {
        *map(chat.person, (BEN, DEE))
    }
    assert not opened(chat).audience(question)
    settings = linked.path / "whoknows.toml"
    settings.write_text(settings.read_text().replace('private = ["staff"]', ""))
    assert linked.sync().json["questions"] == 5


def test_a_channel_that_turns_private_takes_its_threads_along(chat, linked):
    linked.connect(chat)
    chat.private.add("Support")

    assert linked.sync().json["questions"] == 1


@pytest.mark.parametrize(
    ("invite", "guests", "expected"),
    [("direct", [], [ADA, BEN, DEE]), ("direct", [ADA, BEN], [BEN, DEE]), ("thread", [], [BEN])],
)
def test_only_active_people_who_can_open_a_question_are_asked(
    chat, opened, invite, guests, expected
):
    chat.board.reply(chat.secret, BOT)
    chat.members["Support"] = [BEN, CY, BOT]
    chat.guests, chat.deactivated = set(guests), {CY}

    found = opened(chat, invite=invite).assignable(Question(category="support"))

    assert found & {*map(chat.person, (ADA, BEN, CY, DEE, BOT))} == {*map(chat.person, expected)}


def test_somebody_who_has_left_is_no_member(chat, opened):
    site, ada = opened(chat), Contact(id=chat.person(ADA))
    assert site.is_member(ada) and not site.is_member(Contact(id="Ada Byron/../me"))
    chat.deactivated.add(ADA)

    assert not site.is_member(ada)


def test_a_dropped_member_is_soon_out_of_the_audience(chat, opened, waits):
    site = opened(chat, private=["staff"])
    question = Question(visibility=next(c for c in site.categories() if c.restricted).visibility)
    assert chat.person(BEN) in site.audience(question)
    chat.members["Staff"] = [DEE]
    waits.append(31)

    assert set(site.audience(question)) == {chat.person(DEE)}


def test_a_first_sync_asks_only_for_threads_that_the_listing_lacks(chat, linked):
    for number in range(8):
        chat.board.ask(title=f"Is question {number} unanswered?", days_ago=30 + number)

    assert linked.connect(chat).json["questions"] == 13

    single = [r for r in chat.requests if "replies" in r.path or "/messages/" in r.path]
    assert len(single) <= (6 if chat.kind == "slack" else 0)


def test_only_members_are_asked_in_a_channel_that_has_just_turned_private(chat, opened):
    stored_as_public = Question(id="1", category="staff")

    allowed = opened(chat, private=["staff"]).assignable(stored_as_public)

    assert set(allowed) == {*map(chat.person, (BEN, DEE))}

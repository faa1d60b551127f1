import threading
from datetime import timedelta

import pytest

from tests.standins.board import ADA, BEN, CY, DEE
from tests.standins.discourse import FORBIDDEN, MISSING, WHISPER
from whoknows.dispatch.settings.file import read_settings, update_settings
from whoknows.errors import WhoknowsError
from whoknows.platforms import client
from whoknows.platforms.channels.base import Contact, Invitee, Message, NotDelivered
from whoknows.platforms.registry import open_site
from whoknows.platforms.sync.cursor import Cursor

pytest_plugins = ["tests.standins.fixtures"]


@pytest.fixture
def forum(stand_in):
    return stand_in("discourse", 4)


def test_what_only_staff_see_is_not_read(forum, linked):
    board = forum.board
    restricted = board.ask(title="The merger", category="Staff")
    message = board.ask(title="Between us", category="@staff")
    public = board.ask()
    board.reply(public, CY, text=WHISPER)
    linked.connect(forum)
    assert f"/t/{restricted.id}.json" not in [request.path for request in forum.requests]
    for topic in (restricted, message):
        Cursor(linked.workspace.database).announce(str(topic.id))

    assert linked.sync().json["questions"] == 6

    assert linked.answers(public).is_empty()
    assert not linked.holds("The merger") and not linked.holds("Between us")


def test_a_named_category_is_read_for_its_own_audience_until_it_is_unnamed(forum, linked):
    topic = forum.board.ask(category="Staff", days_ago=90)
    linked.connect(forum, "--private", "STAFF")
    question = linked.question(topic)

    with open_site(read_settings(linked.path).site) as site:
        assert (question.visibility, site.audience(question)) == ("category:7", {"2", "4"})
    update_settings(linked.path, {"site": {"private": []}})
    forum.page_size = 2
    linked.sync("--quick")
    assert linked.question(topic) is None


def test_an_inbox_and_whispers_are_read_only_while_they_are_named(forum, linked):
    board = forum.board
    archived, other = board.ask(category="@staff/archive"), board.ask(category="@admins")
    public = board.ask(days_ago=90)
    board.reply(public, CY, text=WHISPER)
    linked.connect(forum, "--private", "inbox:Staff,whispers")
    new, forum.page_size = board.ask(category="@staff"), 2
    Cursor(linked.workspace.database).announce(str(other.id))
    linked.sync("--quick")

    assert linked.question(archived) and not linked.question(other)
    assert len(linked.answers(public)) == 1
    with open_site(read_settings(linked.path).site) as site:
        assert linked.question(new).visibility != "public"
        assert site.audience(linked.question(new)) == {"2", "4"}
    update_settings(linked.path, {"site": {"private": []}})
    assert linked.sync("--quick").json["questions"] == 6
    assert linked.answers(public).is_empty()


def test_a_list_that_never_ends_is_an_error(forum, linked):
    forum.page_size = 2
    forum.fault = lambda request: request.query.pop("page", None) and None

    assert "same page" in linked.connect(forum).err


def test_a_subcategory_needs_access_to_its_parent_too(forum, linked):
    permissions = [{"group_name": "leads", "group_id": 9}]
    forum.categories["Pay"] = {
        "id": 8,
        "parent_category_id": 7,
        "read_restricted": True,
        "group_permissions": permissions,
    }
    forum.groups["leads"] = [ADA, BEN]
    topic = forum.board.ask(category="Pay")
    linked.connect(forum, "--private", "staff/pay")

    with open_site(read_settings(linked.path).site) as site:
        assert site.audience(linked.question(topic)) == {"2"}
        forum.categories["Pay"]["group_permissions"] = None
        with pytest.raises(WhoknowsError, match="admin"):
            site.audience(linked.question(topic))


@pytest.mark.parametrize("with_key", [True, False])
def test_threads_that_become_private_are_removed(forum, linked, monkeypatch, with_key):
    if not with_key:
        monkeypatch.delenv("WHOKNOWS_SITE_TOKEN")
    moved, converted = forum.board.ask(), forum.board.ask()
    linked.connect(forum)
    moved.category, converted.category = "Staff", None
    forum.categories["Announcements"]["read_restricted"] = True

    assert linked.sync("--quick").json["questions"] == 4


def test_a_key_revoked_in_the_middle_erases_nothing(forum, linked):
    linked.connect(forum)
    for topic in forum.board.topics.values():
        forum.board.reply(topic, DEE)
    forum.requests.clear()
    forum.fault = lambda _: FORBIDDEN if any("/t/" in r.path for r in forum.requests) else None

    assert "403" in linked.sync().err
    assert linked.workspace.history().counts()["questions"] == 5


@pytest.mark.parametrize("refusal", [None, FORBIDDEN, MISSING])
def test_categories_are_found_however_the_forum_lists_them(forum, linked, refusal):
    forum.unlisted_categories = {"Support", "Staff"}
    forum.fault = lambda request: refusal if request.path == "/site.json" else None
    public, restricted = forum.board.ask(), forum.board.ask(category="Staff")

    result = linked.connect(forum).json

    assert linked.question(public).category == "support" and not linked.question(restricted)
    assert [c["category"] for c in result["categories"] if c["routed"]] == ["support"]


def test_a_post_moved_to_another_topic_goes_with_it(forum, linked):
    source, target = forum.board.ask(), forum.board.ask()
    post = forum.board.reply(source, ADA)
    linked.connect(forum)
    source.replies, target.replies = [], [post]
    linked.sync()

    assert linked.answers(source).is_empty() and len(linked.answers(target)) == 1


@pytest.mark.parametrize("muted", ["Support", "shaders"])
def test_muted_topics_are_found_and_followed(forum, linked, muted):
    forum.muted = {muted}
    assert linked.connect(forum).json["questions"] == 5
    topic = forum.board.ask()

    assert linked.sync("--quick").json["fetched"] == 1
    assert linked.question(topic) and linked.sync().json["fetched"] == 0


def test_a_key_that_cannot_read_the_feed_finds_muted_categories_by_their_lists(forum, linked):
    forum.muted, forum.login_required, forum.page_size = {"Support"}, True, 2
    forum.fault = lambda request: FORBIDDEN if request.path == "/posts.json" else None

    assert linked.connect(forum).json["questions"] == 5


def test_the_feed_of_posts_is_not_read_whole_where_nothing_is_hidden(forum, linked):
    linked.connect(forum)

    assert "/posts.json" not in [request.path for request in forum.requests]


@pytest.mark.parametrize("options", [(), ("--since", "2001-01-01")])
def test_topics_past_the_last_page_are_found(forum, linked, options):
    forum.page_size, forum.last_page = 1, 1

    assert linked.connect(forum, *options).json["questions"] == 5


def test_since_also_ends_a_sweep_that_began_without_it(forum, linked):
    forum.page_size = 1
    forum.fault = lambda request: "error" if request.get("page") == "4" else None
    assert linked.connect(forum).status == 1

    assert linked.connect(forum, "--since", (forum.board.now - timedelta(2)).date()).status == 0


def test_categories_that_load_lazily_are_read_page_by_page(forum, linked):
    forum.lazy_categories = True
    topic = forum.board.ask(category="Staff")

    result = linked.connect(forum, "--private", "staff").json

    assert len(result["categories"]) == 3 and linked.question(topic).visibility == "category:7"


def test_a_reply_in_the_staffs_colour_counts_and_a_notice_does_not(forum, linked):
    topic = forum.board.ask()
    topic.accepted, moved = forum.board.reply(topic, ADA), forum.board.reply(topic, BEN)
    forum.extras[topic.accepted.id] = {"post_type": 2}
    forum.extras[moved.id] = {"post_type": 2, "action_code": "split_topic"}
    linked.connect(forum)

    assert linked.answers(topic)["id"].to_list() == [linked.question(topic).accepted_id]


def test_a_megatopic_is_read_by_post_number(forum, linked):
    topic, forum.mega_posts = forum.board.ask(days_ago=1), 30
    for _ in range(45):
        forum.board.reply(topic, ADA)
    linked.connect(forum)

    assert len(linked.answers(topic)) == 45


@pytest.mark.parametrize("login_required", [False, True])
def test_a_first_sync_leaves_half_of_the_keys_allowance(stand_in, linked, login_required):
    forum, times = stand_in("discourse", 70), []
    forum.login_required = login_required
    forum.fault = lambda request: times.append(client.now()) if request.headers["Api-Key"] else None

    assert linked.connect(forum).json["questions"] == 71

    assert all(later - earlier >= 59 for earlier, later in zip(times, times[31:], strict=False))
    assert login_required or len(times) < 5


@pytest.mark.parametrize(
    ("login_required", "refused", "tags"),
    [(False, (), ("shaders",)), (True, (), ("shaders",)), (True, ("/tag_groups.json",), ())],
)
def test_the_staffs_tags_are_not_stored(forum, linked, login_required, refused, tags):
    forum.login_required, forum.staff_tags = login_required, {"churn-risk"}
    forum.fault = lambda request: MISSING if request.path in refused else None
    topic = forum.board.ask(tags=["shaders", "churn-risk"])
    forum.board.ask(tags=["churn-risk"], category="Staff")
    linked.connect(forum, "--private", "staff")

    assert linked.question(topic).tags == tags and not linked.holds("churn-risk")


@pytest.mark.parametrize(("login_required", "members"), [(False, "1234"), (True, "1")])
def test_those_who_left_a_forum_for_members_are_no_members(forum, linked, login_required, members):
    forum.login_required, forum.suspended = login_required, {"ben"}
    forum.users = {"ada": ADA, "ben": BEN, "cy": DEE}
    linked.connect(forum)
    is_member = linked.link().is_member

    people = [Contact(id=str(user.id), handle=user.handle) for user in (ADA, BEN, CY, DEE)]
    assert "".join(person.id for person in people if is_member(person)) == members


def test_the_daily_limit_on_messages_does_not_pause_syncing(forum, linked, waits):
    topic = forum.board.ask()
    linked.connect(forum)
    link, ada = linked.link(), Invitee(id="1", address="ada")
    forum.fault = lambda request: forum.throttle(80_000) if request.method == "POST" else None
    with pytest.raises(NotDelivered) as caught:
        link.channel.send(Message(key="5e" * 16, question=linked.question(topic), people=(ada,)))
    new = forum.board.ask()

    link.sync(threading.Event())

    assert caught.value.retry_after == 80_000 and linked.question(new) and sum(waits) < 5

import pytest

from tests.standins.board import ADA, BEN, CY, DEE
from tests.standins.discourse import FORBIDDEN, MISSING, WHISPER
from whoknows.dispatch.settings.file import read_settings, update_settings
from whoknows.errors import WhoknowsError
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

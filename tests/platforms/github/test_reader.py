import pytest

from tests.standins.board import ADA, BOT
from tests.standins.github import TOO_MUCH
from tests.standins.repository import OPERATOR
from whoknows.dispatch.settings.file import read_settings, update_settings
from whoknows.platforms import client
from whoknows.platforms.repository.items import MARKER

pytest_plugins = ["tests.standins.fixtures"]


def test_our_comments_are_no_answers_but_the_token_owners_are(stand_in, linked):
    site = stand_in("github", 0)
    topic = site.board.ask()
    invitation = site.board.reply(topic, OPERATOR, text=f"{MARKER}1f -->\nHello")
    site.board.reply(topic, BOT)
    site.board.reply(topic, ADA, under=invitation)
    own = site.board.reply(topic, OPERATOR)
    linked.connect(site)

    answers = linked.answers(topic)
    assert answers["author"].to_list() == ["9001", "1", "77"]
    assert answers["created_at"][2] == own.at and linked.workspace.get("person", "9001").bot


@pytest.mark.parametrize(
    ("reply", "least"),
    [
        ((403, {"message": "You have exceeded a secondary rate limit."}), 60),
        ((403, {"message": "Slow down."}, {"Retry-After": 90}), 90),
        ((200, {"errors": [{"type": "RATE_LIMIT", "message": "Spent."}]}), 60),
        ((200, {"data": None, "errors": [{"message": "Something went wrong."}]}), 0),
    ],
)
def test_limits_and_errors_under_any_status_are_waited_out(stand_in, linked, waits, reply, least):
    site, script = stand_in("github", 2), iter([*[None] * 5, reply])
    site.fault = lambda _: next(script, None)

    assert linked.connect(site).json["questions"] == 3
    assert least - 1 <= sum(waits) < least + 5


def test_the_last_point_of_the_hour_is_used_and_then_the_reset_awaited(stand_in, linked, waits):
    site = stand_in("github", 2)
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(client.now()) + 3000}
    site.fault = lambda request: (*site.answer(request), spent) if not waits else None

    assert linked.connect(site).status == 0
    assert sum(waits) == pytest.approx(3000, abs=5)


def test_losing_sight_of_the_repository_erases_nothing(stand_in, linked):
    site = stand_in("github", 2)
    linked.connect(site)
    site.board.reply(site.board.latest()[0], ADA)
    errors = [{"type": "NOT_FOUND", "path": ["repository"], "message": "Could not resolve."}]
    gone = 200, {"data": {"repository": None}, "errors": errors}
    site.fault = lambda request: gone if "query Items" in request.body["query"] else None

    assert "Could not resolve" in linked.sync().err
    assert linked.workspace.history().counts()["questions"] == 3


def test_a_query_that_needs_too_much_is_made_smaller(stand_in, linked):
    site = stand_in("github", 30)

    def limit(request):
        items = request.body["query"].count("discussion(number") or 1
        too_much = items * request.body["variables"].get("size", 0) > 5
        return (200, {"data": {"repository": None}, "errors": [TOO_MUCH]}) if too_much else None

    site.fault = limit

    assert linked.connect(site).json["questions"] == 31
    assert sum(r.body["query"].count("discussion(number") > 1 for r in site.requests) <= 4


def test_connect_reads_the_parts_that_the_token_can_see(stand_in, linked):
    site = stand_in("github", 0)
    site.forbidden = {"pulls"}
    issue, pull = site.board.ask(category="Issues"), site.board.ask(category="Pulls")

    linked.connect(site)

    settings = read_settings(linked.path)
    assert (
        settings.site.read == ("discussions", "issues") and "issues" in settings.policy.categories
    )
    assert linked.question(issue).category == "issues" and not linked.question(pull)


def test_settings_that_name_no_parts_keep_to_discussions(stand_in, linked):
    site = stand_in("github", 0)
    issue = site.board.ask(category="Issues")
    linked.connect(site)
    update_settings(linked.path, {"site": {"read": None}})

    assert linked.sync().json["questions"] == 1 and not linked.question(issue)

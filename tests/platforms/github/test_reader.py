import pytest

from tests.standins.board import ADA, BOT
from tests.standins.repository import OPERATOR
from whoknows.platforms import client
from whoknows.platforms.channels.commands import command_in
from whoknows.platforms.repository.items import MARKER

pytest_plugins = ["tests.standins.fixtures"]


@pytest.mark.parametrize(
    ("body", "command"),
    [
        ("/pass", "pass"),
        ("Pass.", "pass"),
        ("> Reply `/opt-out` to stop\n\n`/pass` - not my area, sorry", "pass"),
        ("@router-bot /snooze", "snooze"),
        ("opt out\r\n\r\nOn Monday you wrote:", "stop"),
        ("/STOP please", "stop"),
        ("Pass the flag to the compiler.", None),
        ("Stop the server first", None),
        ("/password resets are in the settings", None),
        ("/pass/through is the route", None),
        ("Use this:\n/pass", None),
        ("", None),
    ],
)
def test_commands_are_told_from_answers(body, command):
    assert command_in(body) == command


def test_our_comments_and_bots_are_no_answers_but_the_token_owners_are(stand_in, linked):
    site = stand_in("github", 0)
    topic = site.board.ask()
    invitation = site.board.reply(topic, OPERATOR, text=f"{MARKER}1f -->\nHello")
    site.board.reply(topic, BOT)
    site.board.reply(topic, ADA, under=invitation)
    own = site.board.reply(topic, OPERATOR)
    linked.connect(site)

    answers = linked.answers(topic)
    assert answers["author"].to_list() == ["1", "77"] and answers["created_at"][1] == own.at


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
    site, script = stand_in("github", 2), iter([None, None, None, reply])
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

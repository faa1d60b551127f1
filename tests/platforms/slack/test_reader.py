import pytest

from tests.standins.board import ADA, CY, User
from tests.standins.slack import Slack, failure, ts_of
from whoknows.errors import WhoknowsError
from whoknows.platforms.addresses import locate

pytest_plugins = ["tests.standins.fixtures", "tests.standins.chat"]


@pytest.fixture
def slack(stand_in):
    return stand_in(Slack, 3)


def test_any_page_of_a_workspace_leads_to_slacks_api(opened, slack):
    found = locate("https://Acme.slack.com/archives/C012/p1700000000000100?thread_ts=1")

    assert found == {"kind": "slack", "url": "https://acme.slack.com"}
    assert opened(slack, **found).client.base == "https://slack.com/api"


def test_a_token_of_another_workspace_is_refused(slack, linked):
    other = 200, {"ok": True, "url": "https://other.slack.test/", "team_id": "T2"}
    slack.fault = lambda request: other if "auth.test" in request.path else None

    assert "The token is for https://other.slack.test" in linked.connect(slack).err


def test_a_missing_scope_is_named(slack, linked):
    slack.scopes.remove("channels:history")

    assert "give the app the scope channels:history" in linked.connect(slack).err


def test_sending_needs_the_socket_that_carries_the_buttons(slack, opened, monkeypatch):
    monkeypatch.delenv("WHOKNOWS_SLACK_APP_TOKEN")

    with pytest.raises(WhoknowsError, match="WHOKNOWS_SLACK_APP_TOKEN"):
        opened(slack).channel().check()


def test_a_newcomer_is_a_member_and_somebody_from_outside_a_guest(slack, opened):
    slack.outsiders.add(CY)
    site = opened(slack)
    assert site.member(slack.person(CY)).guest
    slack.board.ask(User(50, "new"))

    assert (site.member("U50").person.name, site.member("U50").guest) == ("New", False)


def test_pages_of_notices_and_slacks_own_failures_hide_nothing(slack, linked):
    slack.page_size = 2
    for number in range(5):
        slack.extras[ts_of(slack.board.ask(days_ago=number / 10))] = {"subtype": "channel_join"}
    errors = [(200, failure("ratelimited")), None, (200, failure("internal_error"))]
    slack.fault = lambda request: errors.pop() if errors else None

    assert linked.connect(slack).json["questions"] == 4


def test_a_whole_sync_finds_changes_to_replies_and_deleted_questions(slack, linked):
    checked, edited, deleted = slack.board.latest()[:3]
    checked.accepted = None
    linked.connect(slack)
    checked.accepted, edited.replies[0].text = checked.replies[0], "Ask @ada instead."
    slack.extras[ts_of(deleted)] = {"subtype": "tombstone", "user": "USLACKBOT"}

    linked.sync()

    workspace = linked.workspace
    assert workspace.get("question", slack.key(checked)).accepted_id
    assert workspace.get("question", slack.key(deleted)) is None
    answers = workspace.history().answers.filter(question_id=slack.key(edited)).collect()
    assert ("Ask @Ada instead.", [slack.person(ADA)]) in answers.select("body", "mentions").rows()

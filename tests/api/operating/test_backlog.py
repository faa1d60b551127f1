import pytest

from whoknows.api.operating.backlog import backlog
from whoknows.data.posts import Answer, Person, Question
from whoknows.data.times import HOUR, from_micros
from whoknows.dispatch.policy.threads import needing_help
from whoknows.dispatch.settings.file import update_settings
from whoknows.store.service.ledger import wall_clock
from whoknows.store.service.preferences import Preferences
from whoknows.store.workspace import Workspace

WAITING = ["staff", "bumped", "bot reply", "plain"]


@pytest.fixture
def workspace(tmp_path):
    fields = {
        "solved": {"accepted_id": "a"},
        "answered": {},
        "plain": {},
        "bot reply": {},
        "bumped": {},
        "staff": {"visibility": "staff"},
        "closed": {"closed": True},
        "draft": {"draft": True},
        "assigned": {"assignees": ["bo"]},
        "by a bot": {"author": "robot"},
        "advert": {"title": "We are hiring"},
    }
    usual = {"author": "asker", "title": "Why is it slow?", "tags": ["x"]}
    replies = [("answered", "ada"), ("answered", "bo"), ("bot reply", "robot"), ("bumped", "asker")]
    workspace = Workspace(tmp_path / "ws", create=True)
    workspace.put(
        [
            Person(id="robot", bot=True),
            Person(id="ada", name="Ada"),
            *(
                Question(id=key, created_at=f"2024-01-{day:02}", **usual | own)
                for day, (key, own) in enumerate(fields.items(), 1)
            ),
            *(
                Answer(id=f"{key}/{who}", question_id=key, author=who, created_at="2024-02-01")
                for key, who in replies
            ),
            Question(id="fresh", created_at=from_micros(wall_clock() - HOUR), **usual),
        ]
    )
    assert needing_help(workspace, [*fields, "fresh", "unknown"]) == {*WAITING, "fresh"}
    return workspace


def test_it_lists_old_threads_that_still_need_an_answer_with_who_may_be_asked(workspace):
    def people():
        rows = backlog(workspace=workspace.path).select("id", "people").rows()
        return {key: {one["id"] for one in listed} for key, listed in rows}

    assert list(people()) == WAITING
    assert (people()["plain"], people()["staff"]) == ({"ada", "bo"}, set())
    Preferences(workspace.database).opt_out("bo")
    update_settings(workspace.path, {"policy": {"audiences": {"staff": ["ada"]}}})
    assert people()["plain"] == people()["staff"] == {"ada"}
    assert backlog(2, offset=1, hours=0, workspace=workspace.path)["id"].to_list() == WAITING[:2]


def test_the_command_names_the_people_and_counts_the_rest(workspace, whoknows):
    shown = whoknows("backlog", "--limit", 2, "-w", workspace.path).out
    assert "Ada" in shown and "2 of 4 threads" in shown
    assert whoknows("backlog", "--json", "-w", workspace.path).json["total"] == 4

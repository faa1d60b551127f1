"""Against a real Gitea, with a token that has only the permissions that the guide names."""

import shutil
from dataclasses import replace

import polars as pl
import pytest

from tests.dispatch.forum import EAGER
from tests.platforms.gitea.server import REPOSITORY, real_gitea
from tests.platforms.test_contract import HOSTILE
from tests.receivers import eventually
from tests.server.process import serving
from tests.standins.sites import SECRET, Linked
from whoknows.dispatch.settings.file import update_settings
from whoknows.platforms.channels.base import Contact, Invitee, Message
from whoknows.platforms.sync.cursor import Cursor
from whoknows.store.service.ledger import Ledger

pytestmark = pytest.mark.skipif(
    not shutil.which("gitea"), reason="gitea is not on the PATH: install it from conda-forge"
)

SCOPES = ("write:issue", "write:repository", "read:user", "read:organization")
EXPERTS = {"ada": "shaders", "ben": "physics"}


@pytest.fixture(scope="module")
def gitea(tmp_path_factory):
    """A private repository in which Ada reviews and answers on shaders, and Ben on physics."""
    with real_gitea(tmp_path_factory.mktemp("gitea") / "server") as gitea:
        call, logins = gitea.call, ("ada", "ben", "cy", "dee", "router", "outsider")
        gitea.ids = {login: gitea.add_user(login) for login in logins}
        call("POST", "/orgs", username="acme")
        call("POST", "/orgs/acme/repos", name="engine", auto_init=True, private=True)
        for login in logins[:-1]:
            call("PUT", f"{REPOSITORY}/collaborators/{login}", permission="write")
        label = call("POST", f"{REPOSITORY}/labels", name="bug", color="#ff0000")["id"]
        for n in range(2):
            for expert, subject in EXPERTS.items():
                pull = gitea.open_pull("dee", f"Speed up {subject} {n}", subject, labels=[label])
                remarks = [{"path": f"{subject}/change-{n}.c", "body": "A nit.", "new_position": 1}]
                review = {
                    "event": "APPROVED",
                    "body": f"Good {subject}.",
                    "comments": remarks * 5 * (n == 0),
                }
                call("POST", f"{REPOSITORY}/pulls/{pull}/reviews", expert, **review)
                issue = call("POST", f"{REPOSITORY}/issues", "cy", title=f"Bad {subject} {n}")
                reply = f"> Bad\n\nThe {subject} need a reset, @dee."
                call("POST", f"{REPOSITORY}/issues/{issue['number']}/comments", expert, body=reply)
        call("POST", f"{REPOSITORY}/pulls/1/requested_reviewers", "dee", reviewers=["cy"])
        gitea.secret = gitea.token("router", *SCOPES)
        yield gitea


@pytest.fixture
def linked(gitea, tmp_path, whoknows, monkeypatch):
    monkeypatch.setenv("WHOKNOWS_SITE_TOKEN", gitea.secret)
    monkeypatch.setenv("WHOKNOWS_SITE_WEBHOOK_SECRET", SECRET)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    linked = Linked(tmp_path / "linked", whoknows)
    page = f"{gitea.url}/acme/engine/pulls/1/files"
    assert whoknows("connect", page, "-w", linked.path, "--json").json["kind"] == "gitea"
    return linked


def test_the_history_is_read_whole(gitea, linked):
    ids, workspace = gitea.ids, linked.workspace

    pull = workspace.get("question", "1")
    assert (pull.author, pull.category, pull.tags) == (ids["dee"], "pull requests", ("bug",))
    assert (pull.paths, pull.assignees) == (("shaders/change-1.c",), (ids["cy"],))
    answers = workspace.history().answers.filter(pl.col("question_id").cast(int) <= 8).collect()
    assert len(answers) == 4 + 10 + 4 and set(answers["author"]) == {ids["ada"], ids["ben"]}
    assert answers.filter(question_id="2")["body", "mentions"].rows() == [
        ("The shaders need a reset, @dee.", [ids["dee"]])
    ]
    calls = workspace.history().comments.filter(question_id="1").collect()
    assert calls["author", "mentions"].rows() == [(ids["dee"], [ids["cy"]])]
    is_member = linked.link().is_member
    assert [is_member(Contact(id=ids[login])) for login in ("ada", "outsider")] == [True, False]


def test_a_webhook_gets_the_right_review_requested_once_across_a_kill(gitea, linked):
    policy = EAGER | {"per_question": 1, "newcomer_share": 0}
    changes = {"policy": policy, "delivery": {"send": True}, "site": {"poll_minutes": 24 * 60}}
    update_settings(linked.path, changes)
    database = linked.workspace.database
    ledger = Ledger(database)

    def sweeps():
        return Cursor(database).position().sweep

    swept = sweeps()
    with serving(linked.path) as served:
        # Once the sweeps of the start are over, only a webhook can bring news.
        eventually(lambda: sweeps() == swept + 2 and not Cursor(database).position().open, 120)
        target = {"url": f"{served.url}/webhooks/gitea", "content_type": "json", "secret": SECRET}
        hook = {
            "type": "gitea",
            "active": True,
            "config": target,
            "events": ["issues", "pull_request"],
        }
        gitea.call("POST", f"{REPOSITORY}/hooks", **hook)
        draft = gitea.open_pull("dee", "WIP: Rework the shaders", "shaders")
        pull = gitea.open_pull("dee", "Speed up shaders again", "shaders")
        eventually(lambda: gitea.requests(pull), 120)
        served.kill()
        # As if the kill had come between Gitea's reply and the note of it.
        database.execute("UPDATE invitations SET state = 'sending', sent_at = NULL")
        served.start()
        later = gitea.open_pull("dee", "Speed up physics again", "physics")
        eventually(lambda: gitea.requests(later), 120)
        eventually(lambda: {one.state for one in ledger.invitations()} == {"sent"}, 120)

    assert [gitea.requests(number) for number in (draft, pull, later)] == [[], ["ada"], ["ben"]]
    assert len(ledger.invitations()) == 2


def test_a_comment_shows_users_text_as_text_and_an_assignment_keeps_others(gitea, linked):
    issue = gitea.call("POST", f"{REPOSITORY}/issues", "dee", title="Help")
    question = replace(linked.workspace.get("question", "2"), id=str(issue["number"]))
    ada = Invitee(id=gitea.ids["ada"], address="ada", reasons=(HOSTILE,))
    cy = Invitee(id=gitea.ids["cy"], address="cy")
    for invite, person in [("assign", cy), ("comment", ada), ("comment", ada), ("assign", ada)]:
        update_settings(linked.path, {"site": {"invite": invite}})
        linked.link().channel.send(Message(key="5e" * 16, question=question, people=(person,)))

    (comment,) = gitea.call("GET", f"{REPOSITORY}/issues/{question.id}/comments")
    asked = {"Mode": "comment", "Context": "acme/engine", "Text": comment["body"]}
    html = gitea.http.post("/markdown", json=asked).text
    assert html.count("<a ") == 1 and "emoji" not in html and "<img" not in html
    assigned = gitea.call("GET", f"{REPOSITORY}/issues/{question.id}")["assignees"]
    assert sorted(user["login"] for user in assigned) == ["ada", "cy"]


def test_codeowners_and_their_teams_are_found(gitea, linked):
    team = gitea.call(
        "POST", "/orgs/acme/teams", name="gpu", permission="read", units=["repo.code"]
    )
    for login in ("ben", "router"):
        gitea.call("PUT", f"/teams/{team['id']}/members/{login}")
    gitea.commit("admin1", ".gitea/CODEOWNERS", "sound/.* @cy @acme/gpu")
    question = replace(linked.workspace.get("question", "1"), paths=("sound/a.c",))

    assert linked.link().owners(question) == {gitea.ids[name] for name in ("cy", "ben", "router")}

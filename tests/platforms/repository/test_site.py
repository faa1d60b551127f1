"""What holds for pull requests and issues on every host."""

import time

import pytest

from tests.standins.board import ADA, BEN, BOT, CY, DEE
from tests.standins.repository import OPERATOR
from whoknows.dispatch.settings.file import read_settings
from whoknows.platforms.channels.base import Contact, Invitee, Message, Refused
from whoknows.platforms.registry import open_site
from whoknows.platforms.sync.runner import Sync
from whoknows.store.service.cases import Cases

pytest_plugins = ["tests.standins.fixtures"]


@pytest.fixture(params=["github-pulls", "gitea-pulls"])
def site(request, stand_in):
    return stand_in(request.param, 0)


def invitation(linked, topic, *users):
    people = tuple(Invitee(id=str(user.id), address=user.handle) for user in users)
    return Message(key="5e" * 16, question=linked.question(topic), people=people)


def test_reviews_are_answers_and_each_step_counts_from_its_own_time(site, linked):
    board, site.page_size = site.board, 3
    pull = board.ask(days_ago=1, paths=[f"src/{n}.c" for n in range(7)], draft=True)
    review = board.reply(pull, ADA, review="APPROVED")
    for _ in range(7):
        board.reply(pull, ADA, under=review)
    board.reply(pull, BEN, review="APPROVED")
    board.reply(pull, CY, review="PENDING")
    board.step(pull, "label", ADA, "gpu")
    asked = board.step(pull, "review", ADA, CY)
    board.step(pull, "review", ADA, "a team")
    board.step(pull, "assign", BEN, BEN)
    linked.connect(site)

    question = linked.question(pull)
    assert (question.tags, question.later_tags) == (("shaders",), ("gpu",))
    assert (question.paths, question.draft) == (tuple(pull.paths), True)
    assert sorted(question.assignees) == ["2", "3", "team"] and question.accepted_id is None
    assert linked.answers(pull)["author"].to_list() == ["1"] * 8 + ["2"]
    calls = linked.comments(pull).select("author", "mentions", "created_at")
    assert calls.rows() == [("1", ["3"], asked.at)]


def test_a_bots_change_has_a_bot_for_its_author(site, linked):
    pull = site.board.ask(BOT)
    linked.connect(site)

    assert linked.workspace.get("person", linked.question(pull).author).bot


@pytest.mark.parametrize(
    ("invite", "category", "reviewers", "assignees", "comments"),
    [
        ("review", "Pulls", [ADA, BEN], [CY], 0),
        ("review", "Issues", [], [CY], 1),
        ("assign", "Pulls", [], [CY, ADA, BEN], 0),
        ("assign", "Issues", [], [CY, ADA, BEN], 0),
        ("comment", "Pulls", [], [CY], 1),
    ],
)
def test_people_are_asked_once_as_the_operator_chose(
    site, linked, invite, category, reviewers, assignees, comments
):
    topic = site.board.ask(category=category)
    linked.connect(site, "--invite", invite)
    site.board.step(topic, "assign", OPERATOR, CY)

    for _ in range(2):
        linked.link().channel.send(invitation(linked, topic, ADA, BEN))

    assert (topic.called("review"), topic.called("assign")) == (reviewers, assignees)
    assert len(site.comments) == comments and len(site.sent()) == 1


def test_our_own_requests_teach_nothing_and_withdrawing_from_one_is_a_pass(site, linked):
    pull, obeyed = site.board.ask(), []
    linked.connect(site)
    site.board.step(pull, "review", OPERATOR, ADA)
    site.board.step(pull, "review", ADA, ADA, removed=True)

    with open_site(read_settings(linked.path).site) as opened:
        Sync(linked.workspace, opened, lambda _, reply: obeyed.append(reply)).run("recent")
    linked.link().channel.send(invitation(linked, pull, ADA))

    assert [(reply.author.id, reply.command) for reply in obeyed] == [("1", "pass")]
    assert linked.comments(pull).is_empty() and not linked.question(pull).assignees
    assert not site.sent()


def test_someone_who_cannot_be_assigned_is_never_asked(site, linked):
    pull, site.collaborators = site.board.ask(), [ADA, DEE]
    linked.connect(site)
    link = linked.link()

    assert link.assignable(linked.question(pull)) == {"1", "4"}
    with pytest.raises(Refused):
        link.channel.send(invitation(linked, pull, ADA, BEN))
    assert not site.sent()


@pytest.mark.parametrize("private", [False, True])
def test_only_those_with_access_are_members_of_a_private_repository(site, linked, private):
    site.private, site.collaborators = private, [ADA]
    linked.connect(site)

    assert [linked.link().is_member(Contact(id=key)) for key in "12"] == [True, not private]


def test_codeowners_names_people_and_teams_for_the_changed_files(site, linked):
    every = {"github": "*", "gitea": ".*"}[site.kind]
    site.files["docs/CODEOWNERS"] = f"gpu/{every} @ADA @acme/gpu @outsider\nnet/{every} @dee"
    site.teams = {"acme/gpu-docs": [CY], "acme/gpu": [BEN]}
    pull, issue = site.board.ask(paths=["gpu/a.c"]), site.board.ask(category="Issues")
    linked.connect(site)
    owners = linked.link().owners

    assert owners(linked.question(pull)) == {"1", "2"} and not owners(linked.question(issue))


@pytest.mark.parametrize("invite", ["review", "comment"])
@pytest.mark.parametrize("change", ["closed", "draft", "review", "assign"])
def test_an_item_that_was_settled_since_the_last_sync_is_left_alone(site, linked, invite, change):
    pull = site.board.ask()
    linked.connect(site, "--invite", invite)
    if change in ("closed", "draft"):
        setattr(pull, change, True)
    else:
        site.board.step(pull, change, DEE, CY)

    with pytest.raises(Refused):
        linked.link().channel.send(invitation(linked, pull, ADA))
    assert not site.sent()


def test_an_old_draft_begins_to_wait_when_it_becomes_ready(site, linked):
    pull, other = site.board.ask(days_ago=30, draft=True), site.board.ask(days_ago=30)
    linked.connect(site)
    pull.draft, other.title, before = False, "Another title", time.time()

    linked.sync()

    (case,) = Cases(linked.workspace.database).since(0)
    assert case.question == str(pull.id) and case.asked_at >= before * 1e6

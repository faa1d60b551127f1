import threading
from dataclasses import replace

import pytest

from tests.receivers import eventually
from whoknows import Answer, Community, History, Question, forget, import_posts
from whoknows.api.routing import shared_router
from whoknows.routers.live.router import LiveRouter

AT = "2025-01-01"


@pytest.fixture
def community(workspace, monkeypatch):
    monkeypatch.setattr(shared_router, "_QUICK_POSTS", 1)
    community = Community(workspace.path, background=True)
    community.warm_up()
    return community


@pytest.fixture
def finish(monkeypatch):
    """Until it is set, a rebuild in the background does not end."""
    event, warm_up = threading.Event(), LiveRouter.warm_up
    monkeypatch.setattr(LiveRouter, "warm_up", lambda self: (event.wait(60), warm_up(self)))
    yield event
    event.set()


def thread(key, author):
    question = Question(id=key, title="Feeding axolotls", tags=["axolotl"], created_at=AT)
    return question, Answer(id=key, question_id=key, author=author, created_at=AT)


def experts(community):
    return set(community.experts("axolotl")["id"])


def test_the_old_state_answers_and_takes_posts_until_the_new_one_is_ready(community, finish):
    import_posts(
        History.from_records(thread("imported", "newt")), workspace=community.workspace.path
    )
    community.observe(*thread("live", "eft"))
    assert experts(community) == {"eft"}
    finish.set()
    eventually(lambda: experts(community) == {"eft", "newt"})


def test_meanwhile_no_reason_quotes_what_the_import_restricted(community, finish):
    import_posts(History.from_records(thread("live", "eft")), workspace=community.workspace.path)
    community = Community(community.workspace.path, background=True)
    asked = Question(title="Feeding axolotls")
    assert any(person.cited for person in community.recommend(asked).people)
    hidden = History.from_records([replace(thread("live", "eft")[0], visibility="staff")])
    import_posts(hidden, workspace=community.workspace.path, overwrite=True)
    assert not any(person.cited for person in community.recommend(asked).people)


def test_an_erased_person_is_gone_at_once(community, finish):
    best = community.route(tags="sql")["id"][0]
    forget(best, workspace=community.workspace.path)
    assert best not in community.route(tags="sql")["id"]

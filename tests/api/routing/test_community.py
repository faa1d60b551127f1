from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
import polars as pl
import pytest

from whoknows.api.routing.community import Community
from whoknows.data.history import History
from whoknows.data.posts import Answer, Person, Question
from whoknows.data.times import utc
from whoknows.errors import WhoknowsError
from whoknows.routers.registry import create_router
from whoknows.store.workspace import Workspace

ASKED = Question(id="q", title="Feeding axolotls", tags=["axolotl"], created_at="2025-01-01T10:00")
ANSWERED = Answer(id="a", question_id="q", author="newt", created_at="2025-01-01T11:00")


@pytest.fixture
def community(workspace):
    return Community(workspace.path)


def assert_same(ours, theirs):
    assert ours["id"].to_list() == theirs["id"].to_list()
    assert ours["score"].to_list() == pytest.approx(theirs["score"].to_list(), abs=1e-3)


def test_it_sees_what_another_process_stores(community):
    community.route(tags="sql")
    assert community.recommend_at_once(Question(title="Anything"))
    Workspace(community.workspace.path).put([ANSWERED, ASKED, Person(id="newt", name="Newt")])
    assert "Newt" in community.route("Housing axolotls", tags="axolotl")["name"]
    assert community.newest() == ANSWERED.created_at


@pytest.mark.parametrize("model", ["live", "handoff", "recent"])
def test_an_earlier_time_hides_what_came_after(community, history, tmp_path, model):
    at, past = utc("2024-03-01"), Workspace(tmp_path / "past", create=True)
    earlier = (
        table.filter(pl.col("created_at") < at) for table in (history.questions, history.answers)
    )
    with past.staging():
        past.publish(History.of(*earlier, history.people))
    then = community.route(tags="sql", at=at, model=model)
    assert_same(then, Community(past.path).route(tags="sql", at=at, model=model))
    assert then["name"].null_count() == 0


def test_accepting_checks_the_thread_and_counts(community):
    community.observe(ASKED, ANSWERED, replace(ASKED, id="later", created_at="2025-01-01T13:00"))
    with pytest.raises(WhoknowsError, match="has no answer"):
        community.accept("1", "a")
    community.accept("q", "a", at="2025-01-01T12:00")
    assert community.expertise("newt").rows() == [("axolotl", 1, 1)]
    community.accept("q", None)
    assert community.expertise("newt").rows() == [("axolotl", 1, 0)]


def test_experts_have_the_answers_that_the_history_shows(community, history):
    tagged = history.questions.filter(pl.col("tags").list.contains("sql"))
    counts = (
        history.answers.join(tagged, left_on="question_id", right_on="id")
        .filter(pl.col("author") != pl.col("author_right"))
        .group_by("author")
        .agg(pl.col("question_id").n_unique())
    )
    listed = community.experts("SQL", 1000)
    assert dict(listed.select("id", "answers").rows()) == dict(counts.collect().rows())
    assert listed["score"].is_sorted(descending=True)
    assert community.experts(topic="sql", k=1000).height > listed.height


def test_a_feed_has_only_open_public_questions_of_others(community):
    community.observe(ASKED, ANSWERED)
    changes = {
        "open": {},
        "closed": {"closed": True},
        "private": {"visibility": "staff"},
        "solved": {"accepted_id": "x"},
        "own": {"author": "newt"},
    }
    community.observe(*(replace(ASKED, id=name, **change) for name, change in changes.items()))
    community.observe(
        replace(ASKED, id="helped"), replace(ANSWERED, id="b", question_id="helped", author="eft")
    )
    feed = community.feed("newt", 1000)
    assert feed["id"][0] == "open"
    assert not {"q", "closed", "private", "solved", "own", "helped"} & set(feed["id"])
    with pytest.raises(WhoknowsError, match="Nobody here"):
        community.feed("nobody")


def test_coverage_shows_tags_with_one_person_or_nobody(community):
    community.observe(ASKED, ANSWERED, replace(ASKED, id="r", tags=["orphaned"]))
    rows = {row["tag"]: row for row in community.coverage().to_dicts()}
    assert (rows["axolotl"]["top_id"], rows["axolotl"]["top_share"]) == ("newt", 1)
    assert (rows["orphaned"]["people"], rows["orphaned"]["top_id"]) == (0, None)


def test_a_batch_equals_its_questions_one_by_one(community):
    asked = pd.DataFrame({"ID": [7.0, 9.0], "Title": ["Slow", None], "Tags": ["<sql>", "git,css"]})
    table = community.route_many(asked, k=3)
    assert table["question"].to_list() == ["7"] * 3 + ["9"] * 3
    assert_same(table.tail(3), community.route(tags=["git", "css"], k=3))


def test_threads_may_route_while_posts_arrive(community):
    def work(number):
        community.observe(
            replace(ASKED, id=number + 10**6),
            replace(ANSWERED, id=number + 10**6, question_id=number + 10**6),
        )
        return len(community.route(tags="axolotl"))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(40))) == {5}
    assert community.profile("newt").answers == 40


@pytest.mark.parametrize("model", ["live", "recent"])
@pytest.mark.parametrize("name", ["{}", "{}.0", "AnnLee", "@annlee"])
def test_the_asker_is_left_out_by_any_name(community, model, name):
    best = community.route(tags="sql", model=model)["id"][0]
    community.observe(Person(id=best, handle="AnnLee"))
    assert best not in community.route(tags="sql", asker=name.format(best), model=model)["id"]
    routing = community.recommend(Question(tags=["sql"]), model=model, only=[name.format(best)])
    assert [person.id for person in routing.people] == [best]
    assert community.feed(name.format(best)).equals(community.feed(best))


def test_a_router_instance_routes_as_its_name_does_and_is_left_unfitted(community):
    router = create_router("recent")
    before = dict(vars(router))
    assert_same(
        community.route(tags="sql", model=router), community.route(tags="sql", model="recent")
    )
    assert vars(router) == before


def test_hand_offs_stand_beside_the_answerers_and_are_the_handoff_routers_list(community):
    routing = community.recommend(Question(title="Slow joins", tags=["sql"]))
    alone = community.route("Slow joins", tags="sql", model="handoff")
    assert [(one.id, one.name) for one in routing.handoffs] == alone["id", "name"].rows()
    assert alone["name"].null_count() == 0


def test_a_large_batch_equals_its_questions_one_by_one(community, history):
    asked = history.questions.select("title", "tags", "author").head(150).collect()
    questions = [Question(**row) for row in asked.to_dicts()]
    assert community.recommend_many(questions, 3) == [community.recommend(q, 3) for q in questions]


def test_words_find_someone_who_only_announced_a_name(community):
    announced = replace(
        ASKED, author="newt", title="Releasing zorblax 2", tags=(), url="https://x.test/1"
    )
    community.observe(announced)
    for found in (community.experts(text="zorblax crashes"), community.experts("zorblax")):
        assert found["id", "link"].row(0) == ("newt", "https://x.test/1")
    assert community.experts(text="qqqq").is_empty()

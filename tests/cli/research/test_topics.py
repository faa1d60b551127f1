import polars as pl
import pytest

from whoknows.api.research.topics import find_topics
from whoknows.data import synthetic
from whoknows.data.history import History
from whoknows.data.times import from_micros, micros
from whoknows.evaluation.tcte import studies
from whoknows.evaluation.tcte.windows import plan_setup


def republish(workspace, history, site=None):
    with workspace.staging():
        workspace.publish(history, site)


def test_topics_lists_the_planted_ones_with_experts_who_are_still_there(
    whoknows, workspace, tmp_path
):
    outcome = whoknows("topics", "-w", workspace.path, "--json", "--graphml", tmp_path / "g.xml")
    found = outcome.json["topics"]
    assert len(found) == 8
    assert "Modularity" in outcome.err
    assert (tmp_path / "g.xml").stat().st_size
    for topic in found:
        assert topic["name"] == ", ".join(topic["tags"][:3])
        assert len(topic["experts"]) == 3
        assert all(e["name"] and e["last_answer"] > "2024-10-01" for e in topic["experts"])
    assert found[0]["experts"][0]["name"] in whoknows("topics", "-w", workspace.path).out


def test_a_topic_may_have_nobody_and_a_site_no_topic(whoknows, workspace, history):
    republish(workspace, History.of(history.questions))
    assert find_topics(workspace=workspace.path)["experts"].list.len().sum() == 0
    republish(workspace, History.of(history.questions.drop("tags"), history.answers))
    outcome = whoknows("topics", "-w", workspace.path, "--json")
    assert "postgres" in outcome.json["topics"][0]["tags"]
    assert "key terms" in outcome.err
    republish(workspace, History.of(history.questions.drop("tags", "title", "body")))
    outcome = whoknows("topics", "-w", workspace.path, "--json")
    assert outcome.json == {"topics": []}
    assert "no tags" in outcome.err


def test_the_studies_find_the_planted_structure(whoknows, workspace, timeline, tmp_path):
    outcome = whoknows("studies", "-w", workspace.path, "--json", "--out", tmp_path)
    found = outcome.json
    assert list(found) == list(studies.TITLES)
    assert "from 2024-10-01 until 2025-01-01" in outcome.err
    assert "two years of history" in outcome.err
    trained = sum(f"{from_micros(time):%F}" < "2024-10-01" for time in timeline.asked_at)
    assert found["summary"][0] == {"what": "questions", "count": trained}
    assert found["density"][0]["density"] < found["density"][1]["density"]
    assert found["rewiring"][0]["real"] > found["rewiring"][0]["rewired"] + 0.2
    assert len(found["robustness"]) == 20
    assert found["robustness"][1]["real"] < found["robustness"][1]["null"]
    assert all(row["modularity"] > 0.7 for row in found["algorithms"])
    assert {path.suffix for path in tmp_path.glob("routers.*")} == {".csv", ".md", ".tex"}


def test_a_forum_gets_the_studies_that_need_no_graph(whoknows, workspace, history):
    questions = history.questions.with_columns(category=pl.col("tags").list.first()).drop("tags")
    republish(workspace, History.of(questions, history.answers))
    outcome = whoknows("studies", "-w", workspace.path, "--json")
    assert list(outcome.json) == ["summary", "routers", "density"]
    assert "left out" in outcome.err


def test_a_short_history_has_fewer_quarters_and_says_so():
    trials, notes = plan_setup(
        synthetic.generate(600, days=1100), start=micros("2024-10-01")
    ).quarters()
    assert [f"{from_micros(trial.start):%F}" for trial in trials] == ["2024-04-01", "2024-10-01"]
    assert f"{from_micros(trials[0].timeline.asked_at[0]):%Y-%m}" == "2022-04"
    assert "only 2 of the paper's 10" in notes[0]


def test_reproduce_uses_the_papers_dates_and_shows_its_figures(whoknows, workspace):
    republish(workspace, synthetic.generate(4_000, days=4400), "serverfault.com")
    only = "summary,routers,rewiring,algorithms"
    outcome = whoknows("reproduce", "-w", workspace.path, "--only", only, "--json")
    assert "from 2019-01-01 until 2019-04-01" in outcome.err
    assert "10 alternate quarters, starting from 2015-07-01 to 2020-01-01" in outcome.err
    published = {row["model"]: row["paper_mrr"] for row in outcome.json["routers"]}
    assert (published["tcte-qr"], published["recent"]) == (0.255, None)
    assert outcome.json["summary"][0]["paper_count"] == 83_174
    assert outcome.json["algorithms"][2]["paper_modularity"] == 0.013
    assert outcome.json["rewiring"][2]["paper_rewired"] == 0.133


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["topics", "--algorithm", "best"], "louvain, leiden, greedy"),
        (["topics", "-k", "0"], "at least 1"),
        (["studies", "--only", "table9"], "no study 'table9'"),
        (["studies", "--solver", "svd"], "no solver 'svd'"),
        (["studies", "--from", "2024-06-01", "--train-from", "2024-07-01"], "Training must start"),
        (["reproduce"], "the history runs from 2023"),
        (["reproduce", "--site", "physics"], "superuser"),
    ],
)
def test_a_mistake_is_one_line(whoknows, workspace, arguments, message):
    outcome = whoknows(*arguments, "-w", workspace.path)
    assert outcome.status == 1
    assert message in outcome.err
    assert outcome.err.count("\n") == 1

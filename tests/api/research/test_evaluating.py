"""Models from elsewhere, and the task for other tools."""

import json
from collections import Counter, defaultdict

import numpy as np
import polars as pl
import pytest

from tests.routers.outside import AnswerCounter, Peeker, Unseeded
from whoknows.api.research.evaluating import evaluate, export_task
from whoknows.data.posts import Answer, Question
from whoknows.data.times import utc
from whoknows.errors import WhoknowsError
from whoknows.evaluation.tuning import tuned

WINDOW = {"start": "2024-10-01", "until": "2024-12-01"}


@pytest.fixture
def figures(workspace, caplog):
    caplog.set_level("INFO", "whoknows")

    def by_model(models, **options):
        table = evaluate(models, **WINDOW, workspace=workspace.path, **options)
        return {row["model"]: row for row in table.to_dicts()}

    return by_model


def lists_in(path):
    lists = defaultdict(list)
    for question, _, person, *_ in map(str.split, path.read_text().splitlines()):
        lists[question].append(person)
    return lists


def test_outside_routers_run_under_their_own_names_and_none_is_lost(figures):
    found = figures([AnswerCounter, AnswerCounter(-1), "recent", "recent:half_life_days=0.05"])
    assert list(found) == [
        "AnswerCounter",
        "AnswerCounter#2",
        "recent",
        "recent:half_life_days=0.05",
    ]
    assert found["AnswerCounter"]["mrr"] > 0.07 > 0.02 > found["AnswerCounter#2"]["mrr"]
    assert "AnswerCounter#2" in found["AnswerCounter"]["beats"]
    assert found["recent"]["mrr"] > found["recent:half_life_days=0.05"]["mrr"]


def test_a_router_that_uses_the_future_is_found_out(figures, caplog):
    found = figures({"fair": AnswerCounter(), "peeker": Peeker(), "unseeded": Unseeded()})
    assert [row["saw_future"] for row in found.values()] == [False, True, None]
    assert "peeker uses the future" in caplog.text
    assert "unseeded ranks the same history differently" in caplog.text


def test_an_instance_tuned_on_the_window_is_tuned_again(figures, timeline, caplog):
    figures(tuned("recent", timeline))
    assert "tuned again" in caplog.text


def test_the_refit_option_reaches_the_routers_that_have_no_period_of_their_own(figures):
    usual = figures("zscore,zscore:refit=week,recent")
    weekly = figures("zscore,zscore:refit=month,recent", refit="week")
    assert weekly["zscore"]["mrr"] == usual["zscore:refit=week"]["mrr"] != usual["zscore"]["mrr"]
    assert weekly["zscore:refit=month"]["mrr"] == usual["zscore"]["mrr"]
    assert weekly["recent"]["mrr"] == usual["recent"]["mrr"]


@pytest.mark.parametrize("options", [{}, {"truth": "specialist"}, {"protocol": "paper"}])
def test_a_run_file_scores_as_its_router_however_it_was_saved(figures, tmp_path, options):
    own = figures("indegree", runs=tmp_path, **options)["indegree"]
    lines = (tmp_path / "indegree.trec").read_text().replace(" ", " \t").splitlines()
    (tmp_path / "my run.trec").write_text("\r\n".join([*reversed(lines), ""]), "utf-8-sig")
    assert figures(f"{tmp_path}/my run.trec", **options) == {"my run": own | {"model": "my run"}}


def test_a_stranger_keeps_a_place_and_a_missing_list_scores_nothing(
    figures, workspace, tmp_path, caplog
):
    export_task(tmp_path / "task", **WINDOW, workspace=workspace.path)
    truth = lists_in(tmp_path / "task" / "qrels.txt")
    question, (winner,) = next(iter(truth.items()))
    run = tmp_path / "mine.trec"
    run.write_text(f"{question} Q0 {winner} 0 1 m\n{question} Q0 stranger 0 2 m\n")
    assert figures([run])["mine"]["mrr"] == pytest.approx(0.5 / len(truth))
    assert f"no list for {len(truth) - 1} scored questions" in caplog.text
    assert "such as 'stranger'" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ranks no question that was asked from 2024-10-01"),
        ("q Q0 a 1 2.0 m\n\nq,Q0,b,2,1.0,m\n", "Line 3 of .* does not read"),
        ("q 0 a 1\n", "Line 1 of .* does not read"),
        ("q Q0 a 1 nan m\n", "Line 1 of .* does not read"),
        ("q Q0 a 1 2 m\nq Q0 a 2 1 m\n", "Line 2 of .* lists a twice"),
    ],
)
def test_a_bad_run_file_names_its_fault(figures, tmp_path, text, message):
    (tmp_path / "mine.trec").write_text(text)
    with pytest.raises(WhoknowsError, match=message):
        figures([tmp_path / "mine.trec"])


def test_a_run_file_is_never_overwritten(figures, tmp_path):
    (tmp_path / "recent.trec").write_text("mine")
    with pytest.raises(WhoknowsError, match="is an input"):
        figures({"recent": "recent", "mine": tmp_path / "recent.trec"}, runs=tmp_path)


@pytest.mark.parametrize("truth", ["accepted", "specialist"])
def test_the_exported_qrels_and_runs_give_the_same_figures(figures, workspace, tmp_path, truth):
    folder = tmp_path / "task"
    task = export_task(folder, models="recent", **WINDOW, truth=truth, workspace=workspace.path)
    right, run = lists_in(folder / "qrels.txt"), lists_in(folder / "runs" / "recent.trec")
    ranks = [
        next((n for n, person in enumerate(run[question], 1) if person in people), np.inf)
        for question, people in right.items()
    ]
    own = figures("recent", truth=truth)["recent"]
    assert own["mrr"] == pytest.approx(np.mean(1 / np.array(ranks)))
    assert own["questions"] == task["scored"] == len(right)
    assert task == json.loads((folder / "task.json").read_text())
    candidates = set(pl.read_ndjson(folder / "candidates.jsonl")["id"])
    assert {person for people in run.values() for person in people} <= candidates


def test_the_exported_history_shows_at_each_time_what_a_router_is_shown(
    workspace, timeline, tmp_path
):
    export_task(folder := tmp_path / "task", **WINDOW, workspace=workspace.path)
    cut = utc("2024-10-20T12:00")
    past = timeline.before(int(cut.timestamp() * 1e6))
    whole = {path.stem: pl.read_parquet(path) for path in (folder / "history").iterdir()}
    seen = {name: table.filter(pl.col("visible_at") < cut) for name, table in whole.items()}
    assert seen["questions"]["id"].to_list() == past.question_ids.series().to_list()
    assert set(seen["answers"]["id"]) == set(past.history.answers.collect()["id"])
    assert Counter(seen["votes"]["value"]) == Counter(past.vote_value.tolist())
    marks = past.history.questions.select("id", "accepted_id").drop_nulls().collect()
    assert set(seen["marks"].drop("visible_at").rows()) == set(marks.rows())
    columns = {*pl.read_ndjson(folder / "questions.jsonl").columns}
    columns |= {column for table in whole.values() for column in table.columns}
    assert not columns & {"accepted_id", "score", "closed", "assignees"}


def test_an_export_holds_no_restricted_text_and_spares_other_files(workspace, tmp_path):
    at = "2024-10-05"
    workspace.put(
        [
            Question(id="s", created_at=at, title="Axolotl", tags=["axolotl"], visibility="staff"),
            Answer(id="s1", question_id="s", author="1", created_at=at, body="Axolotl"),
        ]
    )
    export_task(folder := tmp_path / "task", **WINDOW, workspace=workspace.path)
    tables = [pl.read_parquet(path).write_ndjson() for path in (folder / "history").iterdir()]
    assert "axolotl" not in "".join([*tables, (folder / "questions.jsonl").read_text()]).lower()
    with pytest.raises(WhoknowsError, match="holds other files"):
        export_task(tmp_path, **WINDOW, workspace=workspace.path)


def test_a_second_export_drops_only_the_runs_of_the_first(workspace, tmp_path):
    export_task(folder := tmp_path / "task", models="recent", **WINDOW, workspace=workspace.path)
    (folder / "runs" / "mine.trec").touch()
    export_task(folder, models="zscore", truth="any", **WINDOW, workspace=workspace.path)
    assert {path.stem for path in (folder / "runs").iterdir()} == {"mine", "zscore"}

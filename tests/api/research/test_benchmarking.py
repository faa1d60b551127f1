from dataclasses import replace

import polars as pl
import pytest

from whoknows.api.research.benchmarking import benchmark
from whoknows.api.research.evaluating import evaluate
from whoknows.errors import WhoknowsError
from whoknows.evaluation.benchmarks import BENCHMARKS, Benchmark, fingerprint

TOY = Benchmark("toy", "example.org/toy", "2024-10-01", "2024-12-01", ("accepted", "specialist"))


def test_a_benchmark_gives_evaluates_figures_for_each_truth(history, workspace, monkeypatch):
    monkeypatch.setitem(BENCHMARKS, "toy", TOY)
    result = benchmark("Toy", history, models="recent")
    for truth in TOY.truths:
        window = {"start": TOY.start, "until": TOY.until, "workspace": workspace.path}
        assert result.tables[truth].equals(evaluate("recent", truth=truth, **window))
    assert result.fingerprint == fingerprint(TOY.trials(history))
    assert {"python", "whoknows", "numpy"} <= set(result.versions)


def test_the_fingerprint_changes_with_what_matters_and_nothing_else(history):
    def of(**tables):
        return fingerprint(TOY.trials(replace(history, **tables)))

    def retitled(rows):
        return history.questions.with_columns(
            pl.when(rows).then(pl.lit("x")).otherwise("title").alias("title")
        )

    late = pl.col("created_at").dt.date() >= pl.date(2024, 12, 1)
    assert of() == of(answers=history.answers.reverse()) == of(questions=retitled(late))
    assert len({of(), of(questions=retitled(~late)), of(answers=history.answers.slice(1))}) == 3


def test_an_archive_is_found_by_its_whole_name(tmp_path):
    (tmp_path / "sites").mkdir()
    for name in ("aircraft.csv", "sites/ai.parquet"):
        (tmp_path / name).touch()
    assert BENCHMARKS["ai"].find_in(tmp_path).name == "ai.parquet"
    with pytest.raises(WhoknowsError, match=r"get it from math\.stackexchange\.com"):
        BENCHMARKS["math"].find_in(tmp_path)


def test_the_command_lists_them_and_says_where_an_archive_is(whoknows):
    assert whoknows("benchmark", "--json").json[0]["from"] == "2017-07-01"
    assert "github.com/tidev/jira-archive" in whoknows("benchmark", "titanium").err
    assert "choose from physics" in whoknows("benchmark", "physic").err

import subprocess
import sys

import polars as pl
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Person


def test_route_prints_one_json_value(whoknows, workspace):
    outcome = whoknows(
        "route", "-w", workspace.path, "--title", "Slow", "--tags", "postgre", "-k", 2, "--json"
    )
    assert [set(p) >= {"id", "name", "score", "reasons"} for p in outcome.json["people"]] == [
        True
    ] * 2
    assert "Did you mean 'postgres'" in outcome.err


def test_a_name_cannot_move_the_cursor(whoknows, workspace):
    arguments = "route", "-w", workspace.path, "--tags", "sql"
    best = whoknows(*arguments, "--json").json["people"][0]["id"]
    workspace.put([Person(id=best, name="[red]Eve\x1b[2J")])
    assert "[red]Eve [2J" in whoknows(*arguments).out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["route"], "--title"),
        (["route", "--title", "x", "-k", "0"], "k must be"),
        (["route", "--title", "x", "--at", "soon"], "is not a time"),
        (["route", "--title", "x", "--model", "best"], "no router"),
        (["route", "--colour"], "No such option"),
        (["route-many", "absent.csv"], "absent.csv"),
        (["experts"], "tags or a topic"),
    ],
)
def test_a_mistake_is_one_line(whoknows, workspace, arguments, cause):
    outcome = whoknows(*arguments, "-w", workspace.path)
    assert (outcome.status > 0, outcome.out, outcome.err.count("\n")) == (True, "", 1)
    assert cause in outcome.err


def test_a_batch_file_keeps_formulas_as_text(whoknows, workspace, tmp_path):
    (tmp_path / "new.csv").write_text("Id;Title;Tags\n=1+1;Slow joins;sql\n")
    whoknows(
        "route-many", tmp_path / "new.csv", "--out", tmp_path / "out.csv", "-w", workspace.path
    )
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert (len(lines), lines[1][:8]) == (6, "'=1+1,1,")


def test_experts_lead_to_a_feed(whoknows, workspace):
    expert = whoknows("experts", "--tags", "sql", "-w", workspace.path, "--json").json["people"][0]
    assert expert["name"] in whoknows("experts", "--tags", "sql", "-w", workspace.path).out
    assert "?" in whoknows("feed", expert["id"], "-w", workspace.path).out


def test_tuned_weights_are_kept_and_never_backtested_on_their_own_data(
    whoknows, workspace, history
):
    # This community answers by a weekday rota, which the shipped weights know only in part.
    asked = history.questions.select(question_id="id", weekday=pl.col("created_at").dt.weekday())
    rota = history.answers.join(asked, on="question_id").with_columns(
        author=pl.format("day{}", "weekday")
    )
    with workspace.staging():
        workspace.publish(History.of(history.questions, rota))
    route = "route", "-w", workspace.path, "--tags", "sql", "--json"
    before = whoknows(*route).json
    trained = whoknows("train", "-w", workspace.path, "--json").json
    assert trained["kept"]
    assert trained["details"]["tuned_mrr"] > trained["details"]["shipped_mrr"]
    assert whoknows(*route).json != before
    outcome = whoknows("evaluate", "-w", workspace.path, "--models", "live", "--from", "2024-11-01")
    assert "tuned again on earlier" in outcome.err


def test_a_trained_batch_router_is_used(whoknows, workspace):
    assert whoknows("train", "--model", "recent", "-w", workspace.path, "--json").json["kept"]
    routed = whoknows("route", "--model", "recent", "--title", "x", "-w", workspace.path, "--json")
    assert all(person["name"] for person in routed.json["people"])


def test_the_demo_can_be_repeated_and_spares_a_real_workspace(whoknows, workspace, tmp_path):
    backtest = whoknows("demo", "-w", tmp_path / "demo", "--json").json["backtest"]
    assert backtest["live"]["mrr"] > backtest["tcte-qr"]["mrr"]
    assert "synthetic" in whoknows("demo", "-w", tmp_path / "demo").out
    workspace.database.set("site", "real.example")
    assert "real community" in whoknows("demo", "-w", workspace.path).err


def test_help_imports_nothing_heavy():
    check = (
        "import sys, whoknows.cli.main; print({'numpy', 'polars', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"

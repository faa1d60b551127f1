from collections import defaultdict

import polars as pl
import pytest

from whoknows.api.research.evaluating import evaluate
from whoknows.data.times import micros, utc
from whoknows.evaluation.tuning import tuned
from whoknows.routers.registry import create_router

WINDOW = ("--from", "2024-10-01", "--until", "2024-12-01")


@pytest.fixture
def command(whoknows, workspace):
    return lambda *arguments: whoknows("evaluate", "-w", workspace.path, *arguments)


def test_the_figures_are_those_of_the_run_files(command, history, tmp_path):
    found = command("--models", "recent, TCTE-QR", *WINDOW, "--runs", tmp_path, "--json").json
    asked = history.questions.filter(
        pl.col("created_at").is_between(utc(WINDOW[1]), utc(WINDOW[3]), "left")
    ).collect()
    winners = asked.join(
        history.answers.select(accepted_id="id", winner="author").collect(), on="accepted_id"
    ).filter(pl.col("winner") != pl.col("author"))
    assert list(found) == ["recent", "tcte-qr"]
    for model, figures in found.items():
        lists = defaultdict(dict)
        for line in (tmp_path / f"{model}.trec").read_text().splitlines():
            question, _, person, rank, _, _ = line.split()
            lists[question][person] = int(rank)
        assert set(lists) == set(asked["id"])
        ranks = [lists[q].get(p, float("inf")) for q, p in winners.select("id", "winner").rows()]
        assert figures["questions"] == len(ranks)
        assert figures["mrr"] == pytest.approx(sum(1 / rank for rank in ranks) / len(ranks))
        for k in (1, 5, 10):
            assert figures[f"p@{k}"] == pytest.approx(sum(r <= k for r in ranks) / len(ranks))


def test_with_no_dates_it_says_which_it_chose(command):
    outcome = command("--models", "recent,random")
    assert "until 2025-01-01" in outcome.err
    assert "Wilcoxon" in outcome.out


def test_the_paper_protocol_says_what_it_keeps(command):
    live, paper, short = (
        command("--models", "indegree", *WINDOW, "--json", *more)
        for more in ([], ["--protocol", "paper"], ["--protocol=paper", "--train-from=2024-08-01"])
    )
    counts = [each.json["indegree"]["questions"] for each in (live, paper, short)]
    assert counts[0] > counts[1] > counts[2]
    assert f"keeps {counts[1] / counts[0]:.0%}" in paper.err


def test_saved_settings_are_used(workspace, timeline):
    def mrr():
        return evaluate("recent", start="2024-10-01", workspace=workspace.path)["mrr"].item()

    default = mrr()
    create_router("recent", half_life_days=0.05).fit(timeline).save(
        workspace.model_folder("recent")
    )
    assert mrr() < default


@pytest.mark.parametrize(("trained_until", "again"), [("2024-10-01", False), ("2024-10-02", True)])
def test_a_model_tuned_on_the_window_is_tuned_again(
    command, workspace, timeline, trained_until, again
):
    tuned("recent", timeline.before(micros(trained_until))).save(workspace.model_folder("recent"))
    outcome = command("--models", "recent", *WINDOW)
    assert (outcome.status, "tuned again" in outcome.err) == (0, again)


def test_runs_are_written_for_questions_that_have_no_labels_yet(
    command, workspace, history, tmp_path
):
    with workspace.staging():
        workspace.publish(history.of(history.questions.drop("accepted_id"), history.answers))
    options = ("--truth=accepted", "--runs", tmp_path, "--json")
    found = command("--models", "recent", *WINDOW, *options).json
    assert (found["recent"]["questions"], found["recent"]["mrr"]) == (0, None)
    assert (tmp_path / "recent.trec").stat().st_size
    assert "try --truth any" in command("--models", "recent", *WINDOW, "--truth=accepted").err


@pytest.mark.parametrize("window", [WINDOW, ()])
def test_where_nothing_is_marked_any_reply_counts(command, workspace, history, window):
    with workspace.staging():
        workspace.publish(history.of(history.questions.drop("accepted_id"), history.answers))
    usual, asked = (
        command("--models=recent", *window, "--json", *t) for t in ([], ["--truth=any"])
    )
    assert usual.json == asked.json
    assert ("any reply counts" in usual.err, "any reply counts" in asked.err) == (True, False)


def test_the_table_can_be_written_too(command, tmp_path):
    found = command("--models", "recent", *WINDOW, "--out", tmp_path / "table.csv", "--json").json
    assert pl.read_csv(tmp_path / "table.csv")["mrr"].item() == found["recent"]["mrr"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--models", "best"], "no router 'best'"),
        (["--models", "runs/mine.trec"], "no run file runs/mine.trec"),
        (["--refit", "hour"], "day, week, month"),
        (["--models", ","], "at least one"),
        (["--from", "last week"], "not a time"),
        (["--from", "2030-01-01"], "the history runs from"),
        (["--until", "2001-01-01"], "the history runs from"),
        ([*WINDOW, "--truth", "votes"], "accepted, any"),
        ([*WINDOW, "--train-from", "2024-11-01"], "Training must start before"),
        (["--out", "table.doc"], ".csv, .md, .tex"),
    ],
)
def test_a_mistake_ends_in_one_clear_line(command, arguments, message):
    outcome = command("--models", "recent", *arguments)
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err.splitlines()[-1]


def test_a_cluster_gives_the_same_figures(command):
    distributed = pytest.importorskip("distributed")
    arguments = ("--models", "tcte-qr,t-bger", *WINDOW, "--json")
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        remote = command(*arguments, "--cluster", cluster.scheduler_address).json
    assert remote == command(*arguments).json

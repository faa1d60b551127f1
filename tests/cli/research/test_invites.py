import numpy as np
import polars as pl
import pytest

from tests.responders.planted import held_out, planted
from whoknows.api import invites
from whoknows.evaluation.invitations import studies
from whoknows.metrics.ndcg import bytecup_score
from whoknows.metrics.pointwise import auc

LOG = planted()
TRAIN, TEST = held_out(LOG)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOG.rows.write_csv("all.csv")
    TRAIN.rows.write_csv("train.csv")
    TEST.write_csv("pairs.csv")
    LOG.questions.write_parquet("questions.parquet")


def test_predict_keeps_the_order_ignores_given_labels_and_agrees_with_evaluate(whoknows):
    options = ("--set", "iterations=20", "--model", "asvd-bi", "--no-cache", "--json")
    run = whoknows("invites", "predict", "train.csv", "pairs.csv", "--out", "a/b.csv", *options)
    assert run.json["pairs"] == len(TEST)
    written = pl.read_csv("a/b.csv", schema_overrides={"qid": pl.String, "uid": pl.String})
    assert written.columns == ["qid", "uid", "label"]
    assert written.select("qid", "uid").rows() == TEST.select("question", "person").rows()

    lies = TEST.with_columns(label=1 - pl.col("label")).to_pandas()
    again = invites.predict_invitations(TRAIN.rows, lies, settings={"iterations": 20})
    np.testing.assert_allclose(again["label"], written["label"])

    figures = whoknows("invites", "evaluate", "all.csv", *options).json["asvd-bi"]
    assert figures["bytecup"] == bytecup_score(TEST["question"], TEST["label"], written["label"])


def test_an_ensemble_from_a_toml_file_is_saved_and_used(whoknows, tmp_path):
    (tmp_path / "mine.toml").write_text(
        'model = "stack"\nfolds = 2\nmembers = ["tag-rate", { model = "svd", factors = 2 }]\n'
    )
    side = ("--questions", "questions.parquet")
    assert not whoknows(
        "invites", "train", "train.csv", "--model", "mine.toml", "--out", "m", *side
    ).status
    assert not whoknows("invites", "predict", "m", "pairs.csv", "--out", "out.csv").status
    assert auc(TEST["label"], pl.read_csv("out.csv")["label"]) > 0.8


def test_evaluate_compares_over_folds_and_writes_the_table(whoknows, tmp_path):
    options = ("--models", "random, svd", "--split", "pair", "--folds", 3, "-k", 3, "--out", "t.md")
    figures = whoknows("invites", "evaluate", "all.csv", *options, "--json").json
    assert figures["svd"]["ndcg@3"] > figures["random"]["ndcg@3"] + 0.2
    assert figures["random"]["p_value"] < 0.001
    assert f"| svd | {figures['svd']['bytecup']:.4f} |" in (tmp_path / "t.md").read_text()


def test_curves_and_ablation(whoknows, tmp_path):
    run = whoknows("invites", "curves", "all.csv", "--models", "svd", "--out", "c.svg", "--json")
    assert run.json[-1]["train"] > run.json[0]["train"]
    assert "Held out" in (tmp_path / "c.svg").read_text()
    effects = whoknows("invites", "ablate", "all.csv", "--model", "svd", "--json").json
    assert (effects["person"]["switched"], effects["implicit_people"]["switched"]) == ("off", "on")
    assert effects["person"]["effect"] > 0.05
    assert "upvotes" not in effects


def test_survey_writes_figure_3_and_table_vi(whoknows, tmp_path, monkeypatch):
    some = {name: studies.RESPONDERS[name] for name in ("svd", "match-srnn", "team-4")}
    monkeypatch.setattr(studies, "RESPONDERS", some)
    run = whoknows("invites", "survey", "all.csv", "--out", "survey", "--json")
    assert {name: row["survey"] for name, row in run.json.items()} == {
        "svd": 0.398,
        "team-4": 0.49231,
    }
    assert "Leaving out match-srnn" in run.err
    assert "svd" in (tmp_path / "survey/figure-3.svg").read_text()
    assert "team-4" in (tmp_path / "survey/table-vi.md").read_text()


def test_libfm_files_with_groups(whoknows, tmp_path):
    for name, rows in (("train", TRAIN.rows), ("test", TEST)):
        lines = [f"{2 * y - 1} {q}:1 {60 + int(p)}:1\n" for q, p, y in rows.rows()]
        (tmp_path / name).write_text("".join(lines))
    (tmp_path / "meta").write_text("0\n" * 60 + "1\n" * 70)
    options = ("--groups", "meta", "--set", "iterations=60", "--out", "out")
    assert not whoknows("invites", "libfm", "train", "test", *options).status
    assert auc(TEST["label"], np.loadtxt("out")) > 0.8


def test_an_id_that_is_a_formula_is_written_as_text(whoknows, tmp_path):
    (tmp_path / "odd.csv").write_text("qid,uid\n=SUM(A1),-1\n1,@ada\n")
    whoknows("invites", "predict", "train.csv", "odd.csv", "--model", "tag-rate", "--out", "o.csv")
    assert pl.read_csv("o.csv").select("qid", "uid").rows() == [("'=SUM(A1)", "-1"), ("1", "@ada")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("predict", "train.csv", "pairs.csv", "--out", "pairs.csv"), "would be overwritten"),
        (("predict", "missing.csv", "pairs.csv", "--out", "o.csv"), "missing.csv"),
        (("evaluate", "all.csv", "--models", "svd,svdd"), "No responder is called 'svdd'"),
        (("train", "train.csv", "--out", "."), "holds other files"),
        (("evaluate", "all.csv", "--set", "factors"), "NAME=VALUE"),
        (("curves", "all.csv", "--models", "logistic"), "no learning curve"),
        (("ablate", "all.csv", "--model", "random"), "no features"),
    ],
)
def test_a_mistake_is_one_line(whoknows, arguments, message):
    run = whoknows("invites", *arguments)
    assert (run.status, run.out, run.err.count("\n")) == (1, "", 1)
    assert message in run.err


def test_an_encoding_can_be_named(whoknows, tmp_path):
    log, out = tmp_path / "log.csv", tmp_path / "out.csv"
    log.write_text("qid,uid,label\n1,Łucja,1\n1,Ann,0\n", "cp1250")
    command = ("invites", "predict", log, log, "--model=tag-rate", "--no-cache", "--out", out)
    assert whoknows(*command, "--encoding=cp1252").status == 0
    assert "£ucja" in out.read_text("utf-8")
    assert whoknows(*command, "--encoding=cp1250").status == 0
    assert "Łucja" in out.read_text("utf-8")

"""The files that the `invites` commands write."""

from pathlib import Path

import polars as pl

from whoknows.evaluation.invitations.published import FINAL_SCORES
from whoknows.report import tables
from whoknows.store import layout


def check_output(out: Path, *inputs: Path | None) -> None:
    """Refuse, before any training, a file that must not be written, and make its folder."""
    layout.check_output(out, *inputs)
    out.parent.mkdir(parents=True, exist_ok=True)


def check_table_output(out: Path | None, *inputs: Path | None, chart: bool = False) -> None:
    """Like `check_output`, for a table or perhaps a chart."""
    if out is not None:
        if not (chart and _is_chart(out)):
            tables.check_format(out)
        check_output(out, *inputs)


def write_predictions(table: pl.DataFrame, out: Path) -> None:
    """Write `qid,uid,label`. An id that a spreadsheet would run as a formula gets a quote first."""
    ids = pl.col("qid", "uid")
    # Ids such as -1 or @ada must survive, to be joined on, and with no bracket or operator in
    # them they cannot call anything.
    formula = ids.str.contains(r"^[=+\-@\t\r]") & ~ids.str.contains(r"^[+\-@][\w.\-]*$")
    table.with_columns(pl.when(formula).then(ids.str.replace("^", "'")).otherwise(ids)).write_csv(
        out
    )


def write_figures(table: pl.DataFrame, out: Path | None) -> None:
    """Write a table of figures, if there is somewhere to write it."""
    if out is None:
        return
    if out.suffix.lower() != ".csv":
        # Responders differ in the fourth decimal, which the usual tables leave out.
        table = table.with_columns(pl.col(pl.Float64).cast(pl.Decimal(scale=4)))
    tables.write_table(table.rename({"p_value": "p"}, strict=False), out)


def write_curves(table: pl.DataFrame, out: Path | None) -> None:
    """Write learning curves as a chart or as a table."""
    if out is not None and _is_chart(out):
        from whoknows.report.invitations import learning_curves

        _write_chart(learning_curves(table), out)
    else:
        write_figures(table, out)


def write_survey(table: pl.DataFrame, folder: Path | None) -> None:
    """Write every figure, the single models' chart, and the teams' table."""
    if folder is None:
        return
    from whoknows.report.invitations import model_scores

    write_figures(table, folder / "models.csv")
    _write_chart(model_scores(table.filter(~pl.col("ensemble"))), folder / "figure-3.svg")
    teams = table.filter(pl.col("model").is_in([*FINAL_SCORES, "ensemble"]))
    behind = {
        f"{c}_against_first": pl.col(c) / pl.col(c).first() - 1 for c in ("bytecup", "survey")
    }
    write_figures(teams.select("model", "bytecup", "survey", **behind), folder / "table-vi.md")


def _is_chart(path: Path) -> bool:
    return path.suffix.lower() == ".svg"


def _write_chart(svg: str, out: Path) -> None:
    # A file is seen on whatever background the viewer has, so it brings its own.
    out.write_text(str(svg).replace("<svg", '<svg style="background: white"', 1), encoding="utf-8")

import polars as pl

from whoknows.report.tables import to_csv, to_latex, to_markdown

TABLE = pl.DataFrame(
    {
        "model": ["a|b_c", "=1+1 & 50%"],
        "mrr": [0.25, 0.0002],
        "ece@5": [None, None],
        "mrr_low": [0.2, 0.0],
        "mrr_high": [0.3, 0.001],
        "beats": [["=1+1 & 50%"], []],
    }
)


def test_markdown_has_marks_and_escapes():
    assert to_markdown(TABLE).splitlines()[:4] == [
        "|  | model | mrr | 95% interval |",
        "| --- | --- | --: | --- |",
        r"| a | a\|b\_c | 0.250<sup>b</sup> | 0.200 to 0.300 |",
        r"| b | =1+1 \& 50% | 0.0002 | 0.000 to 0.001 |",
    ]


def test_latex_has_marks_and_escapes():
    lines = to_latex(TABLE).splitlines()
    assert lines[0] == r"\begin{tabular}{llrl}"
    assert lines[4] == r"a & a\textbar{}b\_c & 0.250$^{b}$ & 0.200 to 0.300 \\"
    assert lines[5].startswith(r"b & =1+1 \& 50\% &")


def test_csv_keeps_every_figure_and_starts_no_formula():
    read = pl.read_csv(to_csv(TABLE).encode())
    assert read.columns == TABLE.columns
    assert read["mrr"].to_list() == [0.25, 0.0002]
    assert read["model"][1] == read["beats"][0] == "'=1+1 & 50%"

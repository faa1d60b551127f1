"""Comparison tables as CSV, Markdown and LaTeX, with significance marks."""

import re
from pathlib import Path
from string import ascii_lowercase

import polars as pl

from whoknows.errors import WhoknowsError

SUFFIXES = (".csv", ".md", ".tex")
MARKS_NOTE = (
    "Letters after an MRR name the rows that it beats (paired Wilcoxon test, p below 0.01)."
)

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}

Cell = tuple[str, str]  # the text, and its significance marks


def check_format(path: Path) -> None:
    """Refuse, before any long work, a file that could not be written."""
    if path.suffix.lower() not in SUFFIXES:
        raise WhoknowsError(f"Cannot write a table to {path}: use {', '.join(SUFFIXES)}.")


def write_table(table: pl.DataFrame, path: Path | str) -> None:
    """Write a table in the format that the file's suffix names. CSV keeps every column."""
    path = Path(path)
    check_format(path)
    render = {".csv": to_csv, ".md": to_markdown, ".tex": to_latex}[path.suffix.lower()]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(render(table), encoding="utf-8")


def to_csv(table: pl.DataFrame) -> str:
    """Every figure in full. Text that a spreadsheet would run as a formula gets a quote first."""
    flat = table.with_columns(pl.col(pl.List(pl.String)).list.join("; "))
    return flat.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1")).write_csv()


def to_markdown(table: pl.DataFrame) -> str:
    """A GitHub-flavoured table."""
    header, rows = cells(table)

    def write(text: str, marks: str = "") -> str:
        escaped = re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))
        return escaped + (f"<sup>{marks}</sup>" if marks else "")

    rule = ["--:" if numeric else "---" for numeric in right_aligned(table, header)]
    lines = [[write(name) for name in header], rule, *([write(*c) for c in row] for row in rows)]
    note = f"\n{MARKS_NOTE}\n" if "beats" in table.columns else ""
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + note


def to_latex(table: pl.DataFrame) -> str:
    """A tabular environment that needs the booktabs package."""
    header, rows = cells(table)

    def line(row: list[Cell]) -> str:
        escaped = ((" ".join(text.split()).translate(str.maketrans(_LATEX)), m) for text, m in row)
        return " & ".join(text + (f"$^{{{m}}}$" if m else "") for text, m in escaped) + r" \\"

    columns = "".join("r" if numeric else "l" for numeric in right_aligned(table, header))
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line([(name, "") for name in header])]
    lines += [r"\midrule", *map(line, rows), r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines + [f"% {MARKS_NOTE}"] * ("beats" in table.columns)) + "\n"


def cells(table: pl.DataFrame) -> tuple[list[str], list[list[Cell]]]:
    """The header and rows for reading: no empty columns, and only the MRR's interval."""
    header = [
        name
        for name in table.columns
        if name not in ("beats", "p_value")
        and not name.endswith(("_low", "_high"))
        and (table.is_empty() or table[name].null_count() < len(table))
    ]
    letters = (
        dict(zip(table.to_series(), ascii_lowercase, strict=False)) if "beats" in table else {}
    )
    rows = []
    for record in table.iter_rows(named=True):
        marks = "".join(letters[name] for name in record.get("beats") or ())
        row = [(_text(record[name]), marks if name == "mrr" else "") for name in header]
        if "mrr_low" in record:
            interval = f"{record['mrr_low']:.3f} to {record['mrr_high']:.3f}"
            row.insert(header.index("mrr") + 1, (interval, ""))
        rows.append([(letters[record[table.columns[0]]], ""), *row] if letters else row)
    if "mrr_low" in table:
        header.insert(header.index("mrr") + 1, "95% interval")
    return ["", *header] if letters else header, rows


def right_aligned(table: pl.DataFrame, header: list[str]) -> list[bool]:
    """Which of the header's columns hold numbers."""
    return [name in table and table[name].dtype.is_numeric() for name in header]


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.3f}" if value == 0 or abs(value) >= 0.001 else f"{value:.1g}"
        case list():
            return ", ".join(map(_text, value))
        case _:
            return str(value)

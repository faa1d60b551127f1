"""The files of the ByteCup 2016 contest, as published."""

from pathlib import Path

import polars as pl

from whoknows.data.columns import id_column
from whoknows.data.invitations import PAIR, TOKEN_COLUMNS, Invitations
from whoknows.errors import WhoknowsError
from whoknows.sources.io.tabular import read_lines
from whoknows.sources.tables.columns import clean_flags, clean_numbers, located

INVITATIONS = "invited_info_train.txt"
_QUESTION_FIELDS = ("question", *TOKEN_COLUMNS, "upvotes", "answers", "top_answers")
_PAIR_LISTS = ("validate_nolabel.txt", "test_nolabel.txt")


def read_bytecup(folder: Path) -> Invitations:
    """Read a contest folder. Only the invitations are needed; pair lists become unlabelled."""
    lists = [_read_pair_list(folder / name) for name in _PAIR_LISTS if (folder / name).exists()]
    rows = read_fields(folder / INVITATIONS, (*PAIR, "label"))
    with located(folder / INVITATIONS):
        rows = rows.with_columns(clean_flags(rows["label"]))
    return Invitations.build(
        rows,
        _read_side(folder / "question_info.txt", _QUESTION_FIELDS),
        _read_side(folder / "user_info.txt", ("person", *TOKEN_COLUMNS)),
        pl.concat(lists) if lists else None,
    )


def _read_pair_list(path: Path) -> pl.DataFrame:
    return read_fields(path, PAIR).filter(pl.col("question") != "qid")


def read_fields(path: Path, columns: tuple[str, ...]) -> pl.DataFrame:
    """Read the first fields of each line, as the contest wrote them: no header and no quoting."""
    lines = read_lines(path)
    fields = lines.str.split("\t" if lines.str.contains("\t").any() else ",")
    filled = lines.str.strip_chars() != ""
    short = filled & (fields.list.len() < len(columns))
    if short.any():
        raise WhoknowsError(
            f"Line {short.arg_true()[0] + 1} of {path} should have {len(columns)} fields "
            f"separated by tabs or commas: {', '.join(columns)}."
        )
    fields = fields.filter(filled)
    cells = (fields.list.get(place).str.strip_chars() for place in range(len(columns)))
    rows = pl.DataFrame(dict(zip(columns, cells, strict=True)))
    return rows.with_columns(id_column(rows[role]) for role in PAIR if role in columns)


def _read_side(path: Path, columns: tuple[str, ...]) -> pl.DataFrame | None:
    if not path.exists():
        return None
    side = read_fields(path, columns)
    with located(path):
        numbers = [clean_numbers(side[name]) for name in columns[1 + len(TOKEN_COLUMNS) :]]
    return side.with_columns(pl.col(TOKEN_COLUMNS).str.extract_all("[^/]+"), *numbers)

"""The files of the ByteCup 2016 contest, as published."""

from pathlib import Path

import polars as pl

from whoknows.data.invitations import TOKEN_COLUMNS, Invitations
from whoknows.errors import WhoknowsError

INVITATIONS = "invited_info_train.txt"
_COLUMNS = {
    INVITATIONS: ("question", "person", "label"),
    "question_info.txt": ("question", *TOKEN_COLUMNS, "upvotes", "answers", "top_answers"),
    "user_info.txt": ("person", *TOKEN_COLUMNS),
}
_PAIR_LISTS = ("validate_nolabel.txt", "test_nolabel.txt")


def read_bytecup(folder: Path) -> Invitations:
    """Read a contest folder. Only the invitations are needed; pair lists become unlabelled."""
    rows, questions, people = (
        _read_fields(folder / name, columns, "\t") if (folder / name).exists() else None
        for name, columns in _COLUMNS.items()
    )
    if rows is None:
        raise WhoknowsError(f"{folder} has no {INVITATIONS}.")
    lists = [_read_pair_list(folder / name) for name in _PAIR_LISTS if (folder / name).exists()]
    return Invitations.build(
        rows, _typed(questions), _typed(people), pl.concat(lists) if lists else None
    )


def _read_pair_list(path: Path) -> pl.DataFrame:
    return _read_fields(path, ("question", "person"), ",").filter(pl.col("question") != "qid")


def _read_fields(path: Path, columns: tuple[str, ...], separator: str) -> pl.DataFrame:
    try:
        lines = pl.Series("line", path.read_text(encoding="utf-8-sig").splitlines(), pl.String)
    except (OSError, UnicodeError) as error:
        raise WhoknowsError(f"Cannot read {path}: {error}") from error
    fields = lines.str.split(separator)
    filled = lines.str.strip_chars() != ""
    short = filled & (fields.list.len() < len(columns))
    if short.any():
        raise WhoknowsError(
            f"Line {short.arg_true()[0] + 1} of {path} should have {len(columns)} fields "
            f"separated by {separator!r}: {', '.join(columns)}."
        )
    fields = fields.filter(filled)
    return pl.DataFrame(
        {name: fields.list.get(place).str.strip_chars() for place, name in enumerate(columns)}
    )


def _typed(side: pl.DataFrame | None) -> pl.DataFrame | None:
    if side is None:
        return None
    return side.with_columns(
        pl.col(TOKEN_COLUMNS).str.extract_all("[^/]+"),
        pl.exclude("question", "person", *TOKEN_COLUMNS).cast(pl.Float64, strict=False),
    )

"""MovieLens ratings as an invitation log: a film is a question, and its genres are its tags."""

from pathlib import Path

import polars as pl

from whoknows.data.invitations import Invitations
from whoknows.errors import WhoknowsError

#: The ratings file of each release, and what separates its fields.
RATINGS = {"ratings.csv": ",", "ratings.dat": "::", "u.data": "\t"}
_FILMS = {"ratings.csv": "movies.csv", "ratings.dat": "movies.dat"}


def read_movielens(path: Path) -> Invitations:
    """Read a ratings file, with the genres beside it. Each person's films form a ranked list."""
    separator = RATINGS[path.name]
    fields = _fields(path, separator)
    rows = fields.select(
        person=pl.col("fields").list.get(0),
        question=pl.col("fields").list.get(1, null_on_oob=True),
        label=pl.col("fields").list.get(2, null_on_oob=True),
        time=pl.col("fields").list.get(3, null_on_oob=True).cast(pl.Int64, strict=False),
    )
    films = None
    if path.name in _FILMS and path.with_name(_FILMS[path.name]).exists():
        # A title may hold the separator, but the id comes first and the genres last.
        films = _fields(path.with_name(_FILMS[path.name]), separator).select(
            question=pl.col("fields").list.first(),
            tags=pl.col("fields").list.last().str.extract_all("[^|]+"),
        )
    return Invitations.build(rows, films, ranked_for="person")


def _fields(path: Path, separator: str) -> pl.DataFrame:
    """Split the lines that follow any header. Titles vary in encoding, and are not used."""
    lines = pl.Series(path.read_text(encoding="latin-1").split("\n")).str.strip_chars(" ,\r")
    lines = lines.slice(1) if path.suffix == ".csv" else lines
    if (lines == "").all():
        raise WhoknowsError(f"{path} is empty.")
    return lines.filter(lines != "").str.split(separator).to_frame("fields")

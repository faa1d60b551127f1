"""An invitation log: who was asked to answer what, and whether they did."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import polars as pl
from numpy.typing import NDArray

from whoknows.data.columns import id_column, tag_column
from whoknows.errors import WhoknowsError

PAIR = ("question", "person")
#: Side-table columns that hold lists of strings. Every other column holds numbers.
TOKEN_COLUMNS = ("tags", "words", "characters")

Role = Literal["question", "person"]


@dataclass(frozen=True)
class Invitations:
    """Labelled invitations, with optional side tables. Make one with `Invitations.build`.

    Attributes:
        rows: `question`, `person`, `label` and perhaps `time`. A label is 1 for answered and 0
            for ignored; any other numbers are ratings. A pair may occur more than once.
        questions: `question`, then any of `tags`, `words`, `characters` and columns of numbers.
        people: `person`, and likewise.
        unlabelled: `question` and `person` of invitations whose outcome is not known.
        ranked_for: whose lists are ranked: each question's invitees, or each person's questions.
    """

    rows: pl.DataFrame
    questions: pl.DataFrame
    people: pl.DataFrame
    unlabelled: pl.DataFrame
    ranked_for: Role = "question"

    @classmethod
    def build(
        cls,
        rows: pl.DataFrame,
        questions: pl.DataFrame | None = None,
        people: pl.DataFrame | None = None,
        unlabelled: pl.DataFrame | None = None,
        ranked_for: Role = "question",
    ) -> "Invitations":
        """Check the tables, and bring ids, tags and labels into their one form."""
        _require_columns(rows, (*PAIR, "label"), "invitations")
        labels = rows["label"].cast(pl.Float64, strict=False)
        unusable = ~labels.is_finite().fill_null(False)
        if unusable.any():
            row = unusable.arg_true()[0]
            raise WhoknowsError(
                f"Invitation {row + 1} has the label {rows['label'][row]!r}; use 0, 1 or a rating."
            )
        time = [rows["time"]] if "time" in rows.columns else []
        return cls(
            as_pairs(rows).with_columns(labels, *time),
            as_side_table(questions, "question"),
            as_side_table(people, "person"),
            as_pairs(rows.clear() if unlabelled is None else unlabelled),
            ranked_for,
        )

    def __len__(self) -> int:
        return self.rows.height

    @property
    def binary(self) -> bool:
        """Whether the labels say answered or not, as opposed to being ratings."""
        return bool(self.rows["label"].is_in([0.0, 1.0]).all())

    def hold_out(self, held: NDArray[Any]) -> tuple["Invitations", pl.DataFrame]:
        """Split by a mask. The held rows stay in the first part as pairs without their labels."""
        mask = pl.Series(held)
        test = self.rows.filter(mask)
        unlabelled = pl.concat([self.unlabelled, test.select(PAIR)])
        return replace(self, rows=self.rows.filter(~mask), unlabelled=unlabelled), test

    def expecting(self, pairs: pl.DataFrame) -> "Invitations":
        """Add pairs that will be predicted to the unlabelled ones, unless they are all there."""
        pairs = as_pairs(pairs)
        if pairs.join(self.unlabelled, on=PAIR, how="anti").is_empty():
            return self
        return replace(self, unlabelled=pl.concat([self.unlabelled, pairs]))


def as_pairs(table: pl.DataFrame) -> pl.DataFrame:
    """Return the `question` and `person` columns as strings, refusing a missing id."""
    _require_columns(table, PAIR, "pairs")
    return pl.DataFrame([_ids(table, role) for role in PAIR])


def as_side_table(table: pl.DataFrame | None, role: Role) -> pl.DataFrame:
    """Return a table of questions or people with one row an id, and its usable columns."""
    if table is None:
        return pl.DataFrame(schema={role: pl.String})
    _require_columns(table, (role,), f"{role} table")
    columns = [_ids(table, role)]
    for column in table.drop(role):
        if column.name == "tags":
            columns.append(tag_column(column).alias("tags"))
        elif column.name in TOKEN_COLUMNS:
            columns.append(column.cast(pl.List(pl.String)).list.drop_nulls().fill_null([]))
        elif column.dtype.is_numeric() or column.dtype == pl.Boolean:
            numbers = column.cast(pl.Float64)
            columns.append(numbers.set(~numbers.is_finite().fill_null(False), None))
    side = pl.DataFrame(columns)
    if side[role].is_duplicated().any():
        side = side.unique(maintain_order=True)
        conflicting = side[role].filter(side[role].is_duplicated())
        if not conflicting.is_empty():
            raise WhoknowsError(f"The {role} table has two different rows for {conflicting[0]!r}.")
    return side


def _ids(table: pl.DataFrame, role: str) -> pl.Series:
    ids = id_column(table[role]).alias(role)
    if ids.has_nulls():
        raise WhoknowsError(f"Row {ids.is_null().arg_true()[0] + 1} has no {role}.")
    return ids


def _require_columns(table: pl.DataFrame, names: tuple[str, ...], what: str) -> None:
    for name in names:
        if name not in table.columns:
            found = ", ".join(table.columns) or "none"
            raise WhoknowsError(f"No {name!r} column in the {what}; the columns are: {found}.")

"""Hold-out and k-fold splits of an invitation log."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import polars as pl

from whoknows.data.invitations import PAIR, Invitations
from whoknows.errors import WhoknowsError
from whoknows.responders.data.entities import Array
from whoknows.responders.features.side import OUTCOMES

Unit = Literal["row", "pair", "question", "time"]

#: A hold-out is the last of this many folds.
_HOLD_OUT_FOLDS = 5


@dataclass(frozen=True)
class Split:
    """What a model may learn from, and the labelled rows that it is judged on."""

    train: Invitations
    test: pl.DataFrame


def split(
    invitations: Invitations, by: str = "row", folds: int | None = None, seed: int = 0
) -> list[Split]:
    """Return one hold-out of a fifth, or `folds` splits that each hold out a different part.

    By row, fold f is the rows whose position modulo the number of folds is f, so the hold-out is
    ByteCup's standard split. By pair or question, whole ones are dealt at random. Held-out pairs
    stay in the training log without their labels, except by time.
    """
    if by not in get_args(Unit):
        raise WhoknowsError(f"Cannot split by {by!r}: use {', '.join(get_args(Unit))}.")
    if folds is not None and not 2 <= folds <= len(invitations):
        raise WhoknowsError("The number of folds must be from 2 to the number of invitations.")
    if by == "time":
        splits = _by_time(invitations, folds)
    else:
        count = folds or _HOLD_OUT_FOLDS
        fold = _positions(invitations.rows, by, seed) % count
        parts = range(count) if folds else [count - 1]
        splits = [Split(*invitations.hold_out(fold == part)) for part in parts]
    if any(part.test.is_empty() or not len(part.train) for part in splits):
        raise WhoknowsError(f"There are too few invitations to split by {by}.")
    return splits


def _positions(rows: pl.DataFrame, by: str, seed: int) -> Array:
    if by == "row":
        return np.arange(len(rows))
    key = pl.struct(PAIR) if by == "pair" else pl.col("question")
    unit = rows.select(key.rank("dense") - 1).to_series().to_numpy()
    return np.random.default_rng(abs(seed)).permutation(int(unit.max()) + 1)[unit]


def _by_time(invitations: Invitations, folds: int | None) -> list[Split]:
    """Test each period on what came before it, and show nothing that is only known later.

    That rules out the unlabelled pairs, since a later invitation hints at how an earlier one
    went, and the questions' counts of votes and answers.
    """
    rows = invitations.rows
    if "time" not in rows.columns or rows["time"].has_nulls():
        raise WhoknowsError("To split by time, every invitation needs a value in a time column.")
    count = folds + 1 if folds else _HOLD_OUT_FOLDS
    # Rows with the same time share a period.
    period = (rows["time"].rank("min").cast(pl.Int64) - 1) * count // len(rows)
    past = replace(
        invitations,
        questions=invitations.questions.drop(OUTCOMES, strict=False),
        unlabelled=invitations.unlabelled.clear(),
    )
    return [
        Split(replace(past, rows=rows.filter(period < part)), rows.filter(period == part))
        for part in (range(1, count) if folds else [count - 1])
    ]

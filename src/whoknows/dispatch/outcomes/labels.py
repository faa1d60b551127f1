"""The ledger as tables: all of it for the operator, and its settled part for a responder."""

from collections.abc import Sequence

import polars as pl

from whoknows.data.history import TIME, History
from whoknows.data.invitations import Invitations
from whoknows.store.service.ledger import Invitation

_SCHEMA = pl.Schema(
    {
        "question": pl.String(),
        "person": pl.String(),
        "created_at": TIME,
        "state": pl.String(),
        "outcome": pl.String(),
        "basis": pl.String(),
        "digest": pl.Boolean(),
        "channel": pl.String(),
        "probability": pl.Float64(),
        "reasons": pl.List(pl.String),
        "sent_at": TIME,
        "answered_at": TIME,
        "attempts": pl.Int32(),
        "note": pl.String(),
    }
)


def ledger_frame(invitations: Sequence[Invitation], now: int) -> pl.DataFrame:
    """One row for each invitation, with its outcome at a time."""
    columns = {
        name: [one.outcome(now) if name == "outcome" else getattr(one, name) for one in invitations]
        for name in _SCHEMA
    }
    return pl.DataFrame(columns, schema=_SCHEMA)


def labelled(ledger: pl.DataFrame) -> pl.DataFrame:
    """The rows that were sent, oldest first. The label of a pending one is null."""
    outcome = pl.col("outcome")
    return (
        ledger.filter(outcome.is_not_null())
        .sort("sent_at", "question", "person")
        .select(
            "question",
            "person",
            label=pl.when(outcome != "pending").then(outcome == "answered").cast(pl.Int8),
            time="sent_at",
            probability="probability",
        )
    )


def as_invitations(rows: pl.DataFrame, history: History) -> Invitations:
    """Rows of `question`, `person`, `label` and `time` as any responder reads them.

    A row with no label is still pending. Each question comes with its tags and category.
    """
    category = pl.col("category").str.strip_chars().str.to_lowercase()
    labels = pl.concat_list("tags", category).list.drop_nulls().list.unique(maintain_order=True)
    tags = history.questions.select(question="id", tags=labels)
    questions = tags.join(rows.lazy().select("question"), on="question", how="semi")
    pending = rows.filter(pl.col("label").is_null())
    return Invitations.build(
        rows.drop_nulls("label"), questions.sort("question").collect(), unlabelled=pending
    )

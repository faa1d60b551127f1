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
    """The rows that say what a person did, oldest first. Unsent and pending ones say nothing."""
    return (
        ledger.filter(pl.col("outcome").is_in(["answered", "passed", "ignored"]))
        .sort("sent_at", "question", "person")
        .select(
            "question",
            "person",
            label=(pl.col("outcome") == "answered").cast(pl.Int8),
            time="sent_at",
            probability="probability",
        )
    )


def as_invitations(ledger: pl.DataFrame, history: History) -> Invitations:
    """The ledger as any responder reads it, with each question's tags."""
    rows = labelled(ledger)
    tags = history.questions.select("tags", question="id")
    questions = tags.join(ledger.lazy().select("question"), on="question", how="semi").collect()
    pending = ledger.filter(pl.col("outcome") == "pending")
    return Invitations.build(rows, questions, unlabelled=pending)

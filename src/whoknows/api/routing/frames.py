"""Routing results as data frames, with the same columns also when they are empty."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from whoknows.data.history import TIME
from whoknows.routers.base import Expert

_EXPERT = pl.Schema(
    {
        "id": pl.String(),
        "name": pl.String(),
        "score": pl.Float64(),
        "probability": pl.Float64(),
        "reasons": pl.List(pl.String),
    }
)
_FEED = pl.Schema(
    {
        "id": pl.String(),
        "title": pl.String(),
        "url": pl.String(),
        "created_at": TIME,
        "probability": pl.Float64(),
    }
)


def experts(people: Sequence[Expert]) -> pl.DataFrame:
    """One row for each person."""
    return pl.DataFrame(
        {name: [getattr(each, name) for each in people] for name in _EXPERT}, _EXPERT
    )


def batch(routed: Sequence[tuple[str, Sequence[Expert]]]) -> pl.DataFrame:
    """One row for each question and rank."""
    return experts([expert for _, people in routed for expert in people]).select(
        pl.Series("question", [label for label, people in routed for _ in people], pl.String),
        pl.Series("rank", [n + 1 for _, people in routed for n in range(len(people))], pl.Int64),
        pl.all(),
    )


def feed(questions: Sequence[dict[str, Any]]) -> pl.DataFrame:
    """One row for each question."""
    return pl.DataFrame({name: [each[name] for each in questions] for name in _FEED}, _FEED)

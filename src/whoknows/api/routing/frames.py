"""Routing results as data frames, with the same columns also when they are empty."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from whoknows.data.history import TIME
from whoknows.routers.base import Expert, Routing

_EXPERT = pl.Schema(
    {
        "id": pl.String(),
        "name": pl.String(),
        "score": pl.Float64(),
        "probability": pl.Float64(),
        "reasons": pl.List(pl.String),
        "link": pl.String(),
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


def batch(labels: Sequence[str], routings: Sequence[Routing]) -> pl.DataFrame:
    """One row for each question and rank."""
    sizes = pl.Series([len(routing.people) for routing in routings], dtype=pl.Int64)
    places = pl.select(
        question=pl.Series(labels, dtype=pl.String), rank=pl.int_ranges(1, sizes + 1)
    )
    people = experts([expert for routing in routings for expert in routing.people])
    return places.explode("rank", empty_as_null=False).hstack(people)


def feed(questions: Sequence[dict[str, Any]]) -> pl.DataFrame:
    """One row for each question."""
    return pl.DataFrame({name: [each[name] for each in questions] for name in _FEED}, _FEED)

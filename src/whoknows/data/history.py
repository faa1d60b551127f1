"""A community's history: the tables that every source yields and the store keeps."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from whoknows.data.posts import PUBLIC, Deletion, Kind, Record, Row, kind_of

TIME = pl.Datetime("us", "UTC")

SCHEMAS: dict[str, pl.Schema] = {
    "questions": pl.Schema(
        {
            "id": pl.String(),
            "author": pl.String(),
            "created_at": TIME,
            "title": pl.String(),
            "body": pl.String(),  # plain text
            "tags": pl.List(pl.String),  # lower case, each once
            "category": pl.String(),
            "url": pl.String(),
            "visibility": pl.String(),
            "closed": pl.Boolean(),
            "accepted_id": pl.String(),
            "accepted_at": TIME,  # when the mark became visible; null when undated
            "paths": pl.List(pl.String),
            "mentions": pl.List(pl.String),  # people's ids
            "draft": pl.Boolean(),
            "assignees": pl.List(pl.String),
            "later_tags": pl.List(pl.String),
        }
    ),
    "answers": pl.Schema(
        {
            "id": pl.String(),
            "question_id": pl.String(),
            "author": pl.String(),
            "created_at": TIME,
            "score": pl.Int32(),
            "body": pl.String(),
            "mentions": pl.List(pl.String),
        }
    ),
    "people": pl.Schema(
        {"id": pl.String(), "handle": pl.String(), "name": pl.String(), "bot": pl.Boolean()}
    ),
    # Dated votes on answers, each at the time when it became visible.
    "votes": pl.Schema({"answer_id": pl.String(), "at": TIME, "value": pl.Int32()}),
    "comments": pl.Schema(
        {
            "id": pl.String(),
            "question_id": pl.String(),
            "author": pl.String(),
            "created_at": TIME,
            "body": pl.String(),
            "mentions": pl.List(pl.String),
        }
    ),
}
TABLE_OF: dict[Kind, str] = {
    "question": "questions",
    "answer": "answers",
    "comment": "comments",
    "person": "people",
}
POST_TABLES = ("questions", "answers", "comments")

_DEFAULTS: dict[str, object] = {
    "visibility": PUBLIC,
    **dict.fromkeys(("closed", "draft", "bot"), False),
    **{name: [] for name in ("tags", "later_tags", "paths", "mentions", "assignees")},
}

Frame = pl.DataFrame | pl.LazyFrame


def conform(table: str, frame: Frame | None) -> pl.LazyFrame:
    """Give a frame exactly the table's columns and types, filling in what it lacks."""
    schema = SCHEMAS[table]
    if frame is None:
        return pl.LazyFrame(schema=schema)
    present = frame.collect_schema()
    absent = [
        pl.lit(None, kind).alias(name) for name, kind in schema.items() if name not in present
    ]
    columns = [pl.col(name).cast(kind) for name, kind in schema.items()]
    filled = [
        pl.col(name).fill_null(pl.lit(value, schema[name]))
        for name, value in _DEFAULTS.items()
        if name in schema
    ]
    return frame.lazy().with_columns(absent).select(columns).with_columns(filled)


@dataclass(frozen=True)
class History:
    """Questions, answers, people, votes and comments, in no particular order.

    The frames are lazy, so that a reader pays only for the columns and rows that it uses.
    """

    questions: pl.LazyFrame
    answers: pl.LazyFrame
    people: pl.LazyFrame
    votes: pl.LazyFrame
    comments: pl.LazyFrame = field(default_factory=lambda: conform("comments", None))
    #: The frames that `of` was given, before it filled in what they lack.
    _given: dict[str, Frame] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(
        cls,
        questions: Frame | None = None,
        answers: Frame | None = None,
        people: Frame | None = None,
        votes: Frame | None = None,
        comments: Frame | None = None,
    ) -> Self:
        """Build a history from frames that have some or all of the columns in `SCHEMAS`."""
        frames = dict(zip(SCHEMAS, (questions, answers, people, votes, comments), strict=True))
        history = cls(*(conform(table, frame) for table, frame in frames.items()))
        history._given.update({name: rows for name, rows in frames.items() if rows is not None})
        return history

    @classmethod
    def from_records(cls, records: Iterable[Row]) -> Self:
        """Build a history from posts and people; the last record with an id stands."""
        latest: dict[str, dict[str | None, object]] = {table: {} for table in TABLE_OF.values()}
        for record in records:
            latest[TABLE_OF[kind_of(record)]][record.id] = record
        return cls.of(
            **{
                table: pl.DataFrame(
                    {
                        name: [getattr(row, name) for row in rows.values()]
                        for name in SCHEMAS[table]
                    },
                    schema=SCHEMAS[table],
                )
                for table, rows in latest.items()
            }
        )

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[pl.DataFrame, ...]]:
        """Pickle the rows themselves: a workspace's frames scan files that only it has open."""
        return self.of, tuple(pl.collect_all(self.tables().values()))

    def __deepcopy__(self, memo: object) -> Self:
        """It never changes, so a copy of a router need not read its rows."""
        return self

    def tables(self) -> dict[str, pl.LazyFrame]:
        """The frames by name."""
        return {table: getattr(self, table) for table in SCHEMAS}

    def as_export(self) -> tuple[Self, set[tuple[str, str]]]:
        """The history with a blank visibility left blank, and each `(table, column)` that it lacks.

        An import must not take what `of` filled in for a change to a stored post.
        """
        columns = {table: rows.collect_schema().names() for table, rows in self._given.items()}
        lacks = {(t, name) for t in columns for name in SCHEMAS[t] if name not in columns[t]}
        questions, visibility = self.questions, pl.col("visibility").cast(pl.String)
        if "visibility" in columns.get("questions", ()):
            blanks = self._given["questions"].with_columns(visibility.fill_null(""))
            questions = conform("questions", blanks).with_columns(visibility.replace("", None))
        # A new mark must not keep the date of the one that it replaces.
        return replace(self, questions=questions), lacks - {("questions", "accepted_at")}

    def overridden_by(self, records: Collection[Record]) -> Self:
        """The history after some posts and people have been added, replaced or deleted."""
        if not records:
            return self
        tables = self.tables()
        live = self.from_records(r for r in records if not isinstance(r, Deletion)).tables()
        for kind, table in TABLE_OF.items():
            if changed := [record.id for record in records if kind_of(record) == kind]:
                kept = tables[table].filter(~pl.col("id").is_in(changed))
                tables[table] = pl.concat([kept, live[table]])
        return type(self)(**tables)

    def restricted(self) -> set[str]:
        """The ids of the questions that are not public."""
        hidden = self.questions.filter(pl.col("visibility") != PUBLIC)
        return set(hidden.select("id").collect()["id"])

    def authors(self) -> pl.Series:
        """The id of everyone who wrote a post, once."""
        posts = (self.questions, self.answers, self.comments)
        written = pl.concat(rows.select("author").unique() for rows in posts)
        return written.drop_nulls().unique().collect(engine="streaming")["author"]

    def counts(self) -> dict[str, int]:
        """How many questions and answers there are."""
        return {
            table: self.tables()[table].select(pl.len()).collect().item()
            for table in ("questions", "answers")
        }

"""Posts, people and votes from tables, whose columns are found by name or by a mapping."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import polars as pl

from whoknows.data.history import SCHEMAS, TIME, History, conform
from whoknows.data.posts import PUBLIC, Deletion, Kind
from whoknows.errors import WhoknowsError
from whoknows.sources.io.markup import html_to_text
from whoknows.sources.io.streams import read_ahead
from whoknows.sources.tables import columns as cells
from whoknows.store.importing.source import Source

#: The names that each field goes by, the dump's own first.
FIELDS = {
    "id": ("Id", "PostId", "answer_id"),
    "kind": ("PostTypeId", "PostType", "kind"),
    "question_id": ("ParentId", "question_id", "qid"),
    "author": (
        *("OwnerUserId", "author_id", "user_id", "owner_id", "asker_id", "answerer_id"),
        *("author", "owner", "user", "asker", "answerer", "username", "uid"),
    ),
    "author_name": ("OwnerDisplayName", "author_name", "display_name"),
    "created_at": (
        *("CreationDate", "created_at", "created", "asked_at", "answered_at", "posted_at"),
        *("timestamp", "date", "time"),
    ),
    "active_at": ("LastActivityDate", "updated_at"),
    "title": ("Title", "subject"),
    "body": ("Body", "text", "content"),
    "tags": ("Tags", "labels", "tag"),
    "category": ("category",),
    "url": ("url", "link"),
    "visibility": ("visibility",),
    "closed": ("ClosedDate", "closed_at", "closed", "is_closed"),
    "deleted": ("DeletionDate", "deleted_at", "deleted", "is_deleted"),
    "accepted_id": ("AcceptedAnswerId", "accepted_id", "accepted_answer"),
    "accepted_at": ("accepted_at",),
    "accepted": ("is_accepted", "accepted"),
    "score": ("Score", "votes"),
}
_PEOPLE = {
    "id": ("Id", "user_id"),
    "name": ("DisplayName", "name"),
    "handle": ("handle", "username"),
    "bot": ("bot", "is_bot"),
}
_VOTES = {"answer_id": ("PostId",), "type": ("VoteTypeId",), "at": ("CreationDate",)}

_QUESTION, _ANSWER = "1", "2"
_KINDS = {"question": _QUESTION, "q": _QUESTION, "answer": _ANSWER, "a": _ANSWER}
_OTHER_KINDS = dict.fromkeys(["3", "4", "5", "tagwiki", "tagwikiexcerpt", "wiki"], "tag wiki")
# Stack Exchange adds these two made-up posts to its dumps.
_FABRICATED = ["1000000001", "1000000010"]
_ACCEPT, _VOTE_VALUES = "1", {"2": 1, "3": -1}
_QUESTION_FIELDS = {"title", "tags", "accepted_id", "category"}


@dataclass
class _Batch:
    """What one batch of rows holds."""

    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    #: Its skips, deletions, accept votes and latest activity.
    found: Source = field(default_factory=lambda: Source(""))
    fields: set[str] = field(default_factory=set)


class TableReader:
    """Turns the tables of one source into parts of a history, and fills in the source's fields.

    `mapping` gives the column of a field, or of `questions.FIELD` or `answers.FIELD` where the
    two are in separate tables.
    """

    def __init__(self, source: Source, mapping: Mapping[str, str], site: str | None) -> None:
        for key in mapping:
            role, _, name = key.rpartition(".")
            if name not in FIELDS or role not in ("", "questions", "answers"):
                raise WhoknowsError(f"{key!r} is not a field. The fields are {', '.join(FIELDS)}.")
        source.must_hold_posts = True
        self._source, self._mapping, self._site = source, mapping, site
        self._columns: dict[str, str] = {}
        self._fields: dict[str, set[str]] = {}

    def parts(self, tables: Iterable[tuple[str, Iterable[pl.DataFrame]]]) -> Iterator[History]:
        """Read tables, each given as its name and its batches."""
        source, empty = self._source, History.of().tables()
        for name, batches in tables:
            answer_fields: set[str] = set()
            for batch in read_ahead(self._convert, _numbered(name, batches)):
                source.skipped += batch.found.skipped
                source.deleted += batch.found.deleted
                source.accepts += batch.found.accepts
                source.as_of = max(filter(None, (source.as_of, batch.found.as_of)), default=None)
                for table in batch.tables:
                    self._fields.setdefault(table, set()).update(batch.fields)
                answer_fields |= batch.fields if "answers" in batch.tables else set()
                yield History(**empty | {t: rows.lazy() for t, rows in batch.tables.items()})
            for needed in ("author", "question_id"):
                if answer_fields and needed not in answer_fields:
                    raise _missing(name, needed)
        for key, column in self._mapping.items():
            if cells.name_key(column) not in self._columns:
                raise WhoknowsError(f"No table has the column {column!r}, given for {key}.")
        for table in self._fields.keys() & {"questions", "answers"}:
            source.lacks |= {(table, name) for name in SCHEMAS[table]} - {
                (table, name) for name in (*self._fields[table], "url", "accepted_at")
            }

    def _convert(self, numbered: tuple[str, int, pl.DataFrame]) -> _Batch:
        name, rows_before, rows = numbered
        self._columns |= {cells.name_key(column): column for column in rows.columns}
        with cells.located(name, rows_before):
            if len(votes := _select(rows, _VOTES)) == len(_VOTES):
                return _votes(votes)
            role, posts = self._find_posts(name, rows)
            people = _select(rows, _PEOPLE)
            of_posts = posts.keys() & {"kind", "question_id", "body", *_QUESTION_FIELDS}
            if not of_posts and "id" in people and people.keys() & {"name", "handle"}:
                return _people(people)
            for needed in ("id", "created_at"):
                if needed not in posts:
                    raise _missing(name, needed, rows.columns)
            return _posts(posts, role, self._site)

    def _find_posts(self, name: str, rows: pl.DataFrame) -> tuple[str, dict[str, pl.Series]]:
        """Whether the table is of `questions`, of `answers` or of both, and its fields."""
        mapped: dict[str, dict[str, tuple[str, ...]]] = {"answers": {}, "questions": {}, "": {}}
        for key, column in self._mapping.items():
            role, _, field_name = key.rpartition(".")
            mapped[role][field_name] = (column,)
        role = next(r for r, m in mapped.items() if not r or 0 < len(m) == len(_select(rows, m)))
        given = _select(rows, mapped[""] | mapped[role])
        posts = _select(rows.drop(column.name for column in given.values()), FIELDS) | given
        if "id" not in posts and "question_id" in posts:
            if role == "questions" or posts.keys() & _QUESTION_FIELDS or "question" in _stem(name):
                posts["id"] = posts.pop("question_id")
        elif not role and "id" in posts and not posts.keys() & {"kind", *_QUESTION_FIELDS}:
            role = "answers" if "answer" in _stem(name) + posts["id"].name.lower() else ""
        return role, posts


def _stem(name: str) -> str:
    return Path(name).name.lower()


def _numbered(
    name: str, batches: Iterable[pl.DataFrame]
) -> Iterator[tuple[str, int, pl.DataFrame]]:
    rows_before = 0
    for rows in batches:
        if len(rows):
            yield name, rows_before, rows
        rows_before += len(rows)


def _select(rows: pl.DataFrame, wanted: Mapping[str, tuple[str, ...]]) -> dict[str, pl.Series]:
    return {key: rows[column] for key, column in cells.find_columns(rows.columns, wanted).items()}


def _missing(name: str, needed: str, columns: Iterable[str] = ()) -> WhoknowsError:
    has = f" among {', '.join(columns)[:200]}" if columns else ""
    return WhoknowsError(
        f"{name} has no {FIELDS[needed][0]} column{has}. "
        f"If it goes by another name, pass --column {needed}=NAME."
    )


def _people(columns: dict[str, pl.Series]) -> _Batch:
    read = {"id": cells.clean_ids, "bot": cells.clean_flags}
    people = {key: read.get(key, cells.clean_text)(column) for key, column in columns.items()}
    return _Batch({"people": conform("people", pl.DataFrame(people)).collect()})


def _votes(columns: dict[str, pl.Series]) -> _Batch:
    kind = cells.clean_ids(columns["type"])
    votes = pl.DataFrame(
        {
            "answer_id": cells.clean_ids(columns["answer_id"]),
            # Votes are stamped at the midnight that begins their day, and visible at its end.
            "at": cells.clean_times(columns["at"]).dt.truncate("1d").dt.offset_by("1d"),
            "value": kind.replace_strict(_VOTE_VALUES, default=None, return_dtype=pl.Int32),
        }
    )
    batch = _Batch({"votes": votes.drop_nulls("value")})
    batch.found.accepts.append(votes.filter(kind == _ACCEPT).drop("value").drop_nulls())
    return batch


def _kinds(columns: dict[str, pl.Series], role: str) -> pl.Series:
    if "kind" in columns:
        return cells.clean_ids(columns["kind"]).str.to_lowercase().replace(_KINDS)
    is_answer = pl.repeat(role == "answers", len(columns["id"]), eager=True)
    if not role and "question_id" in columns:
        is_answer = cells.clean_ids(columns["question_id"]).is_not_null()
    return is_answer.replace_strict({True: _ANSWER, False: _QUESTION}, return_dtype=pl.String)


def _is_set(column: pl.Series) -> pl.Series:
    """True for a true flag, or for a date such as `ClosedDate`."""
    if cells.name_key(column.name).endswith(("date", "at")):
        return cells.clean_times(column).is_not_null()
    return cells.clean_flags(column).fill_null(False)


_READERS = {
    **dict.fromkeys(("id", "question_id", "author", "accepted_id"), cells.clean_ids),
    **dict.fromkeys(("created_at", "accepted_at", "active_at"), cells.clean_times),
    **dict.fromkeys(("closed", "deleted", "accepted"), _is_set),
    **dict.fromkeys(("title", "category", "author_name"), cells.clean_words),
    **dict.fromkeys(("url", "visibility"), cells.clean_text),
    "score": cells.clean_counts,
    "tags": cells.clean_tag_lists,
}


def _posts(columns: dict[str, pl.Series], role: str, site: str | None) -> _Batch:
    batch = _Batch(fields=set(columns))
    read = {key: _READERS[key](column) for key, column in columns.items() if key in _READERS}
    if (body := columns.get("body")) is not None:
        read["body"] = body if body.dtype == pl.String else cells.clean_text(body)
    posts = pl.DataFrame(read | {"kind": _kinds(columns, role)})
    from_dump = "kind" in columns and cells.name_key(columns["kind"].name) == "posttypeid"
    posts = _without_other_rows(posts, batch.found, from_dump)
    if "active_at" in columns and isinstance(latest := posts["active_at"].max(), datetime):
        batch.found.as_of = latest

    questions = posts.filter(pl.col("kind") == _QUESTION)
    answers = posts.filter(pl.col("kind") == _ANSWER)
    if "body" in columns:
        questions = questions.with_columns(html_to_text(questions["body"]).replace("", None))
    if "visibility" in columns:
        is_public = pl.col("visibility").str.to_lowercase() == PUBLIC
        questions = questions.with_columns(pl.when(~is_public).then("visibility"))
    if site and from_dump and "url" not in columns:
        questions = questions.with_columns(url=f"https://{site}/q/" + pl.col("id"))
    if "accepted" in columns and "accepted_id" not in columns:
        flagged = answers.filter("accepted").select(answer_id="id", at=pl.lit(None, TIME))
        batch.found.accepts.append(flagged)
    people = None
    if {"author", "author_name"} <= columns.keys():
        people = posts.select(id="author", name="author_name").drop_nulls()
        people = people.unique("id", keep="last", maintain_order=True)
    for table, rows in {"questions": questions, "answers": answers, "people": people}.items():
        if rows is not None and len(rows):
            batch.tables[table] = conform(table, rows).collect(engine="in-memory")
    return batch


def _without_other_rows(posts: pl.DataFrame, found: Source, from_dump: bool) -> pl.DataFrame:
    """Leave out, and count, the rows that are not living questions and answers."""
    kind = pl.col("kind")
    reason = pl.coalesce(
        pl.when(pl.col("id").is_in(_FABRICATED if from_dump else [])).then(pl.lit("fabricated")),
        pl.when(kind.is_null()).then(pl.lit("no post type")),
        pl.when(~kind.is_in([_QUESTION, _ANSWER])).then(
            kind.replace_strict(_OTHER_KINDS, default="other post type")
        ),
        pl.when("deleted" if "deleted" in posts.columns else False).then(pl.lit("deleted")),
    )
    reasons = posts.select(reason.alias("reason")).to_series()
    if reasons.null_count() == len(reasons):
        return posts
    found.skipped.update(dict(reasons.drop_nulls().value_counts().rows()))
    kinds: dict[str, Kind] = {_QUESTION: "question", _ANSWER: "answer"}
    deleted = posts.filter(reasons == "deleted").select("kind", "id").drop_nulls()
    found.deleted += [Deletion(kind=kinds[code], id=post) for code, post in deleted.rows()]
    return posts.filter(reasons.is_null())

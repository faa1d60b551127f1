"""One batch of a table's rows as posts, messages, people, votes, or what goes with them."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import polars as pl

from whoknows.data.history import TIME
from whoknows.data.posts import PUBLIC, Deletion
from whoknows.sources.io import markup
from whoknows.sources.tables import columns as cells
from whoknows.sources.tables.posts.layouts import Layout
from whoknows.sources.tables.times import clean_times, has_time
from whoknows.store.importing.source import Source

PRIVATE = "private"
ZERO = "0"
OTHER_KIND = "other post type"

_KINDS = {
    **dict.fromkeys(["1", "question", "q", "topic", "thread"], "question"),
    **dict.fromkeys(["2", "answer", "a", "reply"], "answer"),
    **dict.fromkeys(["3", "4", "5", "tagwiki", "tagwikiexcerpt", "wiki"], "tag wiki"),
    "comment": "comment",
}
_DISCOURSE_KINDS = {"1": "message", "2": "message", "4": "whisper"}
# Stack Exchange adds these two made-up posts to its dumps.
_FABRICATED = ["1000000001", "1000000010"]
_DAY = timedelta(days=1)
_ACCEPT, _VOTE_VALUES = "1", {"2": 1, "3": -1}
# What sites put in place of an author who has gone.
_NOBODY = (
    r"(?i)^(?:[\[(<]?(?:deleted|removed|unknown|anonymous|none|null)(?:[ _-]?user)?[\])>]?"
    r"|ghost|guest|undefined|-+|\?|0{8}(?:-0{4}){3}-0{12})$"
)

_EVERY = ("id", "author", "author_name", "author_handle", "bot", "created_at", "body", "mentions")
_OF_THREAD = (
    *("title", "tags", "category", "category_id", "paths", "url", "visibility", "private"),
    *("closed", "accepted_id", "accepted_at"),
)
#: The fields that are kept of each kind of row. The others are not even read.
KEPT = {
    "question": (*_EVERY, *_OF_THREAD),
    "answer": (*_EVERY, "question_id", "score", "accepted"),
    "comment": (*_EVERY, "question_id", "post_id"),
    "message": (*_EVERY, *_OF_THREAD, "thread_id", "post_number", "score", "accepted"),
}


@dataclass
class Batch:
    """What one batch of rows holds."""

    frames: dict[str, pl.DataFrame] = field(default_factory=dict)
    #: Its skips, deletions, accept votes and latest activity.
    found: Source = field(default_factory=lambda: Source(""))
    #: Whether it writes 0 where there is no parent or no accepted answer.
    zero_for_none: bool = False
    #: Whether its table is the only one, so that no other can add to its rows.
    alone: bool = False


def read_batch(rows: pl.DataFrame, layout: Layout) -> Batch:
    """Read the rows' cells. A cell that cannot be read raises `CellError`."""
    columns = {field: rows[column] for field, column in layout.columns.items()}
    if layout.content == "votes":
        return _votes(columns)
    if layout.holds_posts or layout.content == "comments":
        return _posts(columns, layout.content)
    return Batch({layout.content: read_fields(columns, columns)})


def body_text(bodies: pl.Series, *, quotes: bool = True) -> pl.Series:
    """Plain text. A question keeps its quotes, which are often the error that it asks about."""
    text = bodies if bodies.dtype == pl.String else cells.clean_text(bodies)
    text = markup.html_to_text(text) if quotes else markup.own_texts(text)
    return text.set((text == "").fill_null(False), None)


def clean_authors(column: pl.Series) -> pl.Series:
    """People's ids, without stand-ins such as `[deleted]`."""
    ids = cells.clean_ids(column)
    distinct = ids.unique()
    nobody = distinct.filter(distinct.str.contains(_NOBODY))
    return ids.set(ids.is_in(nobody.implode()).fill_null(False), None) if len(nobody) else ids


def _is_set(column: pl.Series) -> pl.Series:
    """True for a true flag, or for a date such as `ClosedDate`."""
    if column.dtype.is_temporal():
        return has_time(column)
    with suppress(cells.CellError):
        return cells.clean_flags(column).fill_null(False)
    if cells.name_key(column.name).endswith(("date", "at")):
        return has_time(column)
    return clean_times(column).is_not_null()


def _since(column: pl.Series, created: pl.Series) -> pl.Series:
    """Times without those over a day before their post, which can only stand for "never"."""
    if column.dtype == pl.Boolean:
        return column
    with suppress(cells.CellError):
        times = clean_times(column)
        dated = times.is_not_null().arg_true()
        early = times.gather(dated) < clean_times(created.gather(dated)) - _DAY
        return times.scatter(dated.filter(early), None)
    return column


def _visibility(column: pl.Series) -> pl.Series:
    text = cells.clean_codes(column)
    return text.set((cells.clean_keywords(text) == PUBLIC).fill_null(False), PUBLIC)


_READERS: dict[str, Callable[[pl.Series], pl.Series]] = {
    **dict.fromkeys(("id", "question_id", "thread_id", "post_id"), cells.clean_ids),
    **dict.fromkeys(("accepted_id", "category_id", "tag_id"), cells.clean_ids),
    **dict.fromkeys(("closed", "accepted", "bot"), _is_set),
    **dict.fromkeys(("title", "category", "author_name", "name"), cells.clean_words),
    **dict.fromkeys(("url", "handle", "author_handle"), cells.clean_codes),
    **dict.fromkeys(("score", "post_number"), cells.clean_counts),
    **dict.fromkeys(("created_at", "accepted_at"), clean_times),
    "author": clean_authors,
    "body": lambda column: column if column.dtype == pl.String else cells.clean_text(column),
    "mentions": cells.clean_id_lists,
    "paths": cells.clean_path_lists,
    "private": cells.clean_flags,
    "tags": cells.clean_tag_lists,
    "visibility": _visibility,
}


def read_fields(
    columns: dict[str, pl.Series], fields: Iterable[str], chosen: pl.Series | None = None
) -> pl.DataFrame:
    """Some fields of the chosen rows."""
    read = {}
    for name in (name for name in fields if name in columns):
        column = columns[name] if chosen is None else columns[name].filter(chosen)
        try:
            if _READERS[name] is clean_times:
                read[name] = clean_times(column, _dates(columns))
            else:
                read[name] = _READERS[name](column)
        except cells.CellError as error:
            row = error.row if chosen is None else chosen.arg_true()[error.row]
            raise cells.CellError(row, error.problem) from None
    return pl.DataFrame(read)


def _dates(columns: dict[str, pl.Series]) -> pl.Series | None:
    """Every cell that may show whether this table writes the day or the month first."""
    names = ("created_at", "active_at", "accepted_at", "closed")
    texts = [columns[name] for name in names if name in columns]
    texts = [column for column in texts if column.dtype == pl.String]
    return pl.concat(texts, rechunk=False) if texts else None


def _votes(columns: dict[str, pl.Series]) -> Batch:
    kind = cells.clean_ids(columns["type"])
    wanted = kind.is_in([_ACCEPT, *_VOTE_VALUES]).fill_null(False)
    read = read_fields({"id": columns["answer_id"], "created_at": columns["at"]}, _EVERY, wanted)
    votes = read.select(
        answer_id="id",
        # Votes are stamped at the midnight that begins their day, and visible at its end.
        at=pl.col("created_at").dt.truncate("1d").dt.offset_by("1d"),
        value=kind.filter(wanted).replace_strict(_VOTE_VALUES, default=None, return_dtype=pl.Int32),
    )
    batch = Batch({"votes": votes.drop_nulls("value")})
    batch.found.accepts.append(votes.filter(pl.col("value").is_null()).drop("value").drop_nulls())
    return batch


def _posts(columns: dict[str, pl.Series], content: str) -> Batch:
    batch = Batch()
    if "author_name" in columns and columns["author_name"].name == "owner.display_name":
        # Stack Exchange's API escapes these, and a table made of its replies keeps that.
        escaped = columns.keys() & {"title", "author_name"}
        columns = columns | {name: markup.unescaped(columns[name]) for name in escaped}
    if content == "posts" and "kind" not in columns:
        columns = columns | {"question_id": _parents(columns, batch)}
    ended = columns.keys() & {"closed", "deleted"}
    columns = columns | {name: _since(columns[name], columns["created_at"]) for name in ended}
    kinds = _kinds(columns, content)
    reasons = _reasons_to_skip(columns, kinds)
    if reasons.count():
        batch.found.skipped.update(dict(reasons.drop_nulls().value_counts().rows()))
        gone = reasons.is_in(["deleted", "hidden", "private message"]).fill_null(False)
        batch.found.deleted = _deletions(columns, kinds, gone)
        kinds = kinds.set(reasons.is_not_null(), None)
    with suppress(cells.CellError):  # It only tells which of two exports is the newer.
        if "active_at" in columns:
            times = clean_times(columns["active_at"])
            latest = times.filter(times <= datetime.now(UTC) + _DAY).max()
            batch.found.as_of = latest if isinstance(latest, datetime) else None

    for kind, fields in KEPT.items():
        if (chosen := (kinds == kind).fill_null(False)).any():
            posts = read_fields(columns, fields, None if chosen.all() else chosen)
            batch.frames[f"{kind}s"] = _finished(posts, kind, batch)
    return batch


def _parents(columns: dict[str, pl.Series], batch: Batch) -> pl.Series:
    """The ids of the rows' questions. On a question, tables also write 0, -1 or its own id."""
    ids, parents = cells.clean_ids(columns["id"]), cells.clean_ids(columns["question_id"])
    none = parents.is_in([ZERO, "-1"]) & (ZERO not in ids)
    if "title" in columns:
        titled = cells.clean_text(columns["title"]).is_not_null()
        # Where every row has a title, an answer may share its id with its question by chance.
        none = titled & (none | ((parents == ids) & (not titled.all())))
    elif not parents.filter(~none).is_in(ids.filter(none).implode()).any():
        return parents
    batch.zero_for_none = ZERO in parents.filter(none) and ZERO not in ids
    return parents.set(none.fill_null(False), None)


def _kinds(columns: dict[str, pl.Series], content: str) -> pl.Series:
    """For each row a key of `KEPT`, or else what it is."""
    if "kind" in columns:
        written = cells.clean_keywords(columns["kind"]).fill_null("")
        known = _DISCOURSE_KINDS if content == "messages" else _KINDS
        return written.replace_strict(known | {"": "no post type"}, default=OTHER_KIND)
    if content == "posts":
        is_answer = columns["question_id"].is_not_null()
        return is_answer.replace_strict({True: "answer", False: "question"}, return_dtype=pl.String)
    return pl.repeat(content.removesuffix("s"), len(columns["id"]), eager=True)


def _reasons_to_skip(columns: dict[str, pl.Series], kinds: pl.Series) -> pl.Series:
    tests = []
    if "kind" in columns and cells.name_key(columns["kind"].name) == "posttypeid":
        tests.append(("fabricated", columns["id"].cast(pl.String).is_in(_FABRICATED)))
    if "archetype" in columns:
        tests.append(
            ("private message", cells.clean_text(columns["archetype"]) == "private_message")
        )
    tests += [(name, _is_set(columns[name])) for name in ("deleted", "hidden") if name in columns]
    if "visible" in columns:
        tests.append(("hidden", ~cells.clean_flags(columns["visible"])))
    other = pl.when(~kinds.is_in(list(KEPT))).then(kinds)
    reasons = [pl.when(holds).then(pl.lit(reason)) for reason, holds in tests]
    return pl.select(pl.coalesce(other, *reasons).alias("reason")).to_series()


def _deletions(columns: dict[str, pl.Series], kinds: pl.Series, gone: pl.Series) -> list[Deletion]:
    rows = read_fields(columns, ("id", "thread_id", "post_number"), gone)
    deletions = []
    for kind, row in zip(kinds.filter(gone), rows.iter_rows(named=True), strict=True):
        post = row["id"]
        if kind == "message":
            opens = row.get("post_number") == 1 or post == row["thread_id"]
            kind, post = ("question", row["thread_id"]) if opens else ("answer", post)
        if post is not None:
            deletions.append(Deletion(kind=kind, id=post))
    return deletions


def _finished(posts: pl.DataFrame, kind: str, batch: Batch) -> pl.DataFrame:
    """Posts whose fields mean what the history's do. A message's text waits for its place."""
    if "body" in posts.columns and kind != "message":
        posts = posts.with_columns(body_text(posts["body"], quotes=kind == "question"))
    if "private" in posts.columns:
        said = pl.col("visibility") if "visibility" in posts.columns else pl.lit(None, pl.String)
        public = said.fill_null(pl.when(~pl.col("private")).then(pl.lit(PUBLIC)))
        visibility = pl.when("private").then(pl.lit(PRIVATE)).otherwise(public)
        posts = posts.with_columns(visibility=visibility).drop("private")
    if "accepted_id" in posts.columns:
        none = posts["accepted_id"].is_in([ZERO, "-1"]).fill_null(False)
        # One 0 may be an answer's id where ids count from 0, as they do only in bare tables.
        if none.sum() > 1 or (none.any() and ZERO not in posts["id"] and "title" in posts.columns):
            posts = posts.with_columns(posts["accepted_id"].set(none, None))
            batch.zero_for_none = True
    elif "accepted" in posts.columns:
        flagged = posts.filter("accepted").select(answer_id="id", at=pl.lit(None, TIME))
        batch.found.accepts.append(flagged)
    return posts

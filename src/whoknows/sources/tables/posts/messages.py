"""A table of messages as threads: the earliest of each is its question, and the rest answers."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from whoknows.data.history import History
from whoknows.sources.io.markup import mention_lists
from whoknows.sources.tables.posts.mentions import MentionIndex
from whoknows.sources.tables.posts.rows import body_text
from whoknows.sources.tables.posts.shelf import POST, Shelf, batches
from whoknows.store.importing.source import Source

#: A thread's own row and its first message are stamped at most this far apart.
_SAME_POST = timedelta(minutes=1)


def replies(
    shelf: Shelf, people: pl.LazyFrame, stored: History, source: Source
) -> Iterator[pl.DataFrame]:
    """The shelved messages as answers. Those that open a thread go back as `openings`."""
    messages = shelf.get("messages")
    known = (stored.questions, shelf.get("keys of questions", **POST))
    questions = pl.concat(posts.select(*POST) for posts in known).unique("id", keep="last")
    ids = [
        *(posts.select(id="author") for posts in (messages, questions, stored.answers)),
        *(listed.select("id") for listed in (people, stored.people)),
    ]
    index = MentionIndex(pl.concat(ids), pl.concat([stored.people, people]))
    openings, is_read = _openings(messages, questions), _is_read(messages, questions, source)
    for every in batches(messages):
        rows = every.filter(is_read)
        source.skipped += Counter({"in a thread that is left out": len(every) - len(rows)})
        opens = _are_among(rows, openings)
        asked = _with_text(rows.filter(opens), index, quotes=True)
        shelf.put("openings", asked.drop("id").rename({"thread_id": "id"}))
        yield _with_text(rows.filter(~opens), index, quotes=False).rename(
            {"thread_id": "question_id"}
        )


def _openings(messages: pl.LazyFrame, questions: pl.LazyFrame) -> pl.DataFrame:
    """The `thread_id` and `id` of each thread's earliest message, if it is the question.

    It is not where it is numbered as a reply, or follows one of the known `questions`.
    """
    numbered = "post_number" in messages.collect_schema()
    first = messages.drop_nulls(["thread_id", "id", "created_at"]).select(
        "thread_id", *POST, pl.col("^post_number$")
    )
    for order in ("post_number", "created_at") if numbered else ("created_at",):
        first = first.filter(pl.col(order) == pl.col(order).min().over("thread_id"))
    same_id = pl.col("id") == pl.col("thread_id")
    first = first.sort(same_id, descending=True, maintain_order=True)
    gap = pl.col("created_at") - pl.col("created_at_right")
    by_another = pl.col("author") != pl.col("author_right")
    follows = (gap > _SAME_POST) | ((gap >= timedelta(0)) & by_another)
    return (
        first.unique("thread_id", keep="first")
        .join(questions, left_on="thread_id", right_on="id", how="left")
        .filter(pl.col("post_number") <= 1 if numbered else same_id | ~follows.fill_null(False))
        .select("thread_id", "id")
        .collect()
    )


def _are_among(rows: pl.DataFrame, openings: pl.DataFrame) -> pl.Series:
    # Comparing pairs is slow, so only the few rows that may open a thread are compared.
    opens = rows["id"].is_in(openings["id"].implode()).fill_null(False)
    places = opens.arg_true()
    pairs = rows.select(openings.columns)[places].to_struct()
    return opens.scatter(places, pairs.is_in(openings.to_struct().implode()))


def _is_read(messages: pl.LazyFrame, questions: pl.LazyFrame, source: Source) -> pl.Expr:
    """Which messages are in a thread that is neither deleted nor private."""
    gone = [post.id for post in source.deleted if post.kind == "question"]
    is_read = ~pl.col("thread_id").is_in(pl.Series(gone, dtype=pl.String).implode())
    columns = messages.collect_schema()
    # Discourse's table of posts holds private messages too, and only its topics tell them.
    if "post_number" in columns and "title" not in columns:
        is_read &= pl.col("thread_id").is_in(questions.select("id").collect()["id"].implode())
    return is_read.fill_null(True)


def _with_text(messages: pl.DataFrame, index: MentionIndex, *, quotes: bool) -> pl.DataFrame:
    """Messages with plain bodies, and people's ids as their mentions."""
    listed = "mentions" in messages.columns
    if "body" in messages.columns:
        written = messages["body"]
        messages = messages.with_columns(body_text(written, quotes=quotes))
        if not listed:
            own = body_text(written, quotes=False) if quotes else messages["body"]
            messages = messages.with_columns(mentions=mention_lists(own))
    if "mentions" in messages.columns:
        messages = messages.with_columns(index.resolve(messages["mentions"], keep_unknown=listed))
    return messages

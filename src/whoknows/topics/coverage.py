"""For each tag in use: how many people answer on it, and how much of that rests on one."""

from datetime import datetime, timedelta

import polars as pl

from whoknows.data.history import TIME, History

PERIOD = timedelta(days=180)

_COUNTS = ("questions", "unanswered", "self_answered", "answers", "people", "earlier_people")


def coverage(history: History, until: datetime) -> pl.DataFrame:
    """One row for each tag or category asked about in the `PERIOD` up to `until`, busiest first.

    A person's replies in a thread are one answer, and the asker's own and a bot's are none.
    """
    since = until - PERIOD
    labels = pl.concat_list("tags", pl.col("category").str.strip_chars().str.to_lowercase())
    tagged = (
        history.questions.select(
            "created_at", tag=labels.list.unique(), thread="id", asker="author"
        )
        .explode("tag")
        .filter(pl.col("tag") != "")
    )
    bots = history.people.filter("bot").select(author="id")
    replies = history.answers.select("author", thread="question_id", at="created_at").join(
        bots, on="author", how="anti"
    )
    is_own = (pl.col("author") == pl.col("asker")).fill_null(False)
    asked = tagged.filter(pl.col("created_at") >= since).collect().lazy()
    recent = replies.filter(pl.col("at") >= since).join(tagged, on="thread").collect().lazy()
    table = (
        _questions(asked, recent.with_columns(own=is_own))
        .join(_answers(recent.filter(~is_own)), on="tag", how="left")
        .collect()
    )
    earlier = (
        replies.filter(pl.col("at") < since)
        .join(tagged.join(table.lazy(), on="tag", how="semi"), on="thread")
        .filter(~is_own)
        .group_by("tag")
        .agg(earlier_people=pl.col("author").drop_nulls().n_unique())
    )
    names = history.people.select(top_id="id", top_name=pl.coalesce("name", "handle"))
    return (
        table.lazy()
        .join(earlier, on="tag", how="left")
        .join(names, on="top_id", how="left")
        .select(
            "tag",
            pl.col(*_COUNTS).fill_null(0).cast(pl.Int64),
            "top_id",
            "top_name",
            pl.col("top_answers").fill_null(0).cast(pl.Int64),
            top_share=pl.col("top_answers") / pl.col("answers"),
            since=pl.lit(since, TIME),
            until=pl.lit(until, TIME),
        )
        .sort("questions", "tag", descending=[True, False])
        .collect(engine="streaming")
    )


def _questions(asked: pl.LazyFrame, replies: pl.LazyFrame) -> pl.LazyFrame:
    """`self_answered` counts those of the `unanswered` in which only the asker wrote again."""
    threads = replies.group_by("thread").agg(helped=(~pl.col("own")).any())
    return (
        asked.join(threads, on="thread", how="left")
        .group_by("tag")
        .agg(
            questions=pl.len(),
            unanswered=pl.col("helped").ne_missing(True).sum(),
            self_answered=pl.col("helped").eq_missing(False).sum(),
        )
    )


def _answers(replies: pl.LazyFrame) -> pl.LazyFrame:
    return (
        replies.drop_nulls("author")
        .group_by("tag", "author")
        .agg(written=pl.col("thread").n_unique())
        .sort("written", "author", descending=[True, False])
        .group_by("tag")
        .agg(
            answers=pl.sum("written"),
            people=pl.len(),
            top_id=pl.first("author"),
            top_answers=pl.first("written"),
        )
    )

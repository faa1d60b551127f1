"""Past mentions and review requests: real invitations, with their outcomes."""

import polars as pl

from whoknows.data.history import History
from whoknows.store.service.ledger import RESPONSE_WINDOW


def mention_rows(history: History) -> pl.DataFrame:
    """The first time that a person called someone into a thread which they had not joined.

    The columns are those of `labels.labelled`. The label is 1 if they wrote in the thread within
    three days, and null where the history ends sooner than that.
    """
    columns = ("author", "mentions", pl.col("created_at").alias("time"))
    questions = history.questions.select(pl.col("id").alias("question"), *columns)
    answers, comments = (
        table.select(pl.col("question_id").alias("question"), *columns)
        for table in (history.answers, history.comments)
    )
    posts = pl.concat([questions, answers, comments])
    bots = history.people.filter("bot").select(person="id")
    calls = (
        posts.filter(pl.col("mentions").list.len() > 0)
        .join(bots, left_on="author", right_on="person", how="anti")
        .select("question", "time", person="mentions")
        .explode("person")
        .join(bots, on="person", how="anti")
        .join(questions, on="question", how="semi")
        .group_by("question", "person")
        .agg(pl.col("time").min())
    )
    joined = (
        posts.rename({"author": "person"})
        .join(calls, on=["question", "person"], how="semi")
        .group_by("question", "person")
        .agg(joined=pl.col("time").min())
    )
    deadline = pl.col("time") + pl.duration(microseconds=RESPONSE_WINDOW)
    came = (pl.col("joined") <= deadline).fill_null(False).cast(pl.Int8)
    return (
        calls.join(joined, on=["question", "person"], how="left")
        .filter((pl.col("joined") > pl.col("time")).fill_null(True))
        .join(posts.select(end=pl.col("time").max()), how="cross")
        .select(
            "question",
            "person",
            pl.when(deadline <= pl.col("end")).then(came).alias("label"),
            "time",
        )
        .with_columns(probability=pl.lit(None, pl.Float64))
        .sort("time", "question", "person")
        .collect()
    )

"""Comments, which name only the post that they are on, in their threads and with their mentions."""

from collections import Counter

import polars as pl

from whoknows.data.history import History
from whoknows.sources.io.markup import mention_lists
from whoknows.sources.tables.posts.mentions import among_participants
from whoknows.sources.tables.posts.shelf import POST, TEXT, Shelf, batches, filled


def in_threads(
    shelf: Shelf, people: pl.LazyFrame, stored: History, skipped: Counter[str]
) -> pl.LazyFrame:
    """The shelved comments. Their posts may be in this source or in the workspace."""
    posts = pl.concat(
        rows.select(*POST, question_id=thread)
        for rows, thread in (
            (shelf.get("keys of questions", **POST), "id"),
            (shelf.get("keys of answers", question_id=TEXT, **POST), "question_id"),
            (stored.questions, "id"),
            (stored.answers, "question_id"),
        )
    )
    threads = posts.select("question_id", post_id="id")
    comments = shelf.get("comments", post_id=TEXT, body=TEXT, **POST)
    for rows in batches(filled(comments, threads, on="post_id")):
        placed = rows.drop_nulls("question_id")
        skipped["comment on an unknown post"] += len(rows) - len(placed)
        shelf.put("placed comments", placed)
        named = placed.select(*POST, "question_id", name=mention_lists(placed["body"]))
        shelf.put("names", named.explode("name").drop_nulls("name"))
    comments = shelf.get("placed comments", question_id=TEXT, **POST)
    if "names" not in shelf:
        return comments
    wrote = pl.concat([posts, comments.select(*POST, "question_id")])
    everyone = pl.concat([people, stored.people]).unique("id", keep="first")
    return filled(comments, among_participants(shelf.get("names"), wrote, everyone))

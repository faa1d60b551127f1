"""Flat tables from nested ones: objects become columns, and lists of replies become tables."""

from collections.abc import Iterator

import polars as pl

from whoknows.sources.tables.columns import clean_ids, find_columns, name_key

# An object under one of these keys is the post itself.
_WRAPPERS = ("question", "answer", "post", "node", "data", "fields", "attributes", "source")
# For each key of a list of posts, the column in which they get their thread's id.
_CHILDREN = {
    **dict.fromkeys(("answers", "replies", "responses"), "question_id"),
    **dict.fromkeys(("posts", "messages"), "thread_id"),
    "comments": "post_id",
}
_OWN_ID = {"id": ("id", "question_id", "qid", "thread_id", "topic_id", "post_id")}


def flat_tables(rows: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    """The rows under the key "", then each list of posts in them under its own key."""
    rows = flattened(rows)
    own = find_columns(rows.columns, _OWN_ID)
    return _split("", rows, own["id"]) if own else iter([("", rows)])


def flattened(rows: pl.DataFrame) -> pl.DataFrame:
    """A column such as `owner.user_id` for each value in a column of objects."""
    while nested := [name for name, kind in rows.schema.items() if kind == pl.Struct]:
        for name in nested:
            inner, rows = rows[name].struct.unnest(), rows.drop(name)
            prefix = "" if name_key(name) in _WRAPPERS else f"{name}."
            rows = rows.with_columns(
                column.alias(prefix + column.name)
                for column in inner
                if prefix + column.name not in rows.columns
            )
    return rows


def _split(key: str, rows: pl.DataFrame, thread: str) -> Iterator[tuple[str, pl.DataFrame]]:
    """`thread` is the column with the id of each row's question."""
    lists = {
        name: _CHILDREN[part]
        for name, kind in rows.schema.items()
        if kind == pl.List and (part := name_key(name.removesuffix(".nodes"))) in _CHILDREN
    }
    yield key, rows.drop(lists)
    for name, link in lists.items():
        listed = rows.select(name, thread=clean_ids(rows[thread])).explode(name).drop_nulls(name)
        if listed[name].dtype == pl.Struct and len(listed):
            children = flattened(listed[name].struct.unnest())
            others = [c for c in children.columns if name_key(c) in ("parentid", name_key(link))]
            children = children.drop(others).with_columns(listed["thread"].alias(link))
            yield from _split(name, children, link)

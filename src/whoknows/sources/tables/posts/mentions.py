"""Turning the names that messages mention into people's ids."""

import polars as pl

from whoknows.data.columns import name_keys


def _key(names: pl.Expr) -> pl.Expr:
    """A name as it is typed after an @: in any case or Unicode form, and without its spaces."""
    return names.map_batches(name_keys, pl.String, is_elementwise=True).str.replace_all(" ", "")


class MentionIndex:
    """Everyone by id, then by handle, then by display name. A shared name means nobody."""

    def __init__(self, ids: pl.LazyFrame, people: pl.LazyFrame) -> None:
        self._ids, self._people = ids, people
        self._known: pl.DataFrame | None = None

    def resolve(self, names: pl.Series, *, keep_unknown: bool) -> pl.Series:
        """Lists of ids for lists of names. `@Override` in a text is nobody, and is dropped."""
        asked = names.explode().drop_nulls().unique().to_frame("name")
        if asked.is_empty():
            return names
        known = self._everyone()
        name = pl.col("name")
        found = asked.join(known, left_on=_key(name), right_on="key", how="left").select(
            "name",
            id=pl.when(name.is_in(self._ids.collect()["id"].implode()))
            .then(name)
            .otherwise(pl.coalesce("id", pl.when(keep_unknown).then(name))),
        )
        changed = found.filter(name.ne_missing(pl.col("id")))
        if changed.is_empty():
            return names
        ids = pl.element().replace(changed["name"], changed["id"])
        return names.list.eval(ids).list.drop_nulls().list.unique(maintain_order=True)

    def _everyone(self) -> pl.DataFrame:
        if self._known is None:
            self._ids = self._ids.drop_nulls().unique().collect().lazy()
            frames = {"id": self._ids, "handle": self._people, "name": self._people}
            named = [
                people.select("id", key=_key(pl.col(column)))
                .drop_nulls()
                .unique()
                .with_columns(id=pl.when(pl.col("key").is_unique()).then("id"))
                for column, people in frames.items()
            ]
            self._known = pl.concat(named).unique("key", keep="first").collect()
        return self._known


def among_participants(
    named: pl.LazyFrame, posts: pl.LazyFrame, people: pl.LazyFrame
) -> pl.LazyFrame:
    """The `mentions` of each comment `id`, as Stack Exchange notifies.

    An `@name` there is the start of the display name, without spaces, of the latest person to
    have written in the thread. `named` has a row for each `name` in a comment, and `posts` says
    who wrote when.
    """
    start = pl.col("key").str.slice(0, 3).alias("start")
    names = people.select(author="id", key=_key(pl.coalesce("handle", "name", "id")))
    present = (
        posts.select("question_id", "author", wrote_at="created_at")
        .join(named.select("question_id"), on="question_id", how="semi")
        .join(names, on="author", how="left")
        .with_columns(pl.col("key").fill_null(_key(pl.col("author"))))
        .with_columns(start)
    )
    return (
        named.select("id", "question_id", "created_at", key=_key(pl.col("name")))
        .with_columns(start)
        .join(present, on=["question_id", "start"])
        .filter(
            pl.col("key_right").str.starts_with(pl.col("key")),
            pl.col("wrote_at") < pl.col("created_at"),
        )
        .group_by("id", "key")
        .agg(pl.col("author").sort_by("wrote_at", "author").last())
        .group_by("id")
        .agg(mentions=pl.col("author").unique().sort())
    )

"""Putting threads together from rows that need others: messages, comments, tags and categories."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from whoknows.data.history import History
from whoknows.errors import WhoknowsError
from whoknows.progress import notice
from whoknows.sources.tables.posts import comments, messages
from whoknows.sources.tables.posts.rows import PRIVATE, ZERO, Batch
from whoknows.sources.tables.posts.shelf import POST, TEXT, Shelf, batches, filled
from whoknows.store.importing.source import Source

#: Rows, after the name of their table in the history.
Part = tuple[str, pl.DataFrame]

_PERSON = {"id": TEXT, "handle": TEXT, "name": TEXT, "bot": pl.Boolean()}


class Threads:
    """Passes on the rows that are complete, and completes the others once all have come."""

    def __init__(self, source: Source, stored: History, scratch: Path) -> None:
        self._source, self._stored, self._shelf = source, stored, Shelf(scratch)
        self._has_answers = self._zero_for_none = self._has_person_one = False

    def take(self, batch: Batch) -> Iterator[Part]:
        """The batch's complete rows, by the name of their table in the history."""
        shelf = self._shelf
        self._zero_for_none |= batch.zero_for_none
        for name, rows in batch.frames.items():
            self._has_answers |= name in ("answers", "messages")
            if "author" in rows.columns:
                self._has_person_one |= "1" in rows["author"]
                shelf.put("authors", _authors(rows))
            if name in ("questions", "answers"):
                if not batch.alone or "comments" in batch.frames:
                    keys = [key for key in (*POST, "question_id") if key in rows.columns]
                    shelf.put(f"keys of {name}", rows.select(keys))
                waits = _waits(name, rows.columns, batch.alone)
                shelf.put(name, rows.filter(waits))
                yield name, rows.filter(~waits)
            elif name == "votes":
                yield name, rows
            else:
                shelf.put(name, rows)

    def finish(self) -> Iterator[Part]:
        """All the other rows."""
        people, nobody = self._people(), self._zero_is_nobody()
        zeros = 0
        for name, rows in self._posts(people):
            if nobody and "author" in rows.columns and ZERO in rows["author"]:
                zeros += len(rows.filter(author=ZERO))
                rows = rows.with_columns(pl.col("author").replace(ZERO, None))
            yield name, rows
        if zeros:
            notice(f"The author 0 stands for nobody here, so {zeros:,} posts credit nobody.")
        yield "people", (people.filter(pl.col("id") != ZERO) if nobody else people).collect()

    def _zero_is_nobody(self) -> bool:
        """0 is a person if the table of people lists one, or if ids evidently count from 0."""
        zero = pl.col("id") == ZERO
        if not self._shelf.get("people", id=TEXT).filter(zero).collect().is_empty():
            return False
        names = self._shelf.get("authors", **_PERSON).filter(zero).collect()["name"].drop_nulls()
        return self._zero_for_none or not self._has_person_one or names.n_unique() > 1

    def _people(self) -> pl.LazyFrame:
        rows = pl.concat(
            [self._shelf.get(n, **_PERSON).select(*_PERSON) for n in ("authors", "people")]
        )
        if "authors" not in self._shelf:
            return rows
        latest = pl.col("handle", "name").last(ignore_nulls=True)
        merged = rows.group_by("id", maintain_order=True).agg(latest, pl.col("bot").any())
        return merged.collect().lazy()

    def _posts(self, people: pl.LazyFrame) -> Iterator[Part]:
        shelf, stored, source = self._shelf, self._stored, self._source
        if "answers" in shelf:
            yield from (("answers", rows) for rows in batches(shelf.get("answers")))
        if "messages" in shelf:
            yield from (
                ("answers", rows) for rows in messages.replies(shelf, people, stored, source)
            )
        if "questions" in shelf or "openings" in shelf:
            yield from (("questions", rows) for rows in batches(self._questions()))
        elif "tags of questions" in shelf and "keys of questions" not in shelf:
            raise WhoknowsError(f"{source.name}: import a table of tags with its questions.")
        if "comments" in shelf:
            # Where questions have comments and nothing else, those are the replies.
            only = "keys of questions" in shelf and not (self._has_answers or source.complete)
            placed = comments.in_threads(shelf, people, stored, source.skipped)
            yield from (("answers" if only else "comments", rows) for rows in batches(placed))

    def _questions(self) -> pl.LazyFrame:
        """The shelved questions, filled in from their first messages, tags and categories."""
        shelf = self._shelf
        questions = shelf.get("questions", id=TEXT)
        if "openings" in shelf:
            listed = shelf.get("keys of questions", id=TEXT)
            passed_on = listed.join(questions, on="id", how="anti")
            openings = shelf.get("openings").join(passed_on, on="id", how="anti")
            questions = filled(questions, openings, how="full")
        if "tags of questions" in shelf:
            names = shelf.get("tag names", tag_id=TEXT, tags=pl.List(TEXT))
            links = filled(shelf.get("tags of questions", tag_id=TEXT), names, on="tag_id")
            tags = pl.col("tags").explode().drop_nulls().unique(maintain_order=True)
            questions = filled(questions, links.group_by("id").agg(tags))
        if "category_id" in questions.collect_schema():
            categories = shelf.get(
                "categories", category_id=TEXT, category=TEXT, private=pl.Boolean()
            ).select("category_id", "category", audience=pl.when("private").then(pl.lit(PRIVATE)))
            questions = filled(questions, categories, on="category_id")
            said = ["visibility"] if "visibility" in questions.collect_schema() else []
            questions = questions.with_columns(
                pl.col("category").fill_null("category-" + pl.col("category_id")),
                visibility=pl.coalesce("audience", *said),
            )
        return questions


def _waits(name: str, columns: list[str], alone: bool) -> pl.Expr:
    """Which posts another table may add to, or say something about."""
    lacking = not alone and not {"tags", "body"} <= set(columns)
    if name == "questions" and (lacking or "category_id" in columns):
        return pl.lit(True)
    return pl.col("author").eq_missing(ZERO) if "author" in columns else pl.lit(False)


def _authors(posts: pl.DataFrame) -> pl.DataFrame:
    """What posts say about their authors."""
    names = {"author_name": "name", "author_handle": "handle", "bot": "bot"}
    said = {column: name for column, name in names.items() if column in posts.columns}
    if not said:
        return pl.DataFrame()
    telling = [pl.col(c) if c == "bot" else pl.col(c).is_not_null() for c in said]
    rows = posts.select("author", *said).filter(pl.any_horizontal(telling)).drop_nulls("author")
    return rows.unique(keep="last", maintain_order=True).rename({"author": "id", **said})

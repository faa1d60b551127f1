"""Putting threads together from rows that need others: messages, comments, tags and categories."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import polars as pl

from whoknows.data.history import SCHEMAS, TIME, History
from whoknows.progress import notice
from whoknows.sources.io.markup import mention_lists
from whoknows.sources.tables import mentions
from whoknows.sources.tables.posts import PRIVATE, ZERO, Batch, body_text
from whoknows.sources.tables.shelf import Shelf
from whoknows.store.importing.source import Source

Part = tuple[str, pl.DataFrame]

_TEXT = pl.String()
_POST = {"id": _TEXT, "author": _TEXT, "created_at": TIME}
_PERSON = {"id": _TEXT, "handle": _TEXT, "name": _TEXT, "bot": pl.Boolean()}
_ROWS_AT_ONCE = 250_000
#: A thread's row and its first message are stamped at most this far apart.
_SAME_POST = timedelta(minutes=1)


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
            if "author" in rows.columns:
                self._has_person_one |= "1" in rows["author"]
                shelf.put("authors", _authors(rows))
            if name in ("questions", "answers"):
                if not batch.alone or "comments" in batch.frames:
                    keys = [key for key in (*_POST, "question_id") if key in rows.columns]
                    shelf.put(f"keys of {name}", rows.select(keys))
                self._has_answers |= name == "answers"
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
        if not self._shelf.get("people", id=_TEXT).filter(zero).collect().is_empty():
            return False
        names = self._shelf.get("authors", **_PERSON).filter(zero).collect()["name"].drop_nulls()
        return self._zero_for_none or not self._has_person_one or names.n_unique() > 1

    def _people(self) -> pl.LazyFrame:
        rows = pl.concat([self._shelf.get(n, **_PERSON).select(*_PERSON) for n in _OF_PEOPLE])
        if "authors" not in self._shelf:
            return rows
        latest = pl.col("handle", "name").last(ignore_nulls=True)
        merged = rows.group_by("id", maintain_order=True).agg(latest, pl.col("bot").any())
        return merged.collect().lazy()

    def _posts(self, people: pl.LazyFrame) -> Iterator[Part]:
        shelf = self._shelf
        if "answers" in shelf:
            yield from (("answers", rows) for rows in _batches(shelf.get("answers")))
        if "messages" in shelf:
            yield from self._replies(people)
        if "questions" in shelf or "openings" in shelf:
            yield from (("questions", rows) for rows in _batches(self._questions()))
        elif "tags of questions" in shelf and "keys of questions" not in shelf:
            self._source.skipped["tags without their questions"] += 1
        if "comments" in shelf:
            yield from self._comments(people)

    def _replies(self, people: pl.LazyFrame) -> Iterator[Part]:
        """Every message but the one that opens its thread, which is shelved."""
        shelf, stored = self._shelf, self._stored
        messages = shelf.get("messages")
        ids = [
            *(posts.select(id="author") for posts in (messages, stored.answers, stored.questions)),
            shelf.get("keys of questions", **_POST).select(id="author"),
            *(listed.select("id") for listed in (people, stored.people)),
        ]
        everyone = pl.concat([stored.people, people], how="diagonal_relaxed")
        names = mentions.Names(pl.concat(ids), everyone)
        openings, unread = self._openings(messages), self._unread_threads()
        for rows in _batches(messages):
            if unread is not None:
                kept = rows.filter(unread.not_())
                self._source.skipped["in a thread that is left out"] += len(rows) - len(kept)
                rows = kept
            opens = pl.struct("thread_id", "id").is_in(openings.implode())
            if (candidates := rows["id"].is_in(openings.struct["id"].implode())).any():
                # Comparing pairs is slow, so only the few rows that may open a thread are.
                places = candidates.arg_true()
                candidates.scatter(places, rows[places].select(opens).to_series())
            first = candidates.fill_null(False)
            questions = _with_text(rows.filter(first), names, quotes=True)
            shelf.put("openings", questions.drop("id").rename({"thread_id": "id"}))
            answers = _with_text(rows.filter(~first), names, quotes=False)
            self._has_answers = True
            yield "answers", answers.rename({"thread_id": "question_id"})

    def _openings(self, messages: pl.LazyFrame) -> pl.Series:
        """The `thread_id` and `id` of each thread's earliest message, if it is the question.

        It is not where it is numbered as a reply, or follows a question that is known already.
        """
        numbered = "post_number" in messages.collect_schema()
        number = pl.col("post_number") if numbered else pl.lit(1)
        same_id = pl.col("id") == pl.col("thread_id")
        earliest = (
            messages.select("thread_id", *_POST, number=number)
            .drop_nulls(["thread_id", "id", "created_at"])
            .filter(
                pl.col("number") == pl.col("number").min().over("thread_id") if numbered else True
            )
            .filter(pl.col("created_at") == pl.col("created_at").min().over("thread_id"))
            .sort(same_id, descending=True, maintain_order=True)
            .unique("thread_id", keep="first")
        )
        known = [self._stored.questions, self._shelf.get("keys of questions", **_POST)]
        asked = pl.concat(posts.select(*_POST) for posts in known).unique("id", keep="last")
        gap = pl.col("created_at") - pl.col("created_at_right")
        follows = (gap > _SAME_POST) | (
            (gap >= timedelta(0)) & (pl.col("author") != pl.col("author_right"))
        )
        opens = pl.col("number") <= 1 if numbered else same_id | ~follows.fill_null(False)
        joined = earliest.join(asked, left_on="thread_id", right_on="id", how="left")
        return joined.filter(opens).select(pl.struct("thread_id", "id")).collect().to_series()

    def _unread_threads(self) -> pl.Expr | None:
        """Which messages are in a thread that is deleted or private, or not known to be neither."""
        thread = pl.col("thread_id")
        columns = set(self._shelf.get("messages").collect_schema())
        # Discourse's table of posts holds private messages too, and only its topics tell them.
        if "post_number" in columns and "title" not in columns:
            known = [self._stored.questions, self._shelf.get("keys of questions", id=_TEXT)]
            listed = pl.concat(posts.select("id") for posts in known).collect()["id"]
            return ~thread.is_in(listed.implode()).fill_null(False)
        gone = [post.id for post in self._source.deleted if post.kind == "question"]
        return thread.is_in(gone).fill_null(False) if gone else None

    def _questions(self) -> pl.LazyFrame:
        """The shelved questions, filled in from their first messages, tags and categories."""
        shelf = self._shelf
        questions = shelf.get("questions", id=_TEXT)
        if "openings" in shelf:
            questions = _filled(questions, shelf.get("openings"), how="full")
        if "tags of questions" in shelf:
            names = shelf.get("tag names", tag_id=_TEXT, tags=pl.List(_TEXT))
            links = _filled(shelf.get("tags of questions", tag_id=_TEXT), names, on="tag_id")
            tags = pl.col("tags").explode().drop_nulls().unique(maintain_order=True)
            questions = _filled(questions, links.group_by("id").agg(tags))
        if "category_id" in questions.collect_schema():
            categories = shelf.get(
                "categories", category_id=_TEXT, category=_TEXT, private=pl.Boolean()
            ).select("category_id", "category", audience=pl.when("private").then(pl.lit(PRIVATE)))
            questions = _filled(questions, categories, on="category_id")
            said = ["visibility"] if "visibility" in questions.collect_schema() else []
            questions = questions.with_columns(
                pl.col("category").fill_null("category-" + pl.col("category_id")),
                visibility=pl.coalesce("audience", *said),
            )
        return questions

    def _comments(self, people: pl.LazyFrame) -> Iterator[Part]:
        """Comments, each in the thread of the post that it is on."""
        shelf, stored = self._shelf, self._stored
        posts = pl.concat(
            rows.select(*_POST, question_id=thread)
            for rows, thread in (
                (shelf.get("keys of questions", **_POST), "id"),
                (shelf.get("keys of answers", question_id=_TEXT, **_POST), "question_id"),
                (stored.questions, "id"),
                (stored.answers, "question_id"),
            )
        )
        threads = posts.select("question_id", post_id="id").unique("post_id", keep="first")
        comments = shelf.get("comments", post_id=_TEXT, body=_TEXT, **_POST)
        for rows in _batches(_filled(comments, threads, on="post_id")):
            placed = rows.drop_nulls("question_id")
            self._source.skipped["comment on an unknown post"] += len(rows) - len(placed)
            shelf.put("placed comments", placed)
            named = placed.select(*_POST, "question_id", name=mention_lists(placed["body"]))
            shelf.put("names", named.explode("name").drop_nulls("name"))
        comments = shelf.get("placed comments", question_id=_TEXT, **_POST)
        if "names" in shelf:
            wrote = pl.concat([posts, comments.select(*_POST, "question_id")])
            everyone = pl.concat([people, stored.people]).unique("id", keep="first")
            mentioned = mentions.among_participants(shelf.get("names"), wrote, everyone)
            comments = _filled(comments, mentioned)
        # Where questions have comments and nothing else, those are the replies.
        replies = "keys of questions" in shelf and not self._has_answers
        table = "answers" if replies and not self._source.complete else "comments"
        yield from ((table, rows) for rows in _batches(comments))


_OF_PEOPLE = ("authors", "people")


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


def _with_text(messages: pl.DataFrame, names: mentions.Names, *, quotes: bool) -> pl.DataFrame:
    """Messages with plain bodies, and people's ids as their mentions."""
    listed = "mentions" in messages.columns
    if "body" in messages.columns:
        written = messages["body"]
        messages = messages.with_columns(body_text(written, quotes=quotes))
        if not listed:
            own = body_text(written, quotes=False) if quotes else messages["body"]
            messages = messages.with_columns(mentions=mention_lists(own))
    if "mentions" in messages.columns:
        messages = messages.with_columns(names.resolve(messages["mentions"], keep_unknown=listed))
    return messages


def _filled(
    rows: pl.LazyFrame, other: pl.LazyFrame, on: str = "id", how: str = "left"
) -> pl.LazyFrame:
    """Rows with their blanks, and the columns that they lack, taken from `other`."""
    shared = (set(rows.collect_schema()) & set(other.collect_schema())) - {on}
    joined = rows.join(
        other.unique(on, keep="last", maintain_order=True),
        on=on,
        how="full" if how == "full" else "left",
        coalesce=True,
        maintain_order="left_right",
    )
    filled = (
        pl.when(pl.col(name).list.len() > 0).then(name).otherwise(f"{name}_right").alias(name)
        if isinstance(SCHEMAS["questions"].get(name), pl.List)
        else pl.coalesce(name, f"{name}_right")
        for name in shared
    )
    return joined.with_columns(filled).drop(f"{name}_right" for name in shared)


def _batches(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    return iter(rows.collect_batches(chunk_size=_ROWS_AT_ONCE))

"""The steps that turn a history's tables into the timeline's arrays of dense codes."""

from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whoknows.data.history import History
from whoknows.data.times import DAY, NEVER
from whoknows.data.vocabulary import UNKNOWN, Vocabulary

#: How long after a reply its undated score and accepted mark become visible.
VISIBILITY_LAG = 2 * DAY
#: Replies and comments each have their own ids. No id holds this character, so it tells them apart.
COMMENT_PREFIX = "\x01"

Times = NDArray[np.int64]
Codes = NDArray[np.int32]


def all_messages(history: History) -> pl.LazyFrame:
    """The replies and the comments as one table, in which every id is distinct."""
    comments = history.comments.with_columns(
        id=COMMENT_PREFIX + pl.col("id"), score=pl.lit(None, pl.Int32), is_comment=True
    )
    replies = history.answers.with_columns(is_comment=False)
    return pl.concat([replies, comments.select(replies.collect_schema().names())])


def in_time_order(posts: pl.LazyFrame) -> pl.DataFrame:
    """Posts sorted by time and then by id, with the columns `at` and `row`."""
    timed = posts.with_columns(pl.col("created_at").dt.epoch("us")).rename({"created_at": "at"})
    table = timed.collect()
    # Sorting by both columns is many times slower than this on rows that are nearly in order.
    at = table["at"].to_numpy()
    order = at.argsort(kind="stable")
    same = np.diff(at[order]) == 0
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    by_id = table.select("at", "id")[order[tied]].select(pl.arg_sort_by("at", "id")).to_series()
    order[tied] = order[tied][by_id.to_numpy()]
    return table[order].with_columns(row=pl.int_range(pl.len(), dtype=pl.Int32))


def in_threads(messages: pl.LazyFrame, questions: pl.DataFrame) -> pl.LazyFrame:
    """The messages that follow a known question, with that question's row."""
    numbered = questions.lazy().select(question="row", question_id="id", asked_at="at")
    return (
        messages.join(numbered, on="question_id", maintain_order="left")
        .filter(pl.col("created_at").dt.epoch("us") >= pl.col("asked_at"))
        .drop("question_id", "asked_at")
    )


def mentions_in(
    questions: pl.LazyFrame, messages: pl.LazyFrame, rows: tuple[pl.DataFrame, pl.DataFrame]
) -> pl.DataFrame:
    """One row for each mention in the numbered questions and messages (`rows`), in time order."""
    places = (
        rows[0].lazy().select("id", "at", "author", question="row", message=pl.lit(UNKNOWN)),
        rows[1].lazy().select("id", "at", "author", "question", message="row"),
    )
    found = []
    for posts, numbered in zip((questions, messages), places, strict=True):
        mentioning = posts.filter(pl.col("mentions").list.len() > 0).select("id", "mentions")
        found.append(numbered.join(mentioning.collect().lazy(), on="id").drop("id"))
    return (
        pl.concat(found)
        .explode("mentions", empty_as_null=False)
        .drop_nulls("mentions")
        .unique(["question", "message", "mentions"])
        .sort("at", "message", "question", "mentions")
        .collect()
    )


def number_people(
    appearances: list[pl.DataFrame], people: pl.LazyFrame
) -> tuple[Vocabulary, list[Codes]]:
    """Everyone but the bots, in order of first appearance, and the code of each row's `author`."""
    firsts = pl.concat(
        rows.select("author", "at").filter(pl.col("author").is_first_distinct())
        for rows in appearances
    )
    ordered = (
        firsts.lazy()
        .drop_nulls()
        .select("at", name=pl.col("author").cast(pl.String), number=pl.col("author").to_physical())
        .join(people.filter("bot").select(name="id"), on="name", how="anti")
        .sort("at", "name")
        .unique("number", keep="first", maintain_order=True)
        .collect()
    )
    nobody = cast(int, firsts["author"].to_physical().max() or 0) + 1
    codes = np.full(nobody + 1, UNKNOWN, np.int32)
    codes[ordered["number"].to_numpy()] = np.arange(len(ordered))
    numbers = (rows["author"].to_physical().fill_null(nobody).to_numpy() for rows in appearances)
    return Vocabulary.of(ordered["name"]), [codes[each] for each in numbers]


def group_replies(
    question: Codes, author: Codes, is_comment: NDArray[np.bool_], asker: Codes
) -> tuple[Codes, Codes]:
    """The message that begins each answer, and the answer that each message is part of.

    A reply that credits nobody is an answer by itself.
    """
    known = author != UNKNOWN
    answering = ~is_comment & ~(known & (author == asker[question]))
    rows = np.flatnonzero(answering & known).astype(np.int32)
    pairs = question[rows].astype(np.int64) << 32 | author[rows]
    order = pairs.argsort(kind="stable")
    rows, pairs = rows[order], pairs[order]
    repeats = np.flatnonzero(pairs[1:] == pairs[:-1]) + 1
    # A run of repeats follows the reply that begins their answer.
    run_starts = np.where(np.diff(repeats, prepend=-1) > 1, repeats - 1, 0)
    answering[rows[repeats]] = False
    first = np.flatnonzero(answering).astype(np.int32)
    answer = np.full(len(question), UNKNOWN, np.int32)
    answer[first] = np.arange(len(first), dtype=np.int32)
    answer[rows[repeats]] = answer[rows[np.maximum.accumulate(run_starts)]]
    return first, answer


def label_lists(categories: pl.Categories) -> pl.Expr:
    """A question's tags, with its category as one more."""
    tags, category = pl.col("tags"), pl.col("category").str.strip_chars().str.to_lowercase()
    extra = pl.when(~tags.list.contains(category)).then(category)
    kind = pl.Categorical(categories)
    return pl.concat_list(tags.cast(pl.List(kind)), extra.cast(kind))


def encode_tags(labels: pl.Series) -> tuple[Vocabulary, Times, Codes]:
    """The tags in order of first appearance, where each question's start, and their codes."""
    flat = labels.explode(empty_as_null=False)
    kept = flat.to_frame().select(pl.first().ne("").fill_null(False)).to_series()
    rows = np.repeat(np.arange(len(labels), dtype=np.int32), labels.list.len().to_numpy())
    flat, rows = flat.filter(kept), rows[kept.to_numpy()]
    first = flat.is_first_distinct()
    tags = (
        pl.DataFrame({"tag": flat.filter(first), "row": rows[first.to_numpy()]})
        .with_columns(alphabetical=pl.col("tag").cast(pl.String).rank("ordinal") - 1)
        .sort("row", "alphabetical")
    )
    numbers, alphabetical = tags["tag"].to_physical().to_numpy(), tags["alphabetical"].to_numpy()
    rank = np.zeros(int(numbers.max(initial=0)) + 1, np.int64)
    rank[numbers] = alphabetical
    keys = rank[flat.to_physical().to_numpy()]
    keys += rows.astype(np.int64) << 32
    keys.sort(kind="stable")  # only each question's own tags are out of order
    codes = alphabetical.argsort().astype(np.int32)[keys.astype(np.int32)]
    sizes = np.bincount(rows, minlength=len(labels))
    return Vocabulary.of(tags["tag"]), np.append(0, sizes.cumsum()), codes


def accepted_marks(questions: pl.DataFrame, messages: pl.DataFrame) -> tuple[Codes, Times]:
    """The row of each question's accepted message, and when that mark became visible."""
    marks = messages.select("question", "row", "at").filter(
        messages["id"] == questions["accepted_id"].gather(messages["question"])
    )
    dated = questions["accepted_at"].dt.epoch("us").gather(marks["question"])
    marked = pl.lit(dated).fill_null(pl.col("at") + VISIBILITY_LAG)
    marks = marks.with_columns(visible=pl.max_horizontal(marked, "at"))
    accepted, visible = np.full(len(questions), UNKNOWN, np.int32), np.full(len(questions), NEVER)
    accepted[marks["question"].to_numpy()] = marks["row"].to_numpy()
    visible[marks["question"].to_numpy()] = marks["visible"].to_numpy()
    return accepted, visible


def visible_votes(votes: pl.LazyFrame, messages: pl.DataFrame, covered_until: int) -> pl.DataFrame:
    """Dated votes for the replies that they cover, and lagged final scores for later replies."""
    found = (
        messages.lazy()
        .filter(pl.col("at") > covered_until, pl.col("score") != 0)
        .select("row", value="score", at=pl.col("at") + VISIBILITY_LAG)
    )
    if covered_until > -NEVER:
        stamped = votes.select("value", id="answer_id", cast=pl.col("at").dt.epoch("us"))
        dated = stamped.join(messages.lazy().select("row", "at", "id"), on="id")
        dated = dated.select("row", "value", at=pl.max_horizontal("cast", "at"))
        found = pl.concat([dated, found]).sort("at", "row")
    return found.collect()

"""Builds the state from a whole timeline, in time that is linear in its posts."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from whoknows.data.posts import PUBLIC
from whoknows.data.timeline import VISIBILITY_LAG, Timeline
from whoknows.data.timeline_encoding import all_messages
from whoknows.data.times import NEVER
from whoknows.jit.decorators import nogil_kernel
from whoknows.progress import progress
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state import terms, tokens
from whoknows.routers.live.state.clock import Clock
from whoknows.routers.live.state.lists import APPEND, COUNT
from whoknows.routers.live.state.storage import Storage
from whoknows.routers.live.state.tables import NONE
from whoknows.routers.live.state.updates import file_all

#: Posts are read from the history this many at a time, and split into words in smaller batches.
_CHUNK, _BATCH = 500_000, 10_000
_USUAL_TITLE = 8  # in words


def lay_out(timeline: Timeline, clock: Clock) -> Storage:
    """The timeline's posts and terms in tables. `fill_lists` makes them a state."""
    storage = Storage()
    storage.reserve(len(timeline.people), "person_lists", "changes")
    storage.reserve(len(timeline.asked_at), "questions", "thread_lists")
    storage.reserve(len(timeline.messages.at), "messages")
    # Untouched zeros take no memory, whereas growing holds two copies for a moment.
    storage.reserve(len(timeline.tag_codes) + _USUAL_TITLE * len(timeline.asked_at), "post_terms")
    _lay_out_questions(storage, timeline, clock)
    _lay_out_messages(storage, timeline, clock)
    return storage


def fill_lists(storage: Storage, questions: int, messages: int) -> None:
    """Put every post into its lists, by a counting sort."""
    state, used = storage.state, 0
    file_all(state, questions, messages, COUNT)
    for heads in (
        state.site_lists,
        state.person_lists.reshape(-1),
        state.thread_lists[:questions],
        state.term_lists[: t.FIELDS * storage.used["terms"]],
    ):
        used = _allocate(heads, used)
    storage.used["entries"] = used
    storage.reserve(used, "entries")
    file_all(storage.state, questions, messages, APPEND)


@nogil_kernel
def _allocate(heads: np.ndarray, used: int) -> int:
    for head in heads:
        if head["capacity"]:
            head["start"] = used
            head["capacity"] += head["capacity"] // 32
            used += head["capacity"]
    return used


def question_texts(
    timeline: Timeline, *more: str | pl.Expr
) -> Iterator[tuple[range, pl.DataFrame]]:
    """The questions' `title`, `body` and any `more` columns, a run of rows at a time."""
    title = pl.col("title").str.head(tokens.TITLE_CHARACTERS)
    body = pl.col("body").str.head(tokens.BODY_CHARACTERS)
    for chunk in _chunks("Reading questions", len(timeline.asked_at)):
        yield from _batches(chunk, timeline.question_columns(chunk, title, body, *more))


def _chunks(task: str, count: int) -> Iterator[range]:
    with progress(task, count) as advance:
        for start in range(0, count, _CHUNK):
            yield (chunk := range(count)[start : start + _CHUNK])
            advance(len(chunk))


def _batches(chunk: range, table: pl.DataFrame) -> Iterator[tuple[range, pl.DataFrame]]:
    for start in range(0, len(chunk), _BATCH):
        yield chunk[start : start + _BATCH], table.slice(start, _BATCH)


def _lay_out_questions(storage: Storage, timeline: Timeline, clock: Clock) -> None:
    questions = storage.state.questions[: len(timeline.asked_at)]
    questions["at"], questions["author"] = clock.inner_times(timeline.asked_at), timeline.asker
    questions["accepted"], questions["indexed"] = timeline.accepted_message, True
    questions["accepted_at"] = clock.inner_times(timeline.accepted_at)
    marked = np.flatnonzero(timeline.accepted_message != NONE)
    lag = timeline.accepted_at[marked] - timeline.messages.at[timeline.accepted_message[marked]]
    questions["accepted_at"][marked[lag == VISIBILITY_LAG]] = NEVER

    tag_keys = np.array(terms.tag_keys(timeline.tags.series(), range(len(timeline.tags))), np.int64)
    opening = timeline.mentions.message == NONE
    mentions = _by_post(timeline.mentions.question[opening], timeline.mentions.person[opening])
    public = pl.col("visibility").eq(PUBLIC).alias("public")
    for rows, text in question_texts(timeline, "paths", "closed", public):
        batch, starts = questions[rows.start : rows.stop], timeline.tag_start[rows.start :]
        batch["public"], batch["closed"] = text["public"].to_numpy(), text["closed"].to_numpy()
        sizes = np.zeros((len(rows), t.PARTS), np.uint8)
        sizes[:, t.TAGS] = np.diff(starts[: len(rows) + 1])
        tags, paths = tag_keys[timeline.tag_codes[starts[0] : starts[len(rows)]]], list[int]()
        changes = text["paths"].list.len().to_numpy().nonzero()[0]
        for place, listed in zip(changes, text["paths"].gather(changes).to_list(), strict=True):
            paths += terms.path_keys(prefixes := terms.path_prefixes(filter(None, listed)))
            sizes[place, t.PATHS] = len(prefixes)
        words = tokens.question_words(text["title"].to_list(), text["body"].to_list())
        sizes[:, t.TITLE_WORDS : t.MENTIONS] = words.sizes
        named, sizes[:, t.MENTIONS] = _mentions_of(rows, *mentions)
        parts = {
            (t.TAGS,): tags,
            (t.PATHS,): np.array(paths, np.int64),
            (t.TITLE_WORDS, t.BODY_WORDS): words.keys,
            (t.MENTIONS,): named,
        }
        batch["sizes"], batch["terms"] = sizes, _keep(storage, parts, sizes, t.FIELD_OF_PART)


def _lay_out_messages(storage: Storage, timeline: Timeline, clock: Clock) -> None:
    source = timeline.messages
    messages = storage.state.messages[: len(source.at)]
    messages["at"], messages["question"] = clock.inner_times(source.at), source.question
    messages["author"], messages["is_comment"] = source.author, source.is_comment
    messages["indexed"] = True
    messages["is_answer"][timeline.answer_message] = timeline.answerer != NONE

    dated = source.at[timeline.vote_message] <= timeline.votes_until
    final = timeline.vote_value[~dated].clip(-t.MAX_SCORE, t.MAX_SCORE)
    messages["score"][timeline.vote_message[~dated]] = final
    votes = np.zeros(np.count_nonzero(dated), t.VOTE)
    votes["at"] = clock.inner_times(timeline.vote_at[dated])
    votes["message"], votes["value"] = timeline.vote_message[dated], timeline.vote_value[dated]
    storage.state = storage.state._replace(votes=votes[votes["message"].argsort(kind="stable")])

    # What a bot or nobody wrote is evidence about no one, so it gets no terms.
    credited = (timeline.mentions.message != NONE) & (timeline.mentions.author != NONE)
    mentions = _by_post(timeline.mentions.message[credited], timeline.mentions.person[credited])
    bodies = all_messages(timeline.history).select("body").drop_nulls()
    if not len(mentions[0]) and bodies.head(1).collect().is_empty():
        return
    body = pl.col("body").str.head(tokens.BODY_CHARACTERS)
    for chunk in _chunks("Reading messages", len(messages)):
        known = pl.Series(source.author[chunk.start : chunk.stop] != NONE)
        table = timeline.message_columns(chunk, body).select(pl.when(known).then("body"))
        for rows, text in _batches(chunk, table):
            batch, words = (
                messages[rows.start : rows.stop],
                tokens.message_words(text["body"].to_list()),
            )
            named, batch["mentions"] = _mentions_of(rows, *mentions)
            batch["words"] = words.sizes[:, 0]
            sizes = np.column_stack([batch["words"], batch["mentions"]])
            parts: dict[tuple[int, ...], np.ndarray] = {(0,): words.keys, (1,): named}
            batch["terms"] = _keep(storage, parts, sizes, (t.MESSAGE, t.MESSAGE))


def _by_post(posts: np.ndarray, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mentions sorted by the row of their post, without those past a post's limit."""
    order = posts.argsort(kind="stable")
    posts, people = posts[order], people[order]
    kept = np.arange(len(posts)) - posts.searchsorted(posts) < terms.MOST_MENTIONS
    return posts[kept].astype(np.int64), people[kept]


def _mentions_of(
    rows: range, posts: np.ndarray, people: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The keys of the mentions in these posts, and how many each post has."""
    run = slice(*posts.searchsorted([rows.start, rows.stop]))
    return terms.mention_keys(people[run]), np.bincount(
        posts[run] - rows.start, minlength=len(rows)
    )


def _keep(
    storage: Storage,
    parts: dict[tuple[int, ...], np.ndarray],
    sizes: np.ndarray,
    fields: Sequence[int],
) -> np.ndarray:
    """Store the terms of a run of posts, and return where each post's start.

    `sizes` has a row for each post, and each array of keys in `parts` fills some of its columns.
    """
    column = np.repeat(np.tile(np.arange(len(fields), dtype=np.uint8), len(sizes)), sizes.ravel())
    lists = np.array(fields, np.int32)[column]
    for columns, keys in parts.items():
        if len(keys):
            inside = (column >= columns[0]) & (column <= columns[-1])
            lists[inside] += t.FIELDS * storage.terms_of(keys, learn=True)
    lengths = sizes.sum(axis=1, dtype=np.int64)
    return storage.keep_terms(lists) + lengths.cumsum() - lengths

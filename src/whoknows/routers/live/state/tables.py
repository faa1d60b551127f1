"""The arrays that hold the router's state, and how they grow.

Everything that a post adds is either a sum or an entry in a list sorted by time. So a post can be
taken out again, and the state does not depend on the order in which posts arrived.
"""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from whoknows.data.times import DAY, HOUR, NEVER

#: Raise this when the state or its meaning changes, so that cached states are rebuilt.
LAYOUT = 5

NONE = -1
#: An asker who is named, but has never posted.
STRANGER = -2
#: Row 0 of the answerers sums up everyone, and term 0 lists every answer.
SITE = 0

# An answerer's decayed sums. The first ones count answers, one for each half-life.
HALF_LIVES = np.array([HOUR, 6 * HOUR, 36 * HOUR, 7 * DAY, 30 * DAY, 120 * DAY, 720 * DAY], float)
SPANS = len(HALF_LIVES)
WEEK, MONTH, SEASON, YEARS = 3, 4, 5, 6
HARMONICS, FEWER_HARMONICS, TRAITS = 6, 3, 7
(
    FRESH_WEEK,  # answers to questions under a day old
    FRESH_SEASON,
    QUICK,  # answers within an hour
    DELAY,  # log(1 + minutes from question to answer)
    FIRST,  # the first answer in its thread
    NOVICE,  # answers to someone's first question
    WON_MONTH,  # accepted
    WON_SEASON,
    WON_YEARS,
    LOST,  # another answer was accepted
    PRAISE_SEASON,  # log(1 + score), where positive
    PRAISE_YEARS,
    UPVOTED,
    DOWNVOTED,
    ASKED,  # questions, which only the site's row counts
    TRAIT,  # from here on, answers to questions with each trait
) = range(SPANS, SPANS + 16)
# Then the cosine and sine of each harmonic: of an answer's time of day, of its question's, and of
# its time of week.
CLOCK = TRAIT + TRAITS
ASKED_CLOCK = CLOCK + 2 * HARMONICS
WEEK_CLOCK = ASKED_CLOCK + 2 * FEWER_HARMONICS
SUMS = WEEK_CLOCK + 2 * FEWER_HARMONICS
SPAN_OF = np.full(SUMS, SEASON)
SPAN_OF[:SPANS] = range(SPANS)
SPAN_OF[[FRESH_WEEK, WON_MONTH, ASKED]] = WEEK, MONTH, MONTH
SPAN_OF[[WON_YEARS, LOST, PRAISE_YEARS, UPVOTED, DOWNVOTED]] = YEARS
SPAN_OF[TRAIT:CLOCK] = YEARS

#: A cell counts one person's answers on one tag at these three of the half-lives.
CELL_SPANS = np.array([WEEK, SEASON, YEARS])

#: A term's list forgets its older half at this length, far beyond what a query reads.
TERM_LIST_LIMIT = 4096
MAX_TERMS = 160
MAX_SCORE = 30_000
#: Dense counts have this many buckets. A tag is hashed to one of them and a word to one of as many
#: more. Months go round a ring of them, in 21 years.
BUCKETS = 256

QUESTION = np.dtype(
    [
        ("at", "i8"),
        ("accepted_at", "i8"),  # NEVER where the mark is undated
        ("terms", "i8"),  # where its tags, then title words, then body words start
        ("asker", "i4"),
        ("accepted", "i4"),
        ("thread", "i4"),  # the head of the chain of its answers
        ("tags", "u1"),
        ("title_words", "u1"),
        ("words", "u1"),
        ("traits", "i1"),
        ("alive", "?"),
        ("public", "?"),
        ("closed", "?"),
    ]
)
ANSWER = np.dtype(
    [
        ("at", "i8"),
        ("question", "i4"),
        ("author", "i4"),
        ("next", "i4"),
        ("answerer", "i4"),  # the row that it is credited to, or SITE while it credits nobody
        ("final_score", "i2"),  # undated, so visible only after the lag
        ("votes", "i2"),  # the dated votes so far
        ("score", "i2"),  # with the flags below: its standing as last credited
        ("first", "?"),
        ("novice", "?"),
        ("won", "?"),
        ("lost", "?"),
        ("tags", "u1"),  # copied from the question, to spare each query a look-up
        ("words", "u1"),
    ]
)
LIST = np.dtype([("start", "i8"), ("size", "i4"), ("capacity", "i4")])
ANSWERER = np.dtype(
    [
        ("at", "i8"),
        ("sums", "f8", SUMS),
        ("person", "i4"),
        ("won", "i4"),
        ("tags", "i4"),
        ("changes", "i4"),  # rises whenever one of their posts comes or goes
    ]
)
TERM = np.dtype([("key", "i8"), ("questions", "i4"), ("bucket", "i4")])
CELL = np.dtype(
    [("key", "i8"), ("day", "i4"), ("sums", "f4", len(CELL_SPANS)), ("count", "i4"), ("won", "i4")]
)
#: At its time, a dated vote counts and the answer's thread is looked at again.
REVEAL = np.dtype([("at", "i8"), ("answer", "i4"), ("value", "i4")])
TALLY = np.dtype(
    [
        (name, "i8")
        for name in (
            # The rows in use.
            *("answerers", "terms", "question_terms", "cells", "entries", "reveals"),
            "longest_list",
            "next_question",  # how far a bulk replay has come
            "next_answer",
            "next_reveal",
            "horizon",  # marks and votes before this time are visible
            "newest",  # the time of the newest post
        )
    ]
)


class State(NamedTuple):
    """Every array of the state, as the kernels take it. Each has spare rows at its end."""

    tally: np.ndarray
    questions: np.ndarray
    answers: np.ndarray
    question_terms: np.ndarray
    reveals: np.ndarray
    answerer_of: np.ndarray  #: for each person, their row of `answerers`, or SITE if they have none
    asked_lists: np.ndarray  #: for each person, their questions
    answerers: np.ndarray
    answered_lists: np.ndarray  #: for each answerer, their answers
    terms: np.ndarray  #: tags and words
    term_lists: np.ndarray  #: for each term, the latest answers to questions that have it
    term_index: np.ndarray
    cells: np.ndarray
    cell_index: np.ndarray
    entries: np.ndarray  #: where all the lists keep their rows
    tag_pairs: np.ndarray  #: for two tag buckets, how many questions have both
    monthly: np.ndarray  #: how many answers each month has


def empty_state() -> State:
    """The state of a community with no posts."""
    row = np.dtype("i4")
    types = (TALLY, QUESTION, ANSWER, row, REVEAL, row, LIST, ANSWERER, LIST, TERM, LIST, row)
    pairs, monthly = np.zeros((BUCKETS, BUCKETS), np.int32), np.zeros(BUCKETS, np.int32)
    state = State._make([*(np.zeros(1, each) for each in (*types, CELL, row, row)), pairs, monthly])
    # Row 0 of a hashed table is never indexed, so that 0 can mark an empty slot.
    state.tally[["answerers", "terms", "cells"]] = 1
    state.tally[["horizon", "newest"]] = -NEVER
    return state


def tag_keys(codes: np.ndarray | list[int]) -> np.ndarray:
    """The term keys of tags. An unknown tag gets a key that no term has."""
    return np.asarray(codes, np.int64) + 1


def tag_buckets(names: Iterable[str]) -> list[int]:
    """The buckets of tags. They go by name, since a code depends on the order of arrival."""
    return [zlib.crc32(name.encode(errors="replace")) % BUCKETS for name in names]


def grown(array: np.ndarray, rows: int) -> np.ndarray:
    """The array itself if it has that many rows, or else a copy with room to spare."""
    if rows <= len(array):
        return array
    # Pages of zeros take no memory until they are written to.
    larger = np.zeros((rows + rows // 2, *array.shape[1:]), array.dtype)
    larger[: len(array)].view(np.uint8)[:] = array.view(np.uint8)
    return larger

"""The arrays that hold the router's state: the posts, and lists of them in time order.

Nothing is summed in advance. So a post can be taken out again, the order of arrival leaves no
trace, and a query can read the state as it was at any earlier time.
"""

from typing import NamedTuple

import numpy as np

#: Raise this when the state or its meaning changes, so that cached states are rebuilt.
LAYOUT = 6

NONE = -1
#: The greatest score that a reply is stored with, either way.
MAX_SCORE = 30_000

#: Each person has these lists of their posts, and the site has them of everyone's. An answer is a
#: person's first reply in someone else's thread; replies and comments are all messages.
QUESTIONS, MESSAGES, ANSWERS = range(3)
#: Each term has a list for each field that it is found in. Tags and paths are in the heading, with
#: the words of the title. A list's number is `term * FIELDS + field`. Term 0 is any unknown one.
HEADING, BODY, MESSAGE = range(3)
FIELDS = 3
#: A post's terms are stored in these parts, in this order. A message has only the last two.
TAGS, PATHS, TITLE_WORDS, BODY_WORDS, MENTIONS = range(5)
PARTS = 5
#: The field that each part of a question is in.
FIELD_OF_PART = (HEADING, HEADING, HEADING, BODY, BODY)

QUESTION_ROW = np.dtype(
    [
        ("at", "i8"),
        ("accepted_at", "i8"),  # NEVER where the mark is undated
        ("terms", "i8"),  # where its entries of `post_terms` start
        ("author", "i4"),
        ("accepted", "i4"),  # a message
        ("sizes", "u1", PARTS),
        ("indexed", "?"),  # false until it arrives, and once it is deleted
        ("public", "?"),
        ("closed", "?"),
    ]
)
MESSAGE_ROW = np.dtype(
    [
        ("at", "i8"),
        ("terms", "i8"),
        ("question", "i4"),  # NONE until it arrives, and once it is deleted
        ("author", "i4"),
        ("score", "i2"),  # undated, so visible only after the lag
        ("words", "u1"),
        ("mentions", "u1"),
        ("indexed", "?"),  # only while its question is, and is not later
        ("is_comment", "?"),
        ("is_answer", "?"),
    ]
)
LIST = np.dtype([("start", "i8"), ("size", "i4"), ("capacity", "i4")])
VOTE = np.dtype([("at", "i8"), ("message", "i4"), ("value", "i4")])
USED = np.dtype([("terms", "i8"), ("post_terms", "i8"), ("entries", "i8")])


class State(NamedTuple):
    """Every array of the state, as the kernels take it. Most have spare rows at their end."""

    used: np.ndarray  #: one row, with how much of the pools is in use
    questions: np.ndarray
    messages: np.ndarray
    votes: np.ndarray  #: the dated ones, sorted by message
    post_terms: np.ndarray  #: for each post, the numbers of the term lists that hold it
    term_keys: np.ndarray
    term_slots: np.ndarray  #: a hash index of `term_keys`, in which 0 marks an empty slot
    term_lists: np.ndarray
    thread_lists: np.ndarray  #: for each question, its messages, indexed or not
    person_lists: np.ndarray
    site_lists: np.ndarray
    entries: np.ndarray  #: the pool in which all the lists keep their rows
    changes: np.ndarray  #: for each person, a count that rises when their profile may have changed


def empty_state() -> State:
    """The state of a community with no posts."""
    return State(
        used=np.array([(1, 0, 0)], USED),
        questions=np.zeros(0, QUESTION_ROW),
        messages=np.zeros(0, MESSAGE_ROW),
        votes=np.zeros(0, VOTE),
        post_terms=np.zeros(0, np.int32),
        term_keys=np.zeros(1, np.int64),
        term_slots=np.zeros(2, np.int32),
        term_lists=np.zeros(FIELDS, LIST),
        thread_lists=np.zeros(0, LIST),
        person_lists=np.zeros((0, 3), LIST),
        site_lists=np.zeros(3, LIST),
        entries=np.zeros(0, np.int32),
        changes=np.zeros(0, np.int32),
    )


def grown(array: np.ndarray, rows: int) -> np.ndarray:
    """The array itself if it has that many rows, or else a copy with room to spare."""
    if rows <= len(array):
        return array
    # Pages of zeros take no memory until they are written to.
    larger = np.zeros((rows + rows // 2, *array.shape[1:]), array.dtype)
    larger[: len(array)].view(np.uint8)[:] = array.view(np.uint8)
    return larger
